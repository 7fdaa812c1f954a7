"""What poorer profiles, pseudo-probes and BOLT do to the speed-up over -O2.

VARIANTS=a,b keeps it to those rows, beside instrumented PGO.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.lib.bolt import bolted
from bench.lib.building import Build, build, plain_build, profilable_build, sprofd_flags
from bench.lib.harness import in_parallel, progress, selected, selected_names, start
from bench.lib.optimizing import (
    default_profile, instrumented_build, optimized_build, sampled_profile, sprofd_build,
)
from bench.lib.profiles import SLOW_SECONDS, profile_of, slow_counts_of
from bench.lib.racing import BASELINE, REFERENCE, print_speedups, time_builds
from bench.subjects.editing import edited
from bench.subjects.programs import PROGRAMS, Program


def timer_profile(program: Program) -> Path:
    return sampled_profile(profilable_build(program), "ip", "--source", "ip")


def slow_profile(program: Program) -> Path:
    source = profilable_build(program)
    return profile_of(source, "slow", slow_counts_of(source, "slow"))


def probe_profile(program: Program) -> Path:
    flags = [*sprofd_flags(), "-fpseudo-probe-for-profiling"]
    return sampled_profile(build(program, "profilable-probes", flags), "probes")


@dataclass(frozen=True)
class Variant:
    title: str
    make: Callable[[Program, str], Build]  # Is given the variant's key.
    takes_large_programs: bool = False


def built_with(
    profile: Callable[[Program], Path], change: Callable[[Program], Program] = lambda same: same
) -> Callable[[Program, str], Build]:
    return lambda program, key: optimized_build(change(program), key, profile(program))


VARIANTS = {
    "ip": Variant("sprofd --source ip", built_with(timer_profile)),
    "sprofd": Variant("sprofd", built_with(default_profile), True),
    "slow": Variant(f"sprofd, {SLOW_SECONDS} s at the daemon's rate", built_with(slow_profile)),
    "edited": Variant("sprofd, source edited since", built_with(default_profile, edited)),
    "probes": Variant("sprofd with probes", built_with(probe_profile)),
    "probes-edited": Variant("sprofd with probes, source edited since",
                             built_with(probe_profile, edited)),
    "bolt": Variant("sprofd, then BOLT",
                    lambda program, key: bolted(sprofd_build(program), key), True),
    "pgo-bolt": Variant(f"{REFERENCE}, then BOLT",
                        lambda program, key: bolted(instrumented_build(program), key), True),
}


def build_variants(program: Program) -> dict[str, Build]:
    builds = {BASELINE: plain_build(program), REFERENCE: instrumented_build(program)}
    for key in selected_names(*VARIANTS, variable="VARIANTS"):
        if VARIANTS[key].takes_large_programs or not program.is_large:
            builds[VARIANTS[key].title] = VARIANTS[key].make(program, key)
    return builds


def main() -> None:
    programs = selected(PROGRAMS)
    builds = dict(zip(programs, in_parallel(build_variants, programs.values())))
    progress("timing")
    print_speedups({name: time_builds(variants) for name, variants in builds.items()}, REFERENCE)


if __name__ == "__main__":
    start(main)
