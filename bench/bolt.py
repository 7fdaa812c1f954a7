"""Follows the recipe of docs/bolt.md."""

import os
from collections.abc import Sequence
from pathlib import Path

from bench.building import SHIFTS, Build, link
from bench.harness import cached, progress, run
from bench.profiles import counts_of, profile_of

BOLT = "llvm-bolt-19"
OPTIONS = ("-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions",
           "-split-all-cold", "-split-eh", "-icf=1")


def bolted(build: Build, variant: str, options: Sequence[str] = OPTIONS) -> Build:
    """BOLT places the code itself, so the result has one alignment."""
    name = f"{build.folder.name}-relocations"
    source = link(build.program, name, build.objects, [*build.flags, "-Wl,-q"])
    profile = profile_of(source, name, "--format", "bolt", counts_of(source, name))

    def fill(folder: Path) -> None:
        progress(f"running BOLT on {build.program.name}: {variant}")
        result = Build(build.program, folder)
        run(BOLT, source.binary(), "-o", result.binary(), "--pa", "-p", profile, *options)
        for turn in range(1, len(SHIFTS)):
            os.link(result.binary(), result.binary(turn))

    folder = cached(f"bin/{build.program.name}/{variant}", [source.binary(), profile, *options], fill)
    return Build(build.program, folder)
