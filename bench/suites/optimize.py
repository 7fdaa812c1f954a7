"""What `sprofd optimize` makes of the large programs, beside plain instrumented PGO.

This is not like for like: PGO gets no LTO, no BOLT and no search. TIME=10m shortens each search.
"""

import os
import shlex
import sys
from pathlib import Path

from bench.lib.building import Build, plain_build, project_environment, with_one_alignment
from bench.lib.harness import (
    ROOT, SPROFD, Word, as_root, cached, progress, run, selected, start,
)
from bench.lib.optimizing import instrumented_build
from bench.lib.racing import BASELINE, REFERENCE, print_speedups, time_builds
from bench.subjects.projects import PROJECTS, Project

SEARCH_TIME = os.environ.get("TIME", "30m")


def searched_build(project: Project) -> Build:
    def search(folder: Path) -> None:
        progress(f"searching for the fastest build of {project.name}")
        source = shlex.quote(str(project.tree()))
        binary = f"tree/{project.executable}"
        workload: list[Word] = ["env", f"PYTHONPATH={ROOT}", sys.executable, "-B", "-m",
                                "bench.subjects.training", project.name, binary]
        run(*as_root(
            "env", *project_environment(project, []), SPROFD, "optimize", "--time", SEARCH_TIME,
            "--build", f"rm -rf tree && cp -a {source} tree && cd tree && {project.make}",
            "--binary", binary, "-o", "result", "--", *workload), cwd=folder)
        result = Build(project, folder)
        os.link(folder / "result" / Path(binary).name, result.binary())
        with_one_alignment(result)

    inputs: list[Word] = [SPROFD, SEARCH_TIME, project.make, *project.workload_files()]
    return Build(project, cached(f"bin/{project.name}/optimize", inputs, search))


def main() -> None:
    builds = {name: {BASELINE: plain_build(project), REFERENCE: instrumented_build(project),
                     "sprofd optimize": searched_build(project)}
              for name, project in selected(PROJECTS).items()}
    progress("timing")
    print_speedups({name: time_builds(each) for name, each in builds.items()}, REFERENCE)


if __name__ == "__main__":
    start(main)
