"""Builds a program with given flags and links it at several alignments. Builds are cached."""

import functools
import os
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.lib.compilers import CLANG_19, Compiler
from bench.lib.harness import (
    ROOT, SPROFD, WORKLOADS, Word, cached, digest_of, fresh_folder, in_parallel, progress, run,
)
from bench.lib.timing import measure
from bench.subjects.programs import Program
from bench.subjects.projects import Project

CLANG = CLANG_19.c
CLANGXX = CLANG_19.cxx
PLAIN = "plain"
LLD = "-fuse-ld=lld"

# Where code falls within a cache line moves a result by several percent. These shifts, in bytes,
# put every 16-byte-aligned function at each of its possible places.
SHIFTS = (0, 16, 32, 48)


@dataclass(frozen=True)
class Build:
    program: Program
    folder: Path
    objects: Sequence[Path] = ()  # With `flags`, what it was linked from.
    flags: Sequence[Word] = ()

    def cpu_seconds(self) -> float:
        """What it took to build a project."""
        return float((self.folder / "seconds").read_text())

    def binary(self, turn: int = 0) -> Path:
        """The executable at the alignment whose turn it is."""
        return self.folder / f"{self.program.name}-{SHIFTS[turn % len(SHIFTS)]}"


def compiler_for(sources: Sequence[Path], compiler: Compiler = CLANG_19) -> str:
    return compiler.cxx if any(source.suffix != ".c" for source in sources) else compiler.c


def sprofd_flags(*words: Word, compiler: Compiler = CLANG_19) -> list[str]:
    """The flags that sprofd recommends for a first build or, given a profile, for the next."""
    return shlex.split(run(SPROFD, "flags", "--compiler", compiler.c, *words).stdout)


def compile_objects(
    program: Program, variant: str, flags: Sequence[str], profiles: Sequence[Path] = ()
) -> list[Path]:
    """Compiles at -O2 with `flags`. `profiles` are the files that those flags name."""
    tree, version = program.tree(), run(program.compiler.c, "--version").stdout
    plain = ["-O2", "-w", *program.flags]
    special = [*plain, *(flag for flag in flags if not flag.startswith("-Wl,"))]
    for_busy = (variant, special, digest_of([version, *special, *profiles]))
    for_idle = (PLAIN, plain, digest_of([version, *plain]))
    announce = functools.cache(lambda: progress(f"building {program.folder()}: {variant}"))

    def compile_one(source: Path) -> Path:
        is_idle = any(map(source.match, program.idle_sources))
        owner, options, digest = for_idle if is_idle else for_busy

        def fill(folder: Path) -> None:
            announce()
            run(compiler_for([source], program.compiler), *options, "-c", source,
                "-o", folder / "code.o", cwd=tree)

        name = f"objects/{program.folder()}/{owner}/{source.parent.name}-{source.name}"
        return cached(name, [digest, source], fill) / "code.o"

    return in_parallel(compile_one, program.source_files())


def link(program: Program, variant: str, objects: Sequence[Path], flags: Sequence[Word]) -> Build:
    compiler = compiler_for(program.source_files(), program.compiler)

    def link_all(folder: Path) -> None:
        cache = [f"-Wl,--thinlto-cache-dir={folder}/cache"] if LLD in flags else []
        for turn, shift in enumerate(SHIFTS):
            # GNU ld lays out .text.unlikely first. lld may put any code first, but starts it where
            # the constants end.
            section = '.padding,"a"' if LLD in flags else '.text.unlikely,"ax"'
            padding = folder / f"padding-{shift}.s"
            padding.write_text(f'.section {section}\n.balign 64\n.skip {64 + shift}\n'
                               '.section .note.GNU-stack,""\n')
            run(compiler, "-O2", padding, *objects, *flags, *cache, *program.libraries,
                "-o", Build(program, folder).binary(turn), cwd=program.tree())

    folder = cached(f"bin/{program.folder()}/{variant}", [*objects, *flags], link_all)
    return Build(program, folder, objects, flags)


def with_one_alignment(build: Build) -> None:
    for turn in range(1, len(SHIFTS)):
        os.link(build.binary(), build.binary(turn))


def project_environment(project: Project, flags: Sequence[str]) -> list[str]:
    words = shlex.join(["-O2", "-w", LLD, *flags])
    return [f"CC={CLANG}", f"CXX={CLANGXX}", f"TREE={project.tree()}",
            f"MAKEFLAGS=-j{os.cpu_count()}",
            *(f"{name}={words}" for name in ("CFLAGS", "CXXFLAGS", "LDFLAGS"))]


def make(project: Project, variant: str, flags: Sequence[str], profiles: Sequence[Path]) -> Build:
    """A large program has so many hot places that one alignment stands for all."""
    command = ["env", *project_environment(project, flags), "sh", "-ec", project.make]

    def fill(folder: Path) -> None:
        progress(f"building {project.name}: {variant}")
        tree = folder / "tree"
        run("cp", "-a", project.tree(), tree)
        usage = measure(["env", "-C", tree, *command])
        (folder / "seconds").write_text(str(usage.cpu_seconds))
        (tree / project.executable).rename(Build(project, folder).binary())
        with_one_alignment(Build(project, folder))
        shutil.rmtree(tree)

    inputs: list[Word] = [project.prepare, *command, *profiles]
    return Build(project, cached(f"bin/{project.name}/{variant}", inputs, fill), flags=flags)


def build(
    program: Program, variant: str, flags: Sequence[str] = (), profiles: Sequence[Path] = ()
) -> Build:
    if isinstance(program, Project):
        return make(program, variant, flags, profiles)
    return link(program, variant, compile_objects(program, variant, flags, profiles), flags)


def plain_build(program: Program) -> Build:
    return build(program, PLAIN)


def profilable_build(program: Program, lto: bool = False) -> Build:
    flags = sprofd_flags(*["--lto"] * lto, compiler=program.compiler)
    return build(program, "profilable-lto" if lto else "profilable", flags)


def small_program(name: str, *flags: Word) -> Path:
    """Builds the single file workloads/NAME.c."""
    output = fresh_folder(f"bin/{name}") / name
    run(CLANG, "-O2", "-iquote", ROOT, *flags, WORKLOADS / f"{name}.c", "-o", output)
    return output
