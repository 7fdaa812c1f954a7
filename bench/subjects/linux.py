"""A small Linux for a guest, built with clang from Debian's source."""

import os
import shutil
from pathlib import Path

from bench.lib import debian
from bench.lib.harness import ROOT, Word, cached, progress, run

SUITE = "trixie-backports"  # CONFIG_AUTOFDO_CLANG needs Linux 6.13
PARTS = ROOT / "bench" / "kernel"


def source_tree() -> Path:
    def fetch(folder: Path) -> None:
        root = debian.unpacked(debian.first_dependency("linux-source", SUITE), suite=SUITE)
        run("tar", "-x", "--strip-components=1", "-C", folder, "-f",
            *root.glob("usr/src/linux-source-*.tar.xz"))

    return cached("sources/linux", [SUITE], fetch)


def make(folder: Path, *words: Word) -> None:
    run("make", "-s", f"-j{os.cpu_count()}", "-C", source_tree(), f"O={folder}", "LLVM=-19", *words)


def kernel(name: str, flavour: str, profile: Path | None = None) -> Path:
    """The folder of a build of small.config with FLAVOUR.config."""
    parts = [PARTS / "small.config", PARTS / f"{flavour}.config"]

    def build(folder: Path) -> None:
        progress(f"building the kernel '{name}'")
        (folder / "wanted").write_text("".join(part.read_text() for part in parts))
        make(folder, f"KCONFIG_ALLCONFIG={folder}/wanted", "allnoconfig")
        make(folder, f"CLANG_AUTOFDO_PROFILE={profile or ''}", "bzImage", "modules")

    return cached(f"kernels/{name}", [*parts, *([profile] if profile else [])], build)


def driver(build: Path) -> Path:
    """The module of bench/kernel/driver, for that kernel."""
    sources = sorted((PARTS / "driver").iterdir())

    def fill(folder: Path) -> None:
        for source in sources:
            shutil.copy(source, folder)
        make(build, f"M={folder}", "modules")

    return cached(f"kernels/{build.name}-driver", [build / ".inputs", *sources], fill) / "edu.ko"
