"""Whether the verdict "enough" comes where more samples stop helping.

Builds are compared by the instructions that they run, which resolves far less than a timing can.
SOURCES=runahead or SOURCES=ip keeps it to one source.
"""

import json
import re
from pathlib import Path

from bench.lib.building import Build, profilable_build
from bench.lib.harness import SPROFD, Failure, fresh_folder, run, selected, selected_names, start
from bench.lib.optimizing import optimized_build, sampled_profile
from bench.lib.tables import print_table
from bench.subjects.programs import PROGRAMS, Program

OVERHEADS = ("0.03", "0.12", "0.5", "2", "20")


def instructions_of(built: Build) -> int:
    """valgrind cannot read all of clang's debug info."""
    stripped = fresh_folder("enough") / built.program.name
    run("strip", "--strip-debug", built.binary(), "-o", stripped)
    said = run("valgrind", "--tool=cachegrind", "--cache-sim=no", "--branch-sim=yes",
               "--cachegrind-out-file=/dev/null", *built.program.command(stripped, built.program.timed)).stderr
    if not (found := re.search(r"I +refs: +([\d,]+)", said)):
        raise Failure(f"valgrind counted nothing:\n{said}")
    return int(found[1].replace(",", ""))


def verdict_on(profile: Path, binary: Path) -> str:
    report = json.loads(run(SPROFD, "check", "--json", "--min-matched", "1", "--binary", binary, profile).stdout)
    return "enough" if report["enough"] else f"{report['time_factor']:.0f} times"


def row(program: Program, source: str) -> list[str]:
    first = profilable_build(program)
    plain, cells = instructions_of(first), []
    for overhead in OVERHEADS:
        name = f"{source}-at-{overhead}"
        profile = sampled_profile(first, name, "--source", source, "--overhead", overhead)
        saved = 1 - instructions_of(optimized_build(program, name, profile)) / plain
        cells.append(f"{100 * saved:.1f}, {verdict_on(profile, first.binary())}")
    return [program.name, source, *cells]


def main() -> None:
    programs = selected({name: each for name, each in PROGRAMS.items() if not each.is_large})
    print_table(
        "Instructions saved by a profile, in %, and the verdict on it or how much longer to sample",
        ["Program", "Source", *(f"--overhead {overhead}" for overhead in OVERHEADS)],
        [row(program, source) for source in selected_names("runahead", "ip", variable="SOURCES")
         for program in programs.values()],
    )


if __name__ == "__main__":
    start(main)
