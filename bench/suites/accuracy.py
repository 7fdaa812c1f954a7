"""How close sampled counts come to exact ones: per instruction, and per indirect target."""

import bisect
import itertools
import re
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

from bench.lib.binaries import code_base, disassemble, function_addresses
from bench.lib.building import plain_build, small_program
from bench.lib.callgrind import exact_counts
from bench.lib.harness import Command, Failure, T, fresh_folder, selected_names, start
from bench.lib.recording import Counts, Stats, read_unsymbolized, record
from bench.lib.tables import print_table
from bench.subjects.programs import PROGRAMS, Program

TRACES = 10000
PILOT_JOBS = 4
ROUTINE_ROWS = 5
HOT_SHARE = 0.01  # A site is hot if it makes this share of the indirect branches of its kind.
INDIRECT_KINDS = {"call": re.compile(r"callq? \*"), "jump": re.compile(r"(notrack )?jmpq? \*")}
SLOW_QUICK = "slow-quick"
RUN_LENGTHS = (1, 100, 1000)

Branches = Counter[tuple[int, int]]


def sample(command: Command, *options: str, times: int = 1) -> tuple[Counts, Stats]:
    binary, output = Path(command[0]), fresh_folder("accuracy") / "counts.txt"
    repeated = ["sh", "-c", f'for _ in $(seq {times}); do "$@"; done', "sh", *command]
    stats = record(repeated if times > 1 else command, output, "--format", "unsymbolized",
                   "--binary", binary, *options).stats
    return read_unsymbolized(output, code_base(binary)), stats


def sample_enough(command: Command) -> tuple[Counts, Stats]:
    """Samples as many runs as give about TRACES traces. Each starts anew, as the exact one does."""
    _, pilot = sample(command, times=PILOT_JOBS)
    return sample(command, times=max(1, round(PILOT_JOBS * TRACES / pilot["traces"])))


def instruction_counts(counts: Counts, addresses: list[int]) -> Counter[int]:
    changes = [0] * (len(addresses) + 1)
    for (first, last), count in counts.ranges.items():
        changes[bisect.bisect_left(addresses, first)] += count
        changes[bisect.bisect_right(addresses, last)] -= count
    return Counter(dict(zip(addresses, itertools.accumulate(changes))))


def overlap(ours: Counter[T], exact: Counter[T]) -> float:
    our_total, exact_total = ours.total(), exact.total()
    return sum(min(count / our_total, exact[key] / exact_total) for key, count in ours.items())


def targets_by_site(branches: Branches, code: dict[int, str], kind: str) -> dict[int, Counter[int]]:
    sites: dict[int, Counter[int]] = defaultdict(Counter)
    for (source, target), count in branches.items():
        if target in code and INDIRECT_KINDS[kind].match(code.get(source, "")):
            sites[source][target] += count
    return sites


def target_errors(ours: Branches, exact: Branches, code: dict[int, str], kind: str) -> str:
    """The largest error in a target's share, at the median and the worst of the hot sites."""
    our_sites, exact_sites = (targets_by_site(each, code, kind) for each in (ours, exact))
    hot = HOT_SHARE * sum(targets.total() for targets in exact_sites.values())
    errors = sorted(
        (max(abs(count / targets.total() - our_sites[site][target] / (our_sites[site].total() or 1))
             for target, count in targets.items()) * 100, site)
        for site, targets in exact_sites.items() if len(targets) > 1 and targets.total() >= hot
    )
    if not errors:
        return "no such site"
    (median, _), (worst, site) = errors[len(errors) // 2], errors[-1]
    return f"{median:.1f}, {worst:.1f} (at {site:#x}, of {len(errors)})"


def routine_errors(ours: Counter[int], exact: Counter[int], binary: Path) -> list[list[str]]:
    """The routines whose share of all instructions is furthest off, with both shares."""
    starts, names = zip(*sorted((at, name) for name, at in function_addresses(binary).items()))
    shares: dict[str, list[float]] = defaultdict(lambda: [0, 0])
    for side, counts in enumerate((ours, exact)):
        total = counts.total()
        for address, count in counts.items():
            shares[names[bisect.bisect_right(starts, address) - 1]][side] += count / total
    worst = sorted(shares.items(), key=lambda item: -abs(item[1][0] - item[1][1]))
    return [[name[:70], *(f"{share:.1%}" for share in pair)] for name, pair in worst[:ROUTINE_ROWS]]


class Comparison:
    """One program's sampled counts against its exact ones."""

    def __init__(self, program: Program) -> None:
        binary = plain_build(program).binary()
        exact = exact_counts(program.command(binary, program.timed), program.workload_files())
        counts, stats = sample_enough(program.command(binary, program.timed))
        code = disassemble(binary)
        instructions = instruction_counts(counts, sorted(code))
        self.name, self.traces = program.name, stats["traces"]
        self.overlap = overlap(instructions, exact.instructions)
        self.targets = [target_errors(counts.branches, exact.branches, code, kind)
                        for kind in INDIRECT_KINDS]
        self.routines = routine_errors(instructions, exact.instructions, binary)


def report_programs(programs: list[Program]) -> None:
    results = [Comparison(program) for program in programs]
    rows = [[each.name, str(each.traces), f"{each.overlap:.3f}", *each.targets] for each in results]
    average = mean(each.overlap for each in results)
    print_table(
        "Sampled against exact counts. Errors in a target's share are in points, at the median "
        "and the worst hot site",
        ["Program", "Traces", "Overlap", *(f"Indirect {kind}s" for kind in INDIRECT_KINDS)],
        [*rows, ["mean", "", f"{average:.3f}", *[""] * len(INDIRECT_KINDS)]],
    )
    print_table("The routines whose share of instructions is furthest off",
                ["Program", "Routine", "Sampled", "Exact"],
                ([each.name, *routine] for each in results for routine in each.routines))


def slow_share(binary: Path, run_length: int) -> float:
    functions = function_addresses(binary)
    counts, _ = sample([binary, str(run_length)])
    slow, quick = (
        sum(count for (_, target), count in counts.branches.items() if target == functions[name])
        for name in ("slow", "quick")
    )
    if slow + quick == 0:
        raise Failure("neither target was sampled")
    return slow / (slow + quick)


def report_slow_quick() -> None:
    binary = small_program("slow_quick")
    print_table(
        "A slow and a quick target, each with 50% of the calls",
        ["Calls in a run", "Share reported for the slow one"],
        ([str(length), f"{slow_share(binary, length):.1%}"] for length in RUN_LENGTHS),
    )


def main() -> None:
    chosen = selected_names(*(name for name in PROGRAMS if not PROGRAMS[name].is_large), SLOW_QUICK)
    if programs := [PROGRAMS[name] for name in chosen if name != SLOW_QUICK]:
        report_programs(programs)
    if SLOW_QUICK in chosen:
        report_slow_quick()


if __name__ == "__main__":
    start(main)
