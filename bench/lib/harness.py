"""What every benchmark needs: its folders, running commands, a cache, and a way to fail."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "bench" / "workloads"
WORK = ROOT / "build" / "bench"
SPROFD = Path(os.environ.get("SPROFD", ROOT / "build" / "sprofd"))
SIMULATOR = SPROFD.parent / "simulator"

Word = str | Path
Command = Sequence[Word]
T = TypeVar("T")
R = TypeVar("R")


class Failure(Exception):
    """Ends a benchmark with a message instead of a traceback."""


def progress(text: str) -> None:
    print(f"... {text}", file=sys.stderr, flush=True)


def command_failure(command: Command, status: int, errors: str) -> Failure:
    return Failure(f"{shlex.join(map(str, command))[:600]}: exit status {status}\n{errors[-3000:]}")


def run(*command: Word, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    """Runs a command that must succeed, and captures what it prints."""
    result = subprocess.run(
        command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if result.returncode != 0:
        raise command_failure(command, result.returncode, result.stderr)
    return result


def as_root(*command: Word) -> list[Word]:
    return [*command] if os.geteuid() == 0 else ["sudo", *command]


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))


def fresh_folder(name: str) -> Path:
    """An empty folder within the work folder."""
    folder = WORK / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def digest_of(inputs: Iterable[Word]) -> str:
    """An input that is a Path stands for that file's content."""
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(item.read_bytes() if isinstance(item, Path) else item.encode())
        digest.update(b"\0")
    return digest.hexdigest()


def cached(name: str, inputs: Iterable[Word], fill: Callable[[Path], object]) -> Path:
    """The folder `name`, which `fill` makes again only when the digest of `inputs` changes.

    Whoever asks for a folder that another thread or process is filling waits for it.
    """
    digest, stamp = digest_of(inputs), WORK / name / ".inputs"
    stamp.parent.parent.mkdir(parents=True, exist_ok=True)
    with open(WORK / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != digest:
            fill(fresh_folder(name))
            stamp.write_text(digest)
    return stamp.parent


def selected_names(*choices: str, variable: str = "ONLY") -> list[str]:
    """The choices that the environment variable names, or all of them."""
    only = os.environ.get(variable, "").replace(",", " ").split()
    names = [name for name in choices if not only or name in only]
    if not names:
        raise Failure(f"{variable} names none of: {', '.join(choices)}")
    return names


def selected(table: Mapping[str, T], variable: str = "ONLY") -> dict[str, T]:
    return {name: table[name] for name in selected_names(*table, variable=variable)}


def start(main: Callable[[], None]) -> None:
    """Runs a benchmark's main function."""
    try:
        main()
    except Failure as failure:
        sys.exit(f"bench: {failure}")
    except FileNotFoundError as error:
        sys.exit(f"bench: {error}; `./setup build test bench` installs what benchmarks need")
    except KeyboardInterrupt:
        sys.exit(130)
