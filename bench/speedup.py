"""How much faster than -O2 each kind of profile makes real programs."""

import functools
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

from bench.building import Build, build, plain_build, profilable_build, sprofd_flags
from bench.harness import Word, cached, fresh_folder, in_parallel, progress, run, selected, start
from bench.programs import PROGRAMS, Program
from bench.recording import record
from bench.tables import print_table
from bench.timing import Spread, measure, shuffled_rounds, speedups, spread

ROUNDS = 16
TRAINING_JOBS = 16
TIMED_JOBS = 2

BASELINE = "-O2"
REFERENCE = "instrumented PGO"


def sampled_build(variant: str, options: list[str], program: Program) -> Build:
    command = program.command(profilable_build(program).binary(), program.training, TRAINING_JOBS)
    profile = fresh_folder(f"profiles/{program.name}/{variant}") / "sprofd.prof"
    stats = record(command, profile, *options).stats
    progress(f"{program.name}: {stats['traces']} samples from source {stats['source']}")
    return build(program, variant, sprofd_flags(profile), [profile])


def instrumented_build(program: Program) -> Build:
    binary = build(program, "instrumented", ["-fprofile-generate"]).binary()
    command = program.command(binary, program.training)

    def train(folder: Path) -> None:
        run("env", f"LLVM_PROFILE_FILE={folder}/raw", *command)
        run("llvm-profdata-19", "merge", "-o", folder / "merged", folder / "raw")

    inputs: list[Word] = [*command, *program.workload_files()]
    profile = cached(f"profiles/{program.name}/pgo", inputs, train) / "merged"
    return build(program, "pgo", [f"-fprofile-use={profile}"], [profile])


VARIANTS: dict[str, Callable[[Program], Build]] = {
    BASELINE: plain_build,
    "sprofd --source ip": functools.partial(sampled_build, "ip", ["--source", "ip"]),
    "sprofd": functools.partial(sampled_build, "sprofd", []),
    REFERENCE: instrumented_build,
}


def time_builds(builds: dict[str, Build]) -> dict[str, list[float]]:
    """Each variant's speed-up over the baseline, round by round."""

    def command(variant: str, turn: int) -> list[Word]:
        program = builds[variant].program
        return program.command(builds[variant].binary(turn), program.timed, TIMED_JOBS)

    usages = shuffled_rounds(list(builds), ROUNDS, lambda *trial: measure(command(*trial)))
    return speedups(usages, BASELINE)


def report(results: dict[str, dict[str, list[float]]]) -> None:
    """Prints speed-ups that are keyed by program, then by variant."""
    by_variant: dict[str, list[Spread]] = {}
    for variants in results.values():
        for variant, rounds in variants.items():
            by_variant.setdefault(variant, []).append(spread(rounds))
    means = {variant: geometric_mean(each.median for each in spreads)
             for variant, spreads in by_variant.items()}
    gain = means[REFERENCE] - 1
    print_table(
        f"Speed-up over {BASELINE} in CPU time: median (quartiles) of {ROUNDS} shuffled rounds",
        ["Profile", *results, "Geometric mean", "Share of PGO's gain"],
        ([variant, *(f"{each:.3f}" for each in spreads), f"{means[variant]:.3f}",
          f"{(means[variant] - 1) / gain:.0%}" if gain > 0 else "PGO gained nothing"]
         for variant, spreads in by_variant.items()),
    )


def build_variants(program: Program) -> dict[str, Build]:
    profilable_build(program)  # Variants share it, so it must be there before they start.
    return dict(zip(VARIANTS, in_parallel(lambda make: make(program), VARIANTS.values())))


def main() -> None:
    builds = {name: build_variants(program) for name, program in selected(PROGRAMS).items()
              if not program.is_large}
    progress("timing")
    report({name: time_builds(variants) for name, variants in builds.items()})


if __name__ == "__main__":
    start(main)
