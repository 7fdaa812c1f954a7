"""The programs that the benchmarks build from source. To add one, add a row and a workload."""

import contextlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.lib import debian
from bench.lib.compilers import CLANG_19, Compiler
from bench.lib.harness import WORKLOADS, Command, Word, cached
from bench.subjects.inputs import c_files, json_documents, words, xml_documents


@dataclass(frozen=True)
class Program:
    """After its `options`, a program takes any number of jobs and does them in turn.

    A job takes about 0.2 s and always prints the same. `training` and `timed` are different jobs.
    """

    name: str
    package: str
    sources: tuple[str, ...] = ()  # Patterns within the package's tree, or @FILE for those it lists.
    prepare: str = "true"  # A shell command that readies the tree.
    driver: str | None = None  # Our own main program, in workloads/.
    flags: tuple[str, ...] = ()  # Relative paths start at the tree.
    libraries: tuple[str, ...] = ()
    options: tuple[Word, ...] = ()
    training: str = "training"
    timed: str = "timed"
    write_inputs: Callable[[Path], None] | None = None  # Then a job is a path in that folder.
    idle_sources: tuple[str, ...] = ()  # No job needs these, so all builds share the -O2 objects.
    has_computed_goto: bool = False
    is_large: bool = False  # A build takes many minutes.
    compiler: Compiler = CLANG_19

    def folder(self) -> str:
        """What keeps its builds and profiles apart from those of other programs and compilers."""
        return self.name if self.compiler == CLANG_19 else f"{self.name}-{self.compiler.name}"

    def tree(self) -> Path:
        return debian.source_tree(self.package, self.prepare)

    def source_files(self) -> list[Path]:
        tree = self.tree()
        patterns = [pattern for each in self.sources for pattern in
                    ((tree / each[1:]).read_text().split() if each.startswith("@") else [each])]
        files = [file for pattern in patterns for file in sorted(tree.glob(pattern))]
        return files + ([WORKLOADS / self.driver] if self.driver else [])

    def command(self, binary: Path, job: str, times: int = 1) -> list[Word]:
        if self.write_inputs:
            job = str(cached(f"inputs/{self.name}", self.generators(), self.write_inputs) / job)
        return [binary, *self.options, *[job] * times]

    def running(
        self, binary: Path, job: str, times: int = 1
    ) -> contextlib.AbstractContextManager[Command]:
        """The command, to be run once within the context, which gives it what else it needs."""
        return contextlib.nullcontext(self.command(binary, job, times))

    def generators(self) -> list[Path]:
        if not self.write_inputs:
            return []
        return [Path(inspect.getfile(self.write_inputs)), Path(words.__file__)]

    def workload_files(self) -> list[Path]:
        """The files on which the jobs' behaviour depends."""
        return sorted(WORKLOADS.glob(f"{self.name}*")) + self.generators()


PROGRAMS = {
    program.name: program
    for program in (
        Program(
            name="sqlite",
            package="sqlite3",
            prepare="./configure --disable-tcl; make sqlite3.c shell.c",
            sources=("sqlite3.c", "shell.c"),
            flags=("-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION",
                   "-DSQLITE_TEMP_STORE=3"),
            libraries=("-lm",),
            options=("-bail", "-init", "/dev/null", ":memory:"),
            training=f".read '{WORKLOADS}/sqlite_shop.sql'",
            timed=f".read '{WORKLOADS}/sqlite_forum.sql'",
        ),
        Program(
            name="lua",
            package="lua5.4",
            prepare="rm src/luac.c",
            sources=("src/*.c",),
            flags=("-DLUA_USE_POSIX", "-Dluai_makeseed(L)=1"),
            libraries=("-lm",),
            options=(WORKLOADS / "lua_jobs.lua",),
            has_computed_goto=True,
        ),
        Program(
            name="leveldb",
            package="leveldb",
            prepare="rm */*_test.cc */*/*_test.cc db/leveldbutil.cc util/testutil.cc "
            "util/env_windows.cc",
            sources=("db/*.cc", "table/*.cc", "util/*.cc", "helpers/memenv/*.cc"),
            driver="leveldb_jobs.cc",
            flags=("-I.", "-Iinclude", "-DLEVELDB_PLATFORM_POSIX", "-DNDEBUG", "-fno-exceptions",
                   "-fno-rtti"),
            libraries=("-pthread",),
        ),
        Program(
            name="jq",
            package="jq",
            prepare="rm src/inject_errors.c; echo '#define JQ_VERSION \"1.6\"' >src/version.h; "
            r"""sed 's/[\"]/\\&/g; s/.*/"&\\n"/' src/builtin.jq >src/builtin.inc""",
            sources=("src/*.c",),
            flags=("-I.", "-D_GNU_SOURCE", "-DIEEE_8087", "-DHAVE_MEMMEM", "-DHAVE_ALLOCA_H",
                   "-DHAVE_ISATTY"),
            libraries=("-lm",),
            options=("-c", "-f", WORKLOADS / "jq_jobs.jq"),
            write_inputs=json_documents.write,
        ),
        Program(
            name="libxml2",
            package="libxml2",
            prepare="./configure CC=clang-19 --with-minimum --with-tree --with-output --with-valid "
            "--with-xpath --with-regexps --without-python --without-zlib --without-lzma; "
            "rm test*.c run*.c trio*.c xmllint.c xmlcatalog.c",
            sources=("*.c",),
            driver="libxml2_jobs.c",
            flags=("-I.", "-Iinclude"),
            libraries=("-lm",),
            write_inputs=xml_documents.write,
        ),
        Program(
            name="tinyxml2",
            package="tinyxml2",
            sources=("tinyxml2.cpp",),
            driver="tinyxml2_jobs.cc",
            flags=("-I.", "-DNDEBUG"),
            write_inputs=xml_documents.write,
        ),
        Program(
            name="box2d",
            package="box2d",
            sources=("src/*/*.cpp",),
            driver="box2d_jobs.cc",
            flags=("-Iinclude", "-Isrc", "-DNDEBUG"),
        ),
        Program(
            name="clucene",
            package="clucene-core",
            prepare="cmake -B obj -DCMAKE_CXX_FLAGS=-std=c++11 .",
            sources=("src/core/CLucene/CLMonolithic.cpp",),
            driver="clucene_jobs.cc",
            flags=("-std=c++11", "-Wno-narrowing", "-Isrc/core", "-Isrc/shared", "-Iobj/src/shared",
                   "-DNDEBUG", "-D_UCS2", "-D_UNICODE",
                   "-pthread", "-includetime.h"),
            libraries=("-lz", "-pthread"),
        ),
        Program(
            name="gcc",
            package="gcc-12",
            prepare=str(WORKLOADS / "gcc_prepare.sh"),
            sources=("@cc1.list",),
            driver="gcc_jobs.cc",
            flags=("-DIN_GCC", "-DCROSS_DIRECTORY_STRUCTURE", "-DHAVE_CONFIG_H",
                   "-fno-strict-aliasing", "-fno-exceptions", "-fno-rtti", "-Wno-narrowing",
                   "-Iobj/gcc", "-Igcc", "-Iinclude", "-Ilibcpp/include", "-Ilibdecnumber",
                   "-Ilibdecnumber/dpd", "-Iobj/libdecnumber", "-Ilibbacktrace"),
            libraries=("obj/gcc/libfixed.a", "obj/libcpp/libcpp.a",
                       "obj/libbacktrace/.libs/libbacktrace.a", "obj/libiberty/libiberty.a",
                       "obj/libdecnumber/libdecnumber.a", "-lmpc", "-lmpfr", "-lgmp", "-lz",
                       "-no-pie"),
            write_inputs=c_files.write,
            idle_sources=(
                "dwarf2out.cc", "*ctf*", "btf*", "dbx*", "*omp-*", "c-omp.cc", "*san.cc", "san*",
                "graphite*", "sel-sched*", "modulo-sched.cc", "lto-*", "*streamer*", "reload*",
                "trans-mem.cc", "*test*", "print-*", "*-pretty-print.cc", "read-*", "godump.cc",
                "c-ada-spec.cc", "gimple-parser.cc", "gimple-loop-*", "tree-parloops.cc",
                "early-remat.cc", "auto-profile.cc", "var-tracking.cc", "tree-nested.cc",
                "ipa-devirt.cc", "tree-vect-slp-patterns.cc", "tree-vect-loop-manip.cc"),
            is_large=True,
        ),
    )
}

# For the benchmarks that measure the sampler, which learn little from more programs.
FEW_PROGRAMS = {name: PROGRAMS[name] for name in ("sqlite", "lua", "leveldb")}
