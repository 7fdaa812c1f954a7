"""A daemon with default settings that samples a cgroup of its own, and what it uses."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bench.lib.harness import SPROFD, Command, Failure, Word, fresh_folder, run


def join(cgroup: Path, pid: int) -> None:
    (cgroup / "cgroup.procs").write_text(str(pid))


def fields(text: str) -> dict[str, int]:
    """The lines of the form `name: number` or `name number`."""
    return {name: int(value) for name, value in re.findall(r"^(\w+):?\s+(\d+)\b", text, re.M)}


def cpu_seconds(cgroup: Path) -> float:
    return fields((cgroup / "cpu.stat").read_text())["usage_usec"] / 1e6


def bpf_map(verb: str, number: str) -> Any:
    return json.loads(run("/usr/sbin/bpftool", "--json", "map", verb, "id", number).stdout)


@dataclass(frozen=True)
class Daemon:
    sprofd: Path
    folder: Path
    own: Path  # The cgroups of its processes,
    sampled: Path  # of those that it samples,
    spared: Path  # and of those that it does not.

    def client(self, *arguments: Word) -> list[Word]:
        return ["env", f"SPROFD_SOCKET={self.folder}/socket", self.sprofd, *arguments]

    @cached_property
    def counters_map(self) -> str:
        for pid in (self.own / "cgroup.procs").read_text().split():
            for info in Path(f"/proc/{pid}/fdinfo").iterdir():
                with suppress(FileNotFoundError):
                    number = str(fields(info.read_text()).get("map_id", ""))
                    if number and bpf_map("show", number)["name"] == "cpus":
                        return number
        raise Failure("the daemon has no BPF maps")

    def kernel_counters(self) -> dict[str, int]:
        """What its BPF programs have counted, summed over the CPUs."""
        cpus = [entry["formatted"]["value"] for entry in bpf_map("dump", self.counters_map)]
        return {name: sum(cpu[name] for cpu in cpus) for name in ("ticks", "locked_ticks", "tick_ns")}

    def status(self) -> dict[str, float]:
        figures = json.loads(run(*self.client("status", "--json")).stdout)
        return {name: value for name, value in figures.items() if isinstance(value, int | float)}

    def memory_bytes(self) -> int:
        """Its processes' own pages, each file's pages once, its BPF objects and files in memory."""
        parts: dict[str, int] = {}
        for pid in (self.own / "cgroup.procs").read_text().split():
            try:
                for name, size in [*mapped_parts(pid), *held_parts(pid)]:
                    parts[name] = max(parts.get(name, 0), size)
            except (FileNotFoundError, ProcessLookupError):
                continue
        return sum(parts.values())


def mapped_parts(pid: str) -> Iterator[tuple[str, int]]:
    """A library counts in full, though other programs share it."""
    for block in re.split(r"\n(?=[0-9a-f]+-)", Path(f"/proc/{pid}/smaps").read_text()):
        header, sizes = block.split("\n")[0], fields(block)
        if block and "bpf-map" not in header:
            yield header, 1024 * (sizes["Rss"] - sizes["Anonymous"])
    yield pid, 1024 * fields(Path(f"/proc/{pid}/smaps_rollup").read_text()).get("Pss_Anon", 0)


def held_parts(pid: str) -> Iterator[tuple[str, int]]:
    for link in Path(f"/proc/{pid}/fd").iterdir():
        target = os.readlink(link)
        if target.startswith("/memfd:"):
            yield f"memfd {link.stat().st_ino}", link.stat().st_size
        elif target.startswith("anon_inode:bpf-"):
            info = fields(Path(f"/proc/{pid}/fdinfo/{link.name}").read_text())
            yield f"{target} {info.get('map_id') or info['prog_id']}", info["memlock"]


def hierarchy() -> Path:
    for line in Path("/proc/self/mounts").read_text().splitlines():
        if line.split()[2] == "cgroup2":
            return Path(line.split()[1])
    raise Failure("no cgroup v2 hierarchy is mounted")


@contextmanager
def scratch_cgroup(name: str) -> Iterator[Path]:
    """In the end, kills what is in it."""
    cgroup = hierarchy() / f"sprofd-bench-{os.getpid()}-{name}"
    cgroup.mkdir()
    try:
        yield cgroup
    finally:
        (cgroup / "cgroup.kill").write_text("1")
        while fields((cgroup / "cgroup.events").read_text())["populated"]:
            time.sleep(0.05)
        cgroup.rmdir()


@contextmanager
def running_daemon(sprofd: Path = SPROFD, settings: str = "", state: Path | None = None,
                   wrapper: Command = ()) -> Iterator[Daemon]:
    folder = fresh_folder(f"daemon-{os.getpid()}")
    (folder / "sprofd.conf").write_text(settings)
    with scratch_cgroup("own") as own, scratch_cgroup("sampled") as sampled:
        process = subprocess.Popen(
            [*wrapper, sprofd, "run", "--config", folder / "sprofd.conf", "--state-dir", state or folder / "state",
             "--socket", folder / "socket", "--cgroup", sampled],
            preexec_fn=lambda: join(own, 0),
        )
        with scratch_cgroup("spared") as spared:
            daemon = Daemon(sprofd, folder, own, sampled, spared)
            while not (folder / "socket").exists() or not daemon.status()["sampling"]:
                if process.poll() is not None:
                    raise Failure("the daemon did not start")
                time.sleep(0.1)
            yield daemon
        process.terminate()
        process.wait()
    shutil.rmtree(folder)
