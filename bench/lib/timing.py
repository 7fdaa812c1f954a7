"""Timing on a noisy machine: shuffled rounds, ratios within a round, medians with their spread."""

import contextlib
import os
import random
import select
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from signal import Signals
from typing import TypeVar

from bench.lib.harness import Command, Failure, command_failure

K = TypeVar("K")
R = TypeVar("R")

# Far shorter than a noisy machine's slow spells, and far longer than its caches take to fill.
TURN_SECONDS = 0.02


@dataclass(frozen=True)
class Usage:
    """What a command and the children that it waited for used, and what they printed."""

    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int  # Never less than this Python process's own size, which a child starts with.
    output: str


@dataclass(frozen=True)
class Spread:
    """A median and the quartiles around it. Formats as `1.15 (1.13-1.16)`."""

    median: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.median:{spec}} ({self.low:{spec}}-{self.high:{spec}})"


def spread(values: Iterable[float]) -> Spread:
    data = list(values)
    low, median, high = statistics.quantiles(data, method="inclusive") if data[1:] else data * 3
    return Spread(median, low, high)


def ratios(numerators: Iterable[float], denominators: Iterable[float]) -> list[float]:
    """Divides round by round, so that the machine's slow drift cancels."""
    return [above / below for above, below in zip(numerators, denominators, strict=True)]


class Run:
    """A command that must succeed."""

    def __init__(self, command: Command, has_own_group: bool = False) -> None:
        self.command = command
        self.output = tempfile.TemporaryFile("w+", errors="replace")
        self.started = time.monotonic()
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=self.output,
                                        stderr=self.output,
                                        process_group=0 if has_own_group else None)

    def signal(self, number: Signals) -> None:
        os.killpg(self.process.pid, number)

    def ends_within(self, seconds: float) -> bool:
        with open(os.pidfd_open(self.process.pid)) as ending:
            return bool(select.select([ending], [], [], seconds)[0])

    def usage(self) -> Usage:
        """Waits for its end."""
        with self.output:
            _, status, usage = os.wait4(self.process.pid, 0)
            wall_seconds = time.monotonic() - self.started
            self.process.returncode = os.waitstatus_to_exitcode(status)
            self.output.seek(0)
            text = self.output.read()
        if self.process.returncode != 0:
            raise command_failure(self.command, self.process.returncode, text)
        return Usage(usage.ru_utime + usage.ru_stime, wall_seconds, usage.ru_maxrss * 1024, text)


def measure(command: Command) -> Usage:
    return Run(command).usage()


@contextlib.contextmanager
def on_one_cpu() -> Iterator[None]:
    """It holds for the threads and processes that are started within it, too."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def measure_in_turns(commands: Mapping[K, Command]) -> dict[K, Usage]:
    """The commands take short turns in shuffled order, so that a slow spell hits all alike."""
    runs: dict[K, Run] = {}
    unfinished: list[Run] = []
    try:
        for variant, command in commands.items():
            runs[variant] = Run(command, has_own_group=True)
            runs[variant].signal(Signals.SIGSTOP)
            unfinished.append(runs[variant])
        while unfinished:
            for run in random.sample(unfinished, len(unfinished)):
                run.signal(Signals.SIGCONT)
                if run.ends_within(TURN_SECONDS):
                    unfinished.remove(run)
                else:
                    run.signal(Signals.SIGSTOP)
    finally:
        for run in unfinished:
            run.signal(Signals.SIGKILL)
    return {variant: run.usage() for variant, run in runs.items()}


def shuffled_rounds(
    variants: Sequence[K], rounds: int, trial: Callable[[K, int], R]
) -> dict[K, list[R]]:
    """Calls `trial(variant, round)` for every variant in each round, in a new order each time."""
    results: dict[K, list[R]] = {variant: [] for variant in variants}
    for number in range(rounds):
        for variant in random.sample(variants, len(variants)):
            results[variant].append(trial(variant, number))
    return results


def speedups(usages: Mapping[K, Sequence[Usage]], baseline: K) -> dict[K, list[float]]:
    """Each other variant's gain in CPU time, round by round. All runs must print the same."""
    for variant, runs in usages.items():
        if any(usage.output != usages[baseline][0].output for usage in runs):
            raise Failure(f"{variant} does not print what {baseline} prints")
    seconds = {variant: [usage.cpu_seconds for usage in runs] for variant, runs in usages.items()}
    return {variant: ratios(seconds[baseline], seconds[variant])
            for variant in usages if variant != baseline}
