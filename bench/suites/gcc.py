"""How much faster than -O2 sprofd makes real programs with gcc, beside gcc's instrumented PGO.

COMPILERS=a,b keeps it to those compilers.
"""

from dataclasses import replace
from pathlib import Path

from bench.lib.building import Build, build, plain_build
from bench.lib.compilers import GCC_12, GCC_16
from bench.lib.harness import Word, cached, progress, run, selected, selected_names, start
from bench.lib.optimizing import sprofd_build
from bench.lib.racing import BASELINE, REFERENCE, print_speedups, time_builds
from bench.subjects.programs import PROGRAMS, Program

COMPILERS = {compiler.name: compiler for compiler in (GCC_12, GCC_16)}
QUICK_TO_BUILD = ("lua", "jq", "tinyxml2", "leveldb", "box2d", "libxml2")


def instrumented_build(program: Program) -> Build:
    """gcc names each file of counters after its object, which lies in the folder of its variant."""
    instrumented = build(program, "instrumented", ["-fprofile-generate"])
    command = program.command(instrumented.binary(), program.training)

    def train(folder: Path) -> None:
        run("env", f"GCOV_PREFIX={folder}", *command)
        [written] = folder.glob("**/instrumented")
        written.rename(written.with_name("pgo"))

    inputs: list[Word] = [*command, *program.workload_files()]
    counters = cached(f"profiles/{program.folder()}/pgo", inputs, train)
    return build(program, "pgo", [f"-fprofile-use={counters}", "-fprofile-correction"],
                 sorted(counters.glob("**/*.gcda")))


def build_variants(program: Program) -> dict[str, Build]:
    return {BASELINE: plain_build(program), REFERENCE: instrumented_build(program),
            "sprofd": sprofd_build(program)}


def main() -> None:
    programs = selected({name: PROGRAMS[name] for name in QUICK_TO_BUILD})
    for compiler in selected_names(*COMPILERS, variable="COMPILERS"):
        builds = {name: build_variants(replace(program, compiler=COMPILERS[compiler]))
                  for name, program in programs.items()}
        progress("timing")
        print(f"\n## {compiler}")
        print_speedups({name: time_builds(each) for name, each in builds.items()}, REFERENCE)


if __name__ == "__main__":
    start(main)
