"""The programs that the benchmarks build from source. To add one, add a row and a workload."""

from dataclasses import dataclass
from pathlib import Path

from bench import debian
from bench.harness import WORKLOADS, Word


@dataclass(frozen=True)
class Program:
    """After its `options`, a program takes any number of jobs and does them in turn.

    A job takes about 0.2 s and always prints the same. `training` and `timed` are different jobs.
    """

    name: str
    package: str
    sources: tuple[str, ...]  # Patterns within the package's tree.
    prepare: str = "true"  # A shell command that readies the tree.
    driver: str | None = None  # Our own main program, in workloads/.
    flags: tuple[str, ...] = ()  # Relative paths start at the tree.
    libraries: tuple[str, ...] = ()
    options: tuple[Word, ...] = ()
    training: str = "training"
    timed: str = "timed"

    def tree(self) -> Path:
        return debian.source_tree(self.package, self.prepare)

    def source_files(self) -> list[Path]:
        files = [file for pattern in self.sources for file in sorted(self.tree().glob(pattern))]
        return files + ([WORKLOADS / self.driver] if self.driver else [])

    def command(self, binary: Path, job: str, times: int = 1) -> list[Word]:
        return [binary, *self.options, *[job] * times]

    def workload_files(self) -> list[Path]:
        """The files on which the jobs' behaviour depends."""
        return sorted(WORKLOADS.glob(f"{self.name}*"))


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
    )
}
