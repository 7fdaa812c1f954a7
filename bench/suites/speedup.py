"""How much faster than -O2 sprofd makes real programs, like for like with instrumented PGO.

PGO is built with and without those of sprofd's options that apply to it, and the faster build
counts. VARIANTS=plain or VARIANTS=lto keeps it to one of the two comparisons.
"""

from statistics import median

from bench.lib.building import Build, plain_build
from bench.lib.harness import progress, selected, selected_names, start
from bench.lib.optimizing import THIN_LTO, instrumented_build, sprofd_build
from bench.lib.racing import BASELINE, REFERENCE, Results, print_speedups, time_builds
from bench.lib.tables import print_table
from bench.subjects.programs import PROGRAMS, Program
from bench.subjects.projects import PROJECTS

SHARED_OPTIONS = ("-profile-summary-cutoff-hot=999000", "-enable-ext-tsp-block-placement")
LINK_OPTIONS = (*SHARED_OPTIONS, "-import-instr-limit=20", "-import-hot-multiplier=50",
                "-import-hot-evolution-factor=0.6")
OURS, ALONE, WITH_OPTIONS = "sprofd", "PGO alone", "PGO with sprofd's options"


def build_variants(program: Program, lto: bool) -> dict[str, Build]:
    name, flags = ("pgo-lto", THIN_LTO) if lto else ("pgo", ())
    options = [word for option in SHARED_OPTIONS for word in ("-mllvm", option)]
    options += [f"-Wl,-plugin-opt={option}" for option in LINK_OPTIONS if lto]
    return {BASELINE: plain_build(program),
            ALONE: instrumented_build(program, name, flags),
            WITH_OPTIONS: instrumented_build(program, f"{name}-options", [*flags, *options]),
            OURS: sprofd_build(program, lto)}


def with_reference(rounds: dict[str, list[float]]) -> dict[str, list[float]]:
    return {**rounds, REFERENCE: max(rounds[ALONE], rounds[WITH_OPTIONS], key=median)}


def print_build_times(builds: dict[str, dict[str, Build]]) -> None:
    variants = (BASELINE, ALONE, WITH_OPTIONS, OURS)
    print_table("CPU seconds for one build", ["Program", *variants],
                ([name, *(f"{builds[name][variant].cpu_seconds():.0f}" for variant in variants)]
                 for name in builds if name in PROJECTS))


def main() -> None:
    programs = selected({**PROGRAMS, **PROJECTS})
    for kind in selected_names("plain", "lto", variable="VARIANTS"):
        builds = {name: build_variants(each, kind == "lto") for name, each in programs.items()}
        progress("timing")
        results: Results = {name: with_reference(time_builds(builds[name])) for name in builds}
        large = {name: results[name] for name in results if programs[name].is_large}
        print(f"\n## {'With' if kind == 'lto' else 'Without'} ThinLTO")
        print_speedups(results, REFERENCE)
        if large and large != results:
            print("\nThe large programs alone:")
            print_speedups(large, REFERENCE)
        print_build_times(builds)


if __name__ == "__main__":
    start(main)
