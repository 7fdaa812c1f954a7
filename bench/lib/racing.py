"""Times builds of a program against its plain one, and prints the speed-ups."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean, median

from bench.lib.building import Build
from bench.lib.harness import WORK, Command
from bench.lib.tables import print_table
from bench.lib.timing import Usage, measure_in_turns, on_one_cpu, speedups, spread

ROUNDS = 8
TIMED_JOBS = 2

BASELINE = "-O2"
REFERENCE = "instrumented PGO"

Results = dict[str, dict[str, list[float]]]  # Speed-ups by program, variant and round.


@contextlib.contextmanager
def timed_job(build: Build, number: int) -> Iterator[Command]:
    """It runs a fresh copy, since the pages that a file happens to get change its speed."""
    program = build.program
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        binary = Path(shutil.copy(build.binary(number), folder))
        with program.running(binary, program.timed, TIMED_JOBS) as command:
            yield command


def time_round(builds: dict[str, Build], number: int) -> dict[str, Usage]:
    with on_one_cpu(), contextlib.ExitStack() as stack:
        usages = measure_in_turns({variant: stack.enter_context(timed_job(build, number))
                                   for variant, build in builds.items()})
    return usages


def time_builds(builds: dict[str, Build]) -> dict[str, list[float]]:
    """Each variant's speed-up over the baseline, round by round."""
    rounds = [time_round(builds, number) for number in range(ROUNDS)]
    return speedups({variant: [each[variant] for each in rounds] for variant in builds}, BASELINE)


def share_of_gain(ours: float, reference: float) -> str:
    return f"{(ours - 1) / (reference - 1):.0%}" if reference > 1 else "no gain to share"


def print_speedups(results: Results, reference: str) -> None:
    """A row is compared with the reference on just the programs that it has."""
    speedup_rows, distance_rows = [], []
    for variant in dict.fromkeys(variant for each in results.values() for variant in each):
        rounds = {name: each[variant] for name, each in results.items() if variant in each}
        ours = {name: median(rounds[name]) for name in rounds}
        theirs = {name: median(results[name][reference]) for name in rounds}
        our_mean, their_mean = geometric_mean(ours.values()), geometric_mean(theirs.values())
        speedup_rows.append([
            variant, *(f"{spread(rounds[name]):.3f}" if name in rounds else "" for name in results),
            f"{our_mean:.3f}", share_of_gain(our_mean, their_mean)])
        if variant != reference:
            distance_rows.append([
                variant, *(f"{100 * (ours[name] - theirs[name]):+.1f}" if name in rounds else ""
                           for name in results), f"{100 * (our_mean - their_mean):+.1f}"])
    header = ["Profile", *results, "Geometric mean"]
    print_table(
        f"Speed-up over {BASELINE} in CPU time: median (quartiles) of {ROUNDS} rounds",
        [*header, f"Share of the gain of {reference}"], speedup_rows)
    print_table(f"Points ahead of (+) or behind (-) {reference}", header, distance_rows)
