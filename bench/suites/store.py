"""The store of a host with 64 busy CPUs after two weeks: what it costs, and how soon it answers.

The simulator draws the counts at random from real ones, and puts them through the real store. A real
daemon then opens that store, and samples clang at the rate of all 64 CPUs together.
"""

import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.lib.building import CLANG
from bench.lib.harness import SIMULATOR, SPROFD, Failure, Word, fresh_folder, progress, run, start
from bench.lib.running_daemon import Daemon, join, running_daemon
from bench.lib.tables import print_table
from bench.lib.timing import measure, spread
from bench.subjects.real_counts import CLANG_OPTIONS, clang_counts, small_counts, sources

SIMULATED_CPUS, BUDGET_PERCENT = 64, 0.5
CPUS = os.cpu_count() or 1
DUMPS, LEAST_SECONDS, MOST_SECONDS = 9, 20, 600
MIB = 1 << 20


def simulate(state: Path, pid: int) -> dict[str, Any]:
    counts = [clang_counts(), *small_counts()]
    progress("simulating 14 days")
    history: dict[str, Any] = json.loads(run(SIMULATOR, "history", state, str(pid), *counts).stdout)
    return history


@dataclass
class Watch:
    status_ms: list[float] = field(default_factory=list)
    control_ms: list[float] = field(default_factory=list)  # Of a command that asks no daemon.
    memory_bytes: int = 0

    def look(self, daemon: Daemon) -> None:
        self.status_ms.append(1000 * measure([SPROFD, "status"]).wall_seconds)
        self.control_ms.append(1000 * measure([SPROFD, "--version"]).wall_seconds)
        self.memory_bytes = max(self.memory_bytes, daemon.memory_bytes())
        time.sleep(0.05)


def start_load(daemon: Daemon) -> None:
    """It yields to the measurements, which would have CPUs of their own on a larger host."""
    loop: list[Word] = ["nice", "-n", "19", "sh", "-c", 'while "$@"; do :; done', "sh"]
    for source in sorted(sources(), key=lambda file: file.stat().st_size)[-CPUS:]:
        subprocess.Popen([*loop, CLANG, "-O2", *CLANG_OPTIONS, source], preexec_fn=lambda: join(daemon.sampled, 0))


def watch_summary_being_made(daemon: Daemon, state: Path, name: str) -> tuple[Watch, float]:
    """That is the most work that a store ever has: it adds up the whole history."""
    watch, began = Watch(), time.monotonic()
    last_flush = int(name.split(".")[0].split("-")[1])
    while not any(int(file.stem.split("-")[1]) >= last_flush for file in state.glob("*.summary")):
        watch.look(daemon)
        if time.monotonic() > began + MOST_SECONDS:
            raise Failure("the daemon made no summary")
    seconds = time.monotonic() - began
    while time.monotonic() < began + seconds + LEAST_SECONDS:
        watch.look(daemon)
    return watch, seconds


def time_dumps(pid: int) -> list[list[str]]:
    row = json.loads(run(SPROFD, "list", "--json", "--service", "service0").stdout)[0]
    small = json.loads(run(SPROFD, "list", "--json", "--service", "service4").stdout)[0]
    rows = []
    for name, arguments in (("--binary of libLLVM", [row["build_id"]]), ("--pid of it", [row["build_id"], str(pid)]),
                            ("--binary of perl", [small["build_id"]])):
        replies = [run(SIMULATOR, "fetch", *arguments).stdout.split() for _ in range(DUMPS)]
        rows.append([f"Getting the counts for {name}: {int(replies[-1][2]) / 1e6:.2f} million entries, ms",
                     f"{spread(1000 * float(reply[0]) for reply in replies):.0f}", "300"])
        rows.append(["The client's CPU time in that, ms", f"{spread(1000 * float(reply[1]) for reply in replies):.0f}", ""])
    dump: list[Word] = [SPROFD, "dump", "--binary", row["path"], "--format", "counts", "-o", "/dev/null"]
    rows.append(["All of dump --binary --format counts, ms",
                 f"{spread(1000 * measure(dump).wall_seconds for _ in range(3)):.0f}", ""])
    rows.append(["list, ms", f"{spread(1000 * measure([SPROFD, 'list']).wall_seconds for _ in range(3)):.0f}", ""])
    return rows


def time_recent_dumps(state: Path, days: float) -> list[list[str]]:
    """The simulated time since boot runs into the future, so this daemon's is put forward to match."""
    rows = []
    with running_daemon(state=state, wrapper=["unshare", "--time", f"--boottime={days * 86400:.0f}"]) as daemon:
        for since in "1d", "7d", "13d":
            row = json.loads(run(*daemon.client("list", "--json", "--since", since)).stdout)[0]
            dump = daemon.client("dump", "--binary", row["path"], "--since", since, "--format", "counts", "-o", "/dev/null")
            runs = [measure(dump) for _ in range(3)]
            rows.append([f"All of dump with --since {since}: {row['cpu_seconds'] / 86400:.0f} CPU days, "
                         f"{runs[0].peak_bytes / MIB:.0f} MiB, ms",
                         f"{spread(1000 * usage.wall_seconds for usage in runs):.0f}", ""])
    return rows


def main() -> None:
    state = fresh_folder("store") / "state"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as service:
        history = simulate(state, service.pid)
        summary = next(state.glob("*.summary"), None)
        if not summary:
            raise Failure("the store has no room for a summary")
        summary.unlink()
        progress("watching a daemon")
        settings = f"[budget]\ncpu = {max(BUDGET_PERCENT * SIMULATED_CPUS / CPUS, BUDGET_PERCENT)}%\n"
        with running_daemon(settings=settings, state=state) as daemon:
            os.environ["SPROFD_SOCKET"] = str(daemon.folder / "socket")
            start_load(daemon)
            watch, summary_seconds = watch_summary_being_made(daemon, state, summary.name)
            rate = daemon.status()["traces"] / (summary_seconds + LEAST_SECONDS)
            dumps = time_dumps(service.pid)
    dumps += time_recent_dumps(state, history["days"])
    shutil.rmtree(state)
    work = history["batches"], history["hours"]
    cpu_percent = 100 * sum(part["cpu_seconds"] for part in work) / 86400 / SIMULATED_CPUS
    print_table(
        f"14 days of {SIMULATED_CPUS} busy CPUs. The daemon took {rate:.0f} traces a second, "
        f"and made its summary in {summary_seconds:.0f} s.",
        ["Figure", "Measured", "Target"],
        [["status, ms", f"{spread(watch.status_ms):.0f}", ""],
         [f"status, the slowest of {len(watch.status_ms)}, ms", f"{max(watch.status_ms):.0f}", "50"],
         ["sprofd --version beside it, the slowest, ms", f"{max(watch.control_ms):.0f}", ""],
         *dumps,
         ["Most memory, MiB", f"{watch.memory_bytes / MIB:.0f}", "64"],
         ["Most disk, MiB", f"{history['peak_bytes'] / MIB:.0f}", "1024"],
         ["Days kept", f"{history['days']:.1f}", "14"],
         ["CPU time of flushes and compaction, % of all CPUs", f"{cpu_percent:.3f}", str(BUDGET_PERCENT)],
         ["Written to disk in a day, GB", f"{sum(part['written_bytes'] for part in work) / 1e9:.0f}", ""]],
    )


if __name__ == "__main__":
    start(main)
