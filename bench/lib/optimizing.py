"""Builds programs with a profile: sprofd's, or that of clang's instrumentation."""

from collections.abc import Sequence
from pathlib import Path

from bench.lib.building import LLD, Build, build, profilable_build, sprofd_flags
from bench.lib.harness import Word, cached, run
from bench.lib.profiles import counts_of, profile_of
from bench.subjects.programs import Program

INSTRUMENTED_JOBS = 4
THIN_LTO = ("-flto=thin", LLD)


def optimized_build(program: Program, variant: str, profile: Path, lto: bool = False) -> Build:
    flags = sprofd_flags(*["--lto"] * lto, profile, compiler=program.compiler)
    return build(program, variant, flags, [profile])


def sampled_profile(source: Build, name: str, *options: str) -> Path:
    return profile_of(source, name, counts_of(source, name, *options))


def default_profile(program: Program) -> Path:
    return sampled_profile(profilable_build(program), "sprofd")


def sprofd_build(program: Program, lto: bool = False) -> Build:
    """As in the manual, the build that is sampled has link-time optimization if the next has."""
    name = "sprofd-lto" if lto else "sprofd"
    profile = sampled_profile(profilable_build(program, lto), name)
    return optimized_build(program, name, profile, lto)


def instrumented_profile(program: Program) -> Path:
    """clang counts before anything crosses units, so it serves with and without LTO."""
    binary = build(program, "instrumented", ["-fprofile-generate"]).binary()

    def train(folder: Path) -> None:
        with program.running(binary, program.training, INSTRUMENTED_JOBS) as command:
            run("env", f"LLVM_PROFILE_FILE={folder}/%m.raw", *command)
        run("llvm-profdata-19", "merge", "-o", folder / "merged", *folder.glob("*.raw"))

    inputs: list[Word] = [binary, program.training, *program.workload_files()]
    return cached(f"profiles/{program.name}/pgo", inputs, train) / "merged"


def instrumented_build(program: Program, variant: str = "pgo", flags: Sequence[str] = ()) -> Build:
    profile = instrumented_profile(program)
    return build(program, variant, [f"-fprofile-use={profile}", *flags], [profile])
