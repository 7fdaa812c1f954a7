"""usage: python3 -m bench.subjects.training PROJECT BINARY

Runs a project's training job as one command, with all that it needs.
"""

import sys
from pathlib import Path

from bench.lib.harness import run, start
from bench.lib.timing import on_one_cpu
from bench.subjects.projects import PROJECTS

JOBS = 8


def main() -> None:
    project = PROJECTS[sys.argv[1]]
    binary = Path(sys.argv[2]).resolve()
    with on_one_cpu(), project.running(binary, project.training, JOBS) as command:
        run(*command)


if __name__ == "__main__":
    start(main)
