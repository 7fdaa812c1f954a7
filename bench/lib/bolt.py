"""Follows the recipe of docs/bolt.md."""

from collections.abc import Sequence
from pathlib import Path

from bench.lib.building import Build, link, with_one_alignment
from bench.lib.harness import Word, cached, progress, run
from bench.lib.profiles import counts_of, profile_of

BOLT = "llvm-bolt-19"
LINK_FLAG = "-Wl,-q,-z,now"
OPTIONS = ("-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions",
           "-split-all-cold", "-split-eh", "-icf", "-plt=hot", "-inline-small-functions")


def bolted(build: Build, variant: str, options: Sequence[str] = OPTIONS) -> Build:
    """BOLT places the code itself, so the result has one alignment."""
    program, name = build.program, f"{build.folder.name}-relocations"
    flags = [*build.flags, LINK_FLAG, *(["-no-pie"] if program.has_computed_goto else [])]
    source = link(program, name, build.objects, flags)
    profile = profile_of(source, name, "--format", "bolt", counts_of(source, name))

    def fill(folder: Path) -> None:
        progress(f"running BOLT on {program.name}: {variant}")
        result, fdata = Build(program, folder), folder / "fdata"
        run(BOLT, source.binary(), "-aggregate-only", "-pa", "-p", profile, "-o", fdata)
        run(BOLT, source.binary(), "-data", fdata, "-o", result.binary(), *options)
        with_one_alignment(result)

    inputs: list[Word] = [source.binary(), profile, *options]
    return Build(program, cached(f"bin/{program.name}/{variant}", inputs, fill))
