"""Large programs, each built by its own build system and run as its users run it."""

import contextlib
import os
import shutil
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench.lib import debian
from bench.lib.harness import WORK, WORKLOADS, Command, Failure, Word, cached, run
from bench.subjects.inputs import redis_requests, sql_transactions
from bench.subjects.programs import Program

SECONDS_TO_START = 30

Running = Callable[[Path, str, int], contextlib.AbstractContextManager[Command]]


@dataclass(frozen=True, kw_only=True)
class Project(Program):
    """A job takes about half a second."""

    make: str  # A shell command that builds with $CC, $CXX, $CFLAGS, $CXXFLAGS and $LDFLAGS.
    executable: str  # Within the tree.
    start: Running
    inputs: tuple[Path, ...] = ()
    is_large: bool = True

    def running(
        self, binary: Path, job: str, times: int = 1
    ) -> contextlib.AbstractContextManager[Command]:
        return self.start(binary, job, times)

    def workload_files(self) -> list[Path]:
        return list(self.inputs)


def not_as_root(*command: Word) -> list[Word]:
    """For PostgreSQL, which refuses root. The files stay the caller's."""
    return ["unshare", "--map-user=nobody", *command] if os.geteuid() == 0 else [*command]


def postgres_files() -> Path:
    return debian.unpacked("postgresql-15", "postgresql-client-15") / "usr"


def single_backend(binary: Path, data: Path, script: Path) -> list[Word]:
    return not_as_root("sh", "-c", 'exec "$@" <"$0"', script, binary, "--single", "-D", data, "-F",
                       "--jit=off", "--exit_on_error=on", "--log_checkpoints=off",
                       "--synchronous_commit=off", "postgres")


def fill_database(folder: Path) -> None:
    tools = postgres_files() / "lib/postgresql/15/bin"
    run(*not_as_root(tools / "initdb", "--no-sync", "--no-locale", "-U", "postgres",
                     folder / "data"))
    (folder / "schema.sql").write_text(sql_transactions.SCHEMA)
    run(*single_backend(tools / "postgres", folder / "data", folder / "schema.sql"))


@contextlib.contextmanager
def postgres(binary: Path, job: str, times: int) -> Iterator[Command]:
    filled = cached("inputs/postgres", [sql_transactions.SCHEMA], fill_database)
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        data, script = Path(name) / "data", Path(name) / "job.sql"
        shutil.copytree(filled / "data", data)
        script.write_text("\n".join(sql_transactions.statements(job, times)) + "\n")
        # It looks for its time zones beside the path under which it was started.
        home = Path(name) / "bin" / "postgres"
        home.parent.mkdir()
        os.link(binary, home)
        (Path(name) / "share").symlink_to(postgres_files() / "share/postgresql/15")
        yield single_backend(home, data, script)


def load_redis(address: Path, batches: list[bytes]) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        deadline = time.monotonic() + SECONDS_TO_START
        while connection.connect_ex(str(address)):
            if time.monotonic() > deadline:
                raise Failure("redis-server did not start")
            time.sleep(0.01)
        try:
            for batch in batches:
                connection.sendall(batch)
                reply = b"\n"
                while not reply.endswith(redis_requests.END_OF_BATCH):
                    reply += connection.recv(1 << 16) or b"\n-ERR it hung up"
                    if b"\n-" in reply:
                        raise Failure(f"redis-server failed: {reply[-200:]!r}")
        finally:
            connection.sendall(b"SHUTDOWN NOSAVE\r\n")


def redis_batches(job: str) -> list[bytes]:
    """Reading them takes far less time than making them."""

    def fill(folder: Path) -> None:
        (folder / "batches").write_bytes(b"\0".join(redis_requests.batches(job)))

    folder = cached(f"inputs/redis-{job}", [Path(redis_requests.__file__)], fill)
    return (folder / "batches").read_bytes().split(b"\0")


@contextlib.contextmanager
def redis(binary: Path, job: str, times: int) -> Iterator[Command]:
    """The client is a thread of ours, so that only the server is timed and sampled."""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as pool:
        address = Path(folder) / "socket"
        client = pool.submit(load_redis, address, redis_batches(job) * times)
        yield [binary, "--port", "0", "--unixsocket", address, "--dir", folder, "--save", "",
               "--logfile", "/dev/null", "--set-proc-title", "no"]
        client.result()


@contextlib.contextmanager
def cpython(binary: Path, job: str, times: int) -> Iterator[Command]:
    tree = PROJECTS["cpython"].tree()
    yield ["env", f"PYTHONHOME={tree}", f"PYTHONPATH={tree}/Lib", "PYTHONHASHSEED=0", binary, "-S",
           WORKLOADS / "cpython_jobs.py", *[job] * times]


@contextlib.contextmanager
def cppcheck(binary: Path, job: str, times: int) -> Iterator[Command]:
    """It checks files of its own. It would skip a file that is named twice, but not its copies."""
    tree = PROJECTS["cppcheck"].tree()
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        folder = Path(name)
        copies = [shutil.copy(tree / source, folder / f"{number}-{Path(source).name}").name
                  for number in range(times) for source in job.split()]
        yield ["env", "-C", folder, binary, "--quiet", "--enable=warning,style", *copies]


PROJECTS: dict[str, Project] = {
    project.name: project
    for project in (
        Project(
            name="redis",
            package="redis",
            make="make -C src redis-server MALLOC=libc OPTIMIZATION= DEBUG= USE_SYSTEMD=no",
            executable="src/redis-server",
            start=redis,
            inputs=(Path(redis_requests.__file__),),
        ),
        Project(
            name="cpython",
            package="python3.11",
            prepare="./configure CC=clang-19 AR=llvm-ar-19 OPT='-DNDEBUG -fwrapv' "
            "--with-build-python=/usr/bin/python3.11; python3.11 -m compileall -lq Lib Lib/re "
            "Lib/collections Lib/encodings Lib/urllib",
            make='make python EXTRA_CFLAGS="$CFLAGS" CFLAGS= LDFLAGS="$LDFLAGS"',
            executable="python",
            start=cpython,
            inputs=(WORKLOADS / "cpython_jobs.py",),
        ),
        Project(
            name="postgres",
            package="postgresql-15",
            prepare="./configure CC=clang-19 AR=llvm-ar-19 CFLAGS=-O2 --without-readline "
            "--without-zlib --with-system-tzdata=/usr/share/zoneinfo; "
            "make -C src/backend generated-headers",
            # In parallel, make would look for src/common's library before it has built it.
            make='for goal in submake-libpgport all; do '
            'make -C src/backend $goal COPT="$CFLAGS"; done',
            executable="src/backend/postgres",
            start=postgres,
            inputs=(Path(sql_transactions.__file__),),
        ),
        Project(
            name="cppcheck",
            package="cppcheck",
            make='make cppcheck CXXFLAGS="$CXXFLAGS -DNDEBUG" FILESDIR="$TREE"',
            executable="cppcheck",
            start=cppcheck,
            training="lib/token.cpp lib/errorlogger.cpp lib/checkstring.cpp lib/checktype.cpp",
            timed="lib/mathlib.cpp lib/suppressions.cpp",
        ),
    )
}
