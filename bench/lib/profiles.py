"""Samples builds on their training job, and makes profiles of the counts.

Both are made again when sprofd changes. With RECORD_AGAIN=1, so are counts that are in the cache.
"""

import functools
import os
from pathlib import Path

from bench.lib.building import Build
from bench.lib.harness import SPROFD, Word, cached, fresh_folder, progress, run
from bench.lib.recording import record
from bench.lib.timing import measure

TRAINING_JOBS = 16
SLOW_SECONDS = 60
# The daemon's 0.5%, less what its processes take besides collecting.
SLOW_OVERHEAD = "0.4"


@functools.cache
def forget_once(name: str) -> None:
    fresh_folder(name)


def counts_of(build: Build, name: str, *options: str, seconds: int = 0) -> Path:
    """Records TRAINING_JOBS jobs, or as many as take `seconds` of CPU time."""
    program = build.program
    running = functools.partial(program.running, build.binary(), program.training)

    def fill(folder: Path) -> None:
        jobs = TRAINING_JOBS
        if seconds:
            with running(jobs) as command:
                jobs = round(seconds * jobs / measure(command).cpu_seconds)
        with running(jobs) as command:
            stats = record(command, folder / "counts", "--format", "counts", "--binary",
                           build.binary(), *options).stats
        progress(f"{program.name}: {name}: {stats['traces']} samples from source {stats['source']}")

    folder = f"recordings/{program.folder()}/{name}"
    if os.environ.get("RECORD_AGAIN"):
        forget_once(folder)
    inputs: list[Word] = [SPROFD, build.binary(), program.training, *program.workload_files(),
                          *options, f"{seconds} s or {TRAINING_JOBS} jobs"]
    return cached(folder, inputs, fill) / "counts"


def slow_counts_of(build: Build, name: str) -> Path:
    """What the daemon gets from one busy core in a minute."""
    return counts_of(build, name, "--overhead", SLOW_OVERHEAD, seconds=SLOW_SECONDS)


def profile_of(build: Build, name: str, *words: Word) -> Path:
    """What `sprofd convert WORDS` writes for the build."""

    def fill(folder: Path) -> None:
        run(SPROFD, "convert", "--binary", build.binary(), "-o", folder / "profile", *words)

    return cached(f"profiles/{build.program.folder()}/{name}", [SPROFD, *words], fill) / "profile"
