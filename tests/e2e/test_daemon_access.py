"""Who may see what, and clients that misbehave."""

import base64
import contextlib
import grp
import os
import random
import resource
import shutil
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest
from daemons import daemon, shared_daemon  # noqa: F401 (fixtures)
from daemons import ALICE, BOB, descendants, hanging_file, needs_cgroups, needs_fuse, program
from daemons import replies, send_bytes, send_call, wait_until
from support import run

pytestmark = needs_cgroups
STRANGERS = iter(range(62000, 63000))  # each has a fresh allowance


def error_of(answers):
    return answers[-1].get("error")


def is_closed(connection):
    return list(replies(connection)) == []


def test_a_user_sees_their_own_processes_and_no_others(daemon):
    hers = daemon.spawn(program("hers"), uid=ALICE, unit="alice.service")
    daemon.await_samples("hers")
    assert "hers:" in daemon.sprofd("dump", "--pid", hers.pid, uid=ALICE).stdout
    assert "hers" in daemon.builds(uid=ALICE)

    assert daemon.builds(uid=BOB) == {}
    for by_name in (["--binary", program("hers")], ["--service", "alice"]):
        assert "has no counts of" in daemon.sprofd("dump", *by_name, uid=BOB, status=1).stderr
    for timing in ([], ["--duration", "1s"]):
        refusal = daemon.sprofd("dump", "--pid", hers.pid, *timing, uid=BOB, status=1)
        assert "another user's" in refusal.stderr and not refusal.stdout
    pidfd = os.pidfd_open(hers.pid)
    for method, parameters in (("List", {"process": True}), ("Sample", {"duration": 10**9})):
        answers = daemon.call(method, uid=BOB, fd=pidfd, **parameters)
        assert [answer.get("error") for answer in answers] == ["io.sprofd.PermissionDenied"]
    os.close(pidfd)
    assert daemon.status(uid=BOB)["drops"] == {} and "traces" not in daemon.status(uid=BOB)


def test_a_user_sees_no_path_under_which_only_another_ran_the_file(daemon):
    user, private, own = next(STRANGERS), daemon.folder / "merger-plans", daemon.folder / "own"
    libc = Path(run("cc", "-print-file-name=libc.so.6").stdout.strip())
    for folder, owner in (private, ALICE), (own, user):
        folder.mkdir(0o700)
        os.chown(folder, owner, owner)
    for file, name in (shutil.which("bash"), "linked"), (libc, libc.name):
        os.link(shutil.copy(file, private / name), own / name)
    busy = ["-c", "while :; do x=${PWD//a/b}; done"]
    daemon.spawn(private / "linked", *busy, uid=ALICE, env={"LD_LIBRARY_PATH": str(private)})
    wait_until(lambda: time.sleep(0.1) or {"linked", libc.name} <= set(daemon.builds(uid=ALICE)))
    process = daemon.spawn(own / "linked", *busy, uid=user, env={"LD_LIBRARY_PATH": str(own)})

    def paths():
        return {reply["parameters"]["record"]["path"] for reply in daemon.call("List", user)[:-1]}

    wait_until(lambda: time.sleep(0.1) or paths() >= {str(own / "linked"), ""})
    assert not any(private.name in path for path in paths())
    for reply in daemon.call("Dump", user)[:-1]:
        file = base64.b64decode(reply["parameters"]["record"]["counts"])
        assert len(file) == reply["parameters"]["record"]["size"]
        assert private.name.encode() not in run("zstd", "-d", input=file[16:-8], text=False).stdout
    daemon.sprofd("dump", "--pid", process.pid, "--all", own / "all", "--format", "counts", uid=user)
    assert {"linked.counts", "libc.so.6.counts"} <= set(os.listdir(own / "all"))


def test_a_user_adds_nothing_to_what_root_gets_for_a_system_service_or_its_binary(daemon):
    user, genuine = next(STRANGERS), program("till")
    daemon.spawn(genuine, uid=BOB, unit="till.service")
    daemon.await_samples("till")
    daemon.end_children()
    queries = ["--service", "till"], ["--binary", genuine]

    def dumps():
        return [daemon.sprofd("dump", *query, "--format", "counts", text=False).stdout for query in queries]

    before = dumps()
    same_name = shutil.copy(program("impostor"), daemon.folder / "till")
    for path, unit in (same_name, "job.scope"), (genuine, "job.scope"), (genuine, "cron.service"):
        process = daemon.spawn(path, uid=user, unit=unit)
        wait_until(lambda: daemon.sprofd("dump", "--pid", process.pid, status=None).returncode == 0)
    assert dumps() == before
    assert "till:" in daemon.sprofd("dump", "--binary", genuine, uid=user).stdout
    assert "impostor:" in daemon.sprofd("dump", "--binary", same_name).stdout


def test_members_of_the_group_see_all(daemon):
    daemon.spawn(program("her_tool"), uid=ALICE)
    daemon.await_samples("her_tool")
    member = {"uid": BOB, "groups": [grp.getgrnam("daemon").gr_gid]}
    assert "her_tool:" in daemon.sprofd("dump", "--binary", program("her_tool"), **member).stdout
    assert daemon.status(**member)["drops"]


@pytest.mark.parametrize("kind", ["set_user", "undumpable"])
def test_a_user_does_not_see_their_own_protected_process(daemon, kind):
    user = next(STRANGERS)
    path = Path(shutil.copy(program(kind), daemon.folder))
    os.chown(path, BOB, BOB)
    path.chmod(0o4755 if kind == "set_user" else 0o755)
    if os.statvfs(path).f_flag & os.ST_NOSUID and kind == "set_user":
        pytest.skip("the temporary folder is mounted nosuid")
    process = daemon.spawn(path, 0, "private" if kind == "undumpable" else "", uid=user)
    daemon.await_samples(kind)
    assert kind not in daemon.builds(uid=user) and kind not in daemon.builds(uid=BOB)
    for timing in ([], ["--duration", "1s"]):
        refusal = daemon.sprofd("dump", "--pid", process.pid, *timing, uid=user, status=1)
        assert "setuid" in refusal.stderr


def test_a_reused_pid_gives_nothing_of_the_other_process(daemon):
    user = next(STRANGERS)
    first = daemon.spawn(program("first_owner"), uid=user)
    daemon.await_samples("first_owner")
    stale = os.pidfd_open(first.pid)
    daemon.end_children()
    # clone3 with set_tid gives a child that very pid.
    second = daemon.spawn(program("second_owner"), 0, f"pid={first.pid}", uid=0)
    daemon.await_samples("second_owner")
    assert dict(descendants(second.pid)) == {"second_owner": first.pid}
    fresh = os.pidfd_open(first.pid)
    try:
        assert "has ended" in daemon.call("Dump", user, stale, process=True)[0]["parameters"]["message"]
        assert error_of(daemon.call("Dump", user, fresh, process=True)) == "io.sprofd.PermissionDenied"
        records = daemon.call("List", 0, fresh, process=True)[:-1]
        assert {answer["parameters"]["record"]["uid"] for answer in records} == {0}
    finally:
        os.close(stale)
        os.close(fresh)


def test_a_user_has_their_own_process_sampled_on_demand(daemon):
    user = next(STRANGERS)
    process = daemon.spawn(program("demanded"), uid=user)
    dump = ["dump", "--pid", process.pid, "--duration"]
    assert "demanded:" in daemon.sprofd(*dump, "500ms", uid=user).stdout
    assert "at most 60 s" in daemon.sprofd(*dump, "2m", uid=user, status=1).stderr
    assert "at most 20%" in daemon.sprofd(*dump, "1s", "--overhead", 50, uid=user, status=1).stderr


def test_sampling_on_demand_is_one_per_user_and_ends_at_ctrl_c(daemon):
    user = next(STRANGERS)
    process = daemon.spawn(program("demanded"), uid=user)
    dump = ["dump", "--pid", process.pid, "--duration", "1m"]

    def workers():
        return [name for name, _ in descendants(daemon.process.pid)].count("sprofd-worker")

    wait_until(lambda: workers() == 1)
    command, options = daemon.client(*dump, uid=user)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as client:
        wait_until(lambda: workers() == 2)
        assert "already sampling" in daemon.sprofd(*dump, uid=user, status=1).stderr
        for _ in range(3):
            daemon.await_samples("demanded")
        client.send_signal(signal.SIGINT)
        assert "demanded:" in client.communicate(timeout=20)[0]
    wait_until(lambda: workers() == 1)


def test_only_the_supervisor_and_the_warden_have_capabilities(daemon):
    def status_of(name):
        lines = Path(f"/proc/{daemon.pid_of(name)}/status").read_text().splitlines()
        return {line.split(":")[0]: line.split()[1:] for line in lines}

    for name in ("server", "worker"):
        assert status_of(name)["CapPrm"] == ["0" * 16] and status_of(name)["NoNewPrivs"] == ["1"]
    assert status_of("worker")["Seccomp"] == ["2"] and "0" not in status_of("worker")["Uid"]
    held = [os.readlink(fd) for fd in Path(f"/proc/{daemon.pid_of('worker')}/fd").iterdir()]
    assert not any("perf_event" in name or str(daemon.state) in name for name in held)


def test_the_socket_speaks_varlink(daemon):
    with daemon.connect() as connection:
        send_call(connection, "org.varlink.service.GetInfo", more=False)
        assert "io.sprofd" in next(replies(connection))["parameters"]["interfaces"]
        send_call(connection, "org.varlink.service.GetInterfaceDescription", interface="io.sprofd")
        assert "method Dump(" in next(replies(connection))["parameters"]["description"]
    assert error_of(daemon.call("Open")) == "org.varlink.service.MethodNotFound"
    assert error_of(daemon.call("Dump", more=False)) == "org.varlink.service.ExpectedMore"
    assert error_of(daemon.call("Dump", process=True)) == "io.sprofd.Failed"
    for name, value in (("path", "/bin/sh"), ("buildId", "../x"), ("since", -1), ("user", 0)):
        assert daemon.call("Dump", **{name: value})[0]["parameters"] == {"parameter": name}


def test_oversized_and_malformed_calls_end_only_their_connection(daemon):
    server, seeded = daemon.pid_of("server"), random.Random(2)
    for call in (b"x" * 5000, b"[" * 4000 + b"\0", b'{"method":1}\0', b"\0"):
        with daemon.connect(BOB) as connection:
            connection.sendall(call)
            assert is_closed(connection)
    for _ in range(300):
        call = bytearray(b'{"method":"io.sprofd.List","parameters":{"since":1,"buildId":"ab"},"more":true}')
        call[seeded.randrange(len(call))] = seeded.randrange(1, 256)
        with daemon.connect() as connection:
            connection.sendall(call + b"\0")
            list(replies(connection))
    assert daemon.pid_of("server") == server and daemon.status()["drops"]["dropped_client"] > 4


def test_thousands_of_silent_and_slow_clients_stall_no_one(daemon):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    user = next(STRANGERS)
    process = daemon.spawn(program("crowded"), uid=user)
    with contextlib.ExitStack() as crowd:
        for number in range(3000):
            connection = crowd.enter_context(daemon.connect(63000 + number % 100))
            with contextlib.suppress(BrokenPipeError):
                if number % 3 == 0:
                    connection.send(b'{"method":')
        for _ in range(8):  # these never read their replies
            deaf = crowd.enter_context(daemon.connect())
            deaf.sendall(b'{"method":"io.sprofd.Status"}\0' * 1000)
        daemon.await_samples("crowded")
        assert "crowded:" in daemon.sprofd("dump", "--pid", process.pid, uid=user, timeout=8).stdout
        assert len(os.listdir(f"/proc/{daemon.pid_of('server')}/fd")) < 200


def test_a_user_who_calls_without_pause_is_refused_and_others_are_not(daemon):
    eager = next(STRANGERS)
    assert any(error_of(daemon.call("List", eager, since=1)) == "io.sprofd.Busy" for _ in range(2000))
    assert error_of(daemon.call("List", next(STRANGERS))) is None


def test_a_socket_that_lingers_when_closed_does_not_stall_the_server(daemon):
    with socket.create_server(("127.0.0.1", 0)) as never_reads, contextlib.ExitStack() as stack:
        lingering = [socket.create_connection(never_reads.getsockname()) for _ in range(3)]
        for sender in lingering:
            sender.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 60))
            sender.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                while True:
                    sender.send(bytes(1 << 20))
        os.kill(daemon.pid_of("server"), signal.SIGSTOP)  # so that it holds the last references
        connection = stack.enter_context(daemon.connect(next(STRANGERS)))
        send_bytes(connection, b"{", [sender.fileno() for sender in lingering[:2]])
        with contextlib.suppress(BrokenPipeError):  # the supervisor may have woken it already
            send_bytes(connection, b"{", [lingering[2].fileno()])
        for sender in lingering:
            sender.close()
        os.kill(daemon.pid_of("server"), signal.SIGCONT)
        assert is_closed(connection)
        assert daemon.status(timeout=10)["sampling"]


@needs_fuse
def test_a_file_that_hangs_when_closed_does_not_stall_the_server(daemon):
    with hanging_file(daemon, program("hers"), "flush") as (path, await_hang):
        with open(path, "rb") as file:
            assert daemon.call("Dump", next(STRANGERS), file.fileno(), process=True) == []
        await_hang()
        assert daemon.status(timeout=10)["sampling"]
