"""How long the daemon, with its default settings, holds up a thread: by one tick and by a burst."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.lib.building import small_program
from bench.lib.harness import Failure, start
from bench.lib.running_daemon import join, running_daemon
from bench.lib.tables import print_table
from bench.lib.timing import shuffled_rounds

ROUNDS = int(os.environ.get("ROUNDS", 30))
# A burst is a chain of so many gaps, each of which begins this soon after the one before.
LEAST_TICKS, LONGEST_SPACING_NS, SHORTEST_TICK_NS = 10, 300_000, 10_000


@dataclass(frozen=True)
class Gap:
    start_ns: int
    length_ns: int


def gaps_in(cgroup: Path, probe: Path) -> list[Gap]:
    listed = subprocess.run([probe, "list"], preexec_fn=lambda: join(cgroup, 0), check=True,
                            capture_output=True, text=True).stdout
    return [Gap(*map(int, line.split()[1:])) for line in listed.splitlines() if line.startswith("gap ")]


def bursts_among(gaps: list[Gap]) -> list[list[Gap]]:
    chains: list[list[Gap]] = []
    for gap in (gap for gap in gaps if gap.length_ns >= SHORTEST_TICK_NS):
        if not chains or gap.start_ns - chains[-1][-1].start_ns > LONGEST_SPACING_NS:
            chains.append([])
        chains[-1].append(gap)
    return [chain for chain in chains if len(chain) >= LEAST_TICKS]


def row(name: str, values_ns: list[int]) -> list[str]:
    ordered = sorted(values_ns)
    places = (round(share * (len(ordered) - 1)) for share in (0.5, 0.99, 0.999, 1))
    return [name, str(len(ordered)), *(f"{ordered[place] / 1000:.0f}" for place in places)]


def main() -> None:
    probe = small_program("gap_probe")
    if os.geteuid() != 0:
        os.execvp("sudo", ["sudo", "--preserve-env=SPROFD,ROUNDS", sys.executable, "-B", "-m", "bench.suites.pauses"])
    with running_daemon() as daemon:
        runs = shuffled_rounds([daemon.sampled, daemon.spared], ROUNDS, lambda cgroup, _: gaps_in(cgroup, probe))
    bursts = [burst for gaps in runs[daemon.sampled] for burst in bursts_among(gaps)]
    if not bursts:
        raise Failure("the machine is so busy that the daemon took no bursts")
    print_table(
        f"What interrupts take from a busy thread in {ROUNDS} rounds, in µs",
        ["", "Seen", "Median", "99% within", "99.9% within", "Longest"],
        [row("A pause within a burst", [gap.length_ns for burst in bursts for gap in burst]),
         row("All pauses of a burst together", [sum(gap.length_ns for gap in burst) for burst in bursts]),
         row("A pause without sampling", [gap.length_ns for gaps in runs[daemon.spared] for gap in gaps])],
    )


if __name__ == "__main__":
    start(main)
