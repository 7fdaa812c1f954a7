"""What the daemon follows, and the ways to ask for it."""

import json
import os
import random
import re
import shutil
import signal
import struct
import subprocess
import sys
import time

import pytest
from daemons import daemon, shared_daemon  # noqa: F401 (fixtures)
from daemons import ALICE, hanging_file, needs_cgroups, needs_fuse, program, wait_until
from support import run

pytestmark = needs_cgroups


def calls_to(name, profile):
    """How often the profile says that main calls the function."""
    return sum(map(int, re.findall(rf"^ [\d.]+: \d+ .*\b{name}:(\d+)", profile, re.MULTILINE)))


def dump(daemon, *arguments, **options):
    return daemon.sprofd("dump", "--raw", *arguments, **options).stdout


def test_dump_pid_gives_that_process_alone(daemon):
    busy = daemon.spawn(program("twin"))
    idle = daemon.spawn(program("twin"))
    daemon.await_samples("twin")
    wait_until(lambda: daemon.sprofd("dump", "--pid", idle.pid, status=None).returncode == 0)
    idle.send_signal(signal.SIGSTOP)
    daemon.await_samples("twin")
    before = calls_to("twin", dump(daemon, "--pid", idle.pid))
    daemon.await_samples("twin")
    busy.send_signal(signal.SIGSTOP)
    os.waitpid(busy.pid, os.WUNTRACED)
    assert calls_to("twin", dump(daemon, "--pid", idle.pid)) == before
    of_busy = calls_to("twin", dump(daemon, "--pid", busy.pid))
    assert of_busy > 0
    assert of_busy + before == pytest.approx(
        calls_to("twin", dump(daemon, "--binary", program("twin"))), rel=0.5
    )


def test_history_is_found_by_binary_and_service_after_the_process_has_ended(daemon):
    daemon.spawn(program("shop"), unit="web.service")
    daemon.await_samples("shop")
    daemon.end_children()
    by_binary = dump(daemon, "--binary", program("shop"), "--since", "1h")
    assert calls_to("shop", by_binary) > 0
    assert dump(daemon, "--service", "web") == by_binary
    assert dump(daemon, "--service", "web.service") == by_binary
    assert daemon.builds()["shop"]["services"] == ["web"]
    assert "shop" in daemon.builds("--service", "web")
    time.sleep(0.2)
    for missing in (["--service", "mail"], ["--service", "web", "--since", "100ms"]):
        assert "has no counts of" in daemon.sprofd("dump", *missing, status=1).stderr


def test_processes_that_live_20_ms_are_followed(daemon):
    daemon.spawn("sh", "-c", f"while :; do {program('brief')} 20; done", unit="build.service")
    daemon.await_samples("brief")
    assert calls_to("brief", dump(daemon, "--binary", program("brief"))) > 0
    assert daemon.builds()["brief"]["services"] == ["build"]


def test_a_container_is_followed_and_named_after_its_executable(daemon):
    inside = daemon.folder / "inside"
    inside.mkdir()
    script = f"mount -t tmpfs none {inside}; cp {program('boxed')} {inside}; exec {inside}/boxed"
    namespaces = ["--user", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child"]
    box = daemon.spawn("unshare", *namespaces, "sh", "-ec", script, uid=ALICE, unit="docker-1.scope")
    daemon.await_samples("boxed")
    assert daemon.builds(uid=ALICE)["boxed"]["services"] == ["boxed"]

    # A client inside names the process by the pid that it has there.
    pid = open(f"/proc/{box.pid}/task/{box.pid}/children").read().strip()
    command, options = daemon.client("dump", "--raw", "--pid", 1)
    mounted = ["unshare", "--mount", "--mount-proc", *command]
    assert calls_to("boxed", run("nsenter", "-t", pid, "--pid", *mounted, **options).stdout) > 0


def test_a_binary_that_is_replaced_while_it_runs_keeps_its_own_counts(daemon):
    path = daemon.folder / "app"
    shutil.copy(program("old_release"), path)
    old = daemon.spawn(path)
    path.unlink()
    shutil.copy(program("new_release"), path)
    new = daemon.spawn(path)
    for process, name in ((old, "old_release"), (new, "new_release")):
        wait_until(lambda: calls_to(name, dump(daemon, "--pid", process.pid, status=None)))
    assert "new_release" not in dump(daemon, "--binary", program("old_release"))
    assert calls_to("new_release", dump(daemon, "--service", "app")) > 0


def test_a_file_with_no_build_id_is_followed(daemon):
    nameless = program("nameless", "-Wl,--build-id=none")
    daemon.spawn(nameless)
    daemon.await_samples("nameless")
    assert calls_to("nameless", dump(daemon, "--binary", nameless)) > 0


def test_code_moved_onto_a_huge_page_is_followed(daemon):
    flags = ["-no-pie", "-Wl,-z,max-page-size=0x200000", "-Wl,-z,separate-code"]
    process = daemon.spawn(program("moved", *flags), 0, "huge")
    maps = f"/proc/{process.pid}/maps"
    wait_until(lambda: not re.search(r"r-xp.*/moved", open(maps).read()))
    daemon.await_samples("moved")
    assert calls_to("moved", dump(daemon, "--pid", process.pid)) > 0


def test_a_stripped_binary_is_profiled_with_its_debug_file(daemon):
    stripped = daemon.folder / "lean"
    run("strip", program("lean"), "-o", stripped)
    daemon.spawn(stripped)
    daemon.await_samples("lean")
    assert "--format counts" in daemon.sprofd("dump", "--service", "lean", status=1).stderr
    assert calls_to("lean", dump(daemon, "--service", "lean", "--debug-file", program("lean"))) > 0
    daemon.sprofd("dump", "--service", "lean", "--format", "counts", "--all", "counts")
    assert any(file.name.startswith("lean") for file in (daemon.folder / "counts").iterdir())


def test_a_process_outside_the_cgroup_is_not_sampled(daemon):
    with subprocess.Popen([program("outside")]) as outside:
        try:
            daemon.spawn(program("inside"))
            daemon.await_samples("inside")
            refusal = daemon.sprofd("dump", "--pid", outside.pid, status=1).stderr
        finally:
            outside.kill()
    assert "outside" not in daemon.builds()
    assert "--duration" in refusal


def test_counts_stand_for_the_cpu_time_that_was_used(daemon):
    daemon.spawn(program("weighed"))
    daemon.await_samples("weighed")  # once the file is known, no tick is lost
    daemon.end_children()
    before = daemon.builds()["weighed"]["cpu_seconds"]
    daemon.spawn(program("weighed"), 1500).wait()
    assert daemon.builds()["weighed"]["cpu_seconds"] - before == pytest.approx(1.5, rel=0.3)


def test_list_sorts_by_cpu_time_and_keeps_names_as_text(daemon):
    path = os.fsencode(daemon.folder) + b"/odd\x1b[2J\n\xff"
    shutil.copy(program("odd"), path)
    daemon.spawn(path)
    name = "odd\\x1b[2J\\x0a\\xff"
    daemon.await_samples(name)
    assert daemon.builds()[name]["services"] == [name]
    assert calls_to("odd", dump(daemon, "--service", name, errors="replace")) > 0
    table = daemon.sprofd("list").stdout
    assert name in table and "\x1b" not in table and "ENOUGH" in table
    times = [row["cpu_seconds"] for row in json.loads(daemon.sprofd("list", "--json").stdout)]
    assert times == sorted(times, reverse=True)


def test_list_tells_a_well_covered_build_from_one_with_few_samples(daemon):
    daemon.spawn(program("tight_loop"))
    wait_until(lambda: daemon.builds().get("tight_loop", {}).get("enough"))
    daemon.end_children()
    assert ": enough\n" in daemon.sprofd("dump", "--binary", program("tight_loop")).stderr
    daemon.spawn(sys.executable, "-c", "import argparse, decimal, json, unittest").wait()
    assert daemon.builds()[os.path.basename(os.path.realpath(sys.executable))]["enough"] is False


def test_status_shows_the_same_figures_in_every_form(daemon):
    daemon.spawn(program("watched"))
    wait_until(lambda: daemon.status()["traces"] and daemon.status()["cost_ratio"])
    status = daemon.status()
    assert status["rate_hertz"] > 0 and status["budget_ratio"] == 0.1
    text = daemon.sprofd("status").stdout
    assert f"source {status['source']}" in text
    daemon.sprofd("status", "--prometheus", "-o", "sprofd.prom")
    metrics = (daemon.folder / "sprofd.prom").read_text()
    for reason in status["drops"]:
        assert f"  {reason} " in text and f'sprofd_drops_total{{reason="{reason}"}} ' in metrics
    for line in metrics.splitlines():
        sample = re.fullmatch(r"(sprofd_\w+)(\{.*\})? [\d.e+-]+", line)
        assert f"# TYPE {sample[1]} " in metrics if sample else re.match("# (HELP|TYPE) ", line)


def test_hostile_elf_files_do_not_disturb_the_daemon(daemon):
    """The kernel runs these: only what it does not need is changed."""
    original, seeded = program("mangled").read_bytes(), random.Random(1)
    headers = [64 + 56 * i for i in range(int.from_bytes(original[56:58], "little"))]
    unneeded = [at for at in headers if original[at] == 4 or original[at + 3] == 0x64]
    spans = [(40, 48), (58, 64)] + [(at + 8, at + 48) for at in unneeded if original[at] != 0x52]
    unwind = next(at for at in headers if original[at : at + 4] == b"P\xe5td")
    unwind_start = int.from_bytes(original[unwind + 8 : unwind + 16], "little")
    spans += [(unwind_start, unwind_start + 48)] * 3
    for number in range(40):
        changed = bytearray(original)
        for start, end in seeded.sample(spans, 2):
            changed[seeded.randrange(start, end)] = seeded.choice([0x7F, 0xFF, 0x80, 1])
        path = daemon.folder / f"mangled{number}"
        path.write_bytes(changed)
        path.chmod(0o755)
        daemon.spawn(path, 40).wait()
    daemon.spawn(program("survivor"))
    daemon.await_samples("survivor")
    assert any(name.startswith("mangled") for name in daemon.builds())
    assert daemon.status()["worker_restarts"] == 0


def test_a_sparse_file_with_no_build_id_and_endless_code_is_refused_at_once(daemon):
    content = bytearray(program("endless", "-no-pie", "-Wl,--build-id=none").read_bytes())
    stack_header, size = content.index(struct.pack("<II", 0x6474E551, 6)), 1 << 38
    struct.pack_into("<II6Q", content, stack_header, 1, 5, 4096, 1 << 32, 0, size, size, 4096)
    path = daemon.folder / "endless"
    path.write_bytes(content)
    path.chmod(0o755)
    os.truncate(path, 4096 + size)
    assert daemon.spawn(path, 200).wait() == 0
    daemon.spawn(program("survivor"))
    daemon.await_samples("survivor")
    assert "endless" not in daemon.builds() and "gave up" not in daemon.log.read_text()


@needs_fuse
@pytest.mark.parametrize("operation", ["open", "read"])
def test_a_hung_file_system_blocks_neither_sampling_nor_clients(daemon, operation):
    bystander = daemon.spawn(program("bystander"))
    daemon.await_samples("bystander")
    with hanging_file(daemon, program(f"hangs_in_{operation}"), operation) as (path, await_hang):
        daemon.spawn(path)
        await_hang()
        assert calls_to("bystander", dump(daemon, "--pid", bystander.pid)) > 0
        daemon.spawn(program(f"after_{operation}"))
        daemon.await_samples(f"after_{operation}")
        daemon.await_samples("bystander")
        daemon.end_children()
    if operation == "read":
        assert wait_until(lambda: daemon.status()["drops"]["hung_file"]) == 1
        assert re.search("gave up on .*/program", daemon.log.read_text())
