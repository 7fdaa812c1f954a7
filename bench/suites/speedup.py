"""How much faster than -O2 sprofd makes real programs, like for like with instrumented PGO.

PGO is built with and without those of sprofd's options that apply to it, and the faster build
counts. VARIANTS=plain or VARIANTS=lto keeps it to one of the two comparisons.
"""

import itertools
from statistics import median

from bench.lib.building import Build, plain_build, profilable_build, sprofd_flags
from bench.lib.harness import fresh_folder, progress, selected, selected_names, start
from bench.lib.optimizing import THIN_LTO, instrumented_build, sprofd_build
from bench.lib.racing import BASELINE, REFERENCE, Results, print_speedups, time_builds
from bench.lib.tables import print_table
from bench.subjects.programs import PROGRAMS, Program
from bench.subjects.projects import PROJECTS

# Parts of the names of those of sprofd's options that do not need a sample profile.
SHARED_OPTIONS = ("-cutoff-hot=", "-ext-tsp-", "-import-")
OURS, SAMPLED = "sprofd", "sprofd's first build, without a profile"
ALONE, WITH_OPTIONS = "PGO alone", "PGO with sprofd's options"


def shared_options(lto: bool) -> list[str]:
    profile = fresh_folder("any-profile") / "profile"
    profile.write_text("main:1:1\n 1: 1\n")
    options = []
    for before, word in itertools.pairwise(sprofd_flags(*["--lto"] * lto, profile)):
        if any(name in word for name in SHARED_OPTIONS) and not word.startswith("-u"):
            options += [before, word] if before == "-mllvm" else [word]
    return options


def build_variants(program: Program, lto: bool) -> dict[str, Build]:
    name, flags = ("pgo-lto", THIN_LTO) if lto else ("pgo", ())
    return {BASELINE: plain_build(program),
            ALONE: instrumented_build(program, name, flags),
            WITH_OPTIONS: instrumented_build(program, f"{name}-options",
                                             [*flags, *shared_options(lto)]),
            SAMPLED: profilable_build(program, lto),
            OURS: sprofd_build(program, lto)}


def with_reference(rounds: dict[str, list[float]]) -> dict[str, list[float]]:
    return {**rounds, REFERENCE: max(rounds[ALONE], rounds[WITH_OPTIONS], key=median)}


def print_build_times(builds: dict[str, dict[str, Build]]) -> None:
    variants = (ALONE, WITH_OPTIONS, OURS)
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
