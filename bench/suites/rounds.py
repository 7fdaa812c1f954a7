"""Whether a program stays fast when each build is made from samples of the one before.

VARIANTS=plain or VARIANTS=lto keeps it to builds without or with ThinLTO.
"""

from bench.lib.building import Build, plain_build
from bench.lib.harness import progress, selected, selected_names, start
from bench.lib.optimizing import optimized_build, sampled_profile, sprofd_build
from bench.lib.racing import BASELINE, print_speedups, time_builds
from bench.subjects.programs import PROGRAMS, Program
from bench.subjects.projects import PROJECTS

LAST_ROUND = 5
FIRST = "round 1"


def build_rounds(program: Program, kind: str) -> dict[str, Build]:
    latest = sprofd_build(program, kind == "lto")
    builds = {BASELINE: plain_build(program), FIRST: latest}
    for number in range(2, LAST_ROUND + 1):
        name = f"round-{number}-{kind}"
        latest = optimized_build(program, name, sampled_profile(latest, name), kind == "lto")
        builds[f"round {number}"] = latest
    return builds


def main() -> None:
    programs = selected({**PROGRAMS, **PROJECTS})
    for kind in selected_names("plain", "lto", variable="VARIANTS"):
        builds = {name: build_rounds(program, kind) for name, program in programs.items()}
        progress("timing")
        print(f"\n## {'With' if kind == 'lto' else 'Without'} ThinLTO")
        print_speedups({name: time_builds(rounds) for name, rounds in builds.items()}, FIRST)


if __name__ == "__main__":
    start(main)
