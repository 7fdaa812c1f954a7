"""`record` and `dump --pid` on running programs."""

import contextlib
import json
import os
import platform
import pty
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from profiles import parse
from support import PROFILING_FLAGS, SPROFD, build, needs_root, run, sprofd

pytestmark = [
    needs_root,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="run-ahead needs x86-64"),
]

ROUNDS = 600_000  # About a quarter of a second.
FOREVER = 10**12
NOBODY = 65534
SHARES = {"most": 80 / 140, "some": 40 / 140, "least": 20 / 140}


@pytest.fixture(autouse=True)
def without_daemon_or_sudo(monkeypatch, tmp_path):
    monkeypatch.setenv("SPROFD_SOCKET", str(tmp_path / "no-daemon"))
    monkeypatch.delenv("SUDO_UID", raising=False)


@pytest.fixture(scope="module")
def folder():
    """One that other users can enter."""
    with tempfile.TemporaryDirectory(prefix="sprofd-test-") as name:
        os.chmod(name, 0o777)
        yield Path(name)


@pytest.fixture(scope="module")
def shares(folder):
    return build(folder / "shares", "shares.c")


@contextlib.contextmanager
def running(*command, **options):
    process = subprocess.Popen([str(word) for word in command], text=True, **options)
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


def record(*command, options=(), **keywords):
    """The profile, with what the command printed."""
    with tempfile.NamedTemporaryFile() as output:
        result = sprofd("record", "-o", output.name, *options, "--", *command, **keywords)
        return parse(Path(output.name).read_text()), result


def assert_right_shares(profile):
    (targets,) = [calls for calls in profile["dispatch"].sites if "most" in calls]
    assert set(targets) == set(SHARES)
    for name, share in SHARES.items():
        assert targets[name] / sum(targets.values()) == pytest.approx(share, abs=0.03)


def test_record_gives_the_shares_of_an_indirect_call_and_leaves_the_output_alone(shares):
    profile, result = record(shares, ROUNDS)
    assert_right_shares(profile)
    assert result.stdout == run(shares, ROUNDS).stdout
    assert re.search(r"\d+ (runahead|hardware) samples of .*shares.*: enough\n", result.stderr)
    assert "sprofd flags /" in result.stderr


@pytest.mark.parametrize("mode", ["threads", "fork", "exec"])
def test_record_follows_the_command(shares, mode):
    assert_right_shares(record(shares, ROUNDS, mode)[0])


@pytest.mark.parametrize("flags", ["-no-pie", "-static", "-fuse-ld=lld", "-Wl,--build-id=none"])
def test_record_works_however_the_program_is_linked(tmp_path, flags):
    program = build(tmp_path / "shares", "shares.c", flags=[*PROFILING_FLAGS, flags])
    assert_right_shares(record(program, ROUNDS)[0])


def test_record_sees_through_a_wrapper(shares):
    assert_right_shares(record("sh", "-c", f"env {shares} {ROUNDS}; true")[0])


def test_record_works_on_overlayfs(shares, tmp_path):
    for name in ("upper", "work", "merged"):
        (tmp_path / name).mkdir()
    layers = f"lowerdir={shares.parent},upperdir={tmp_path}/upper,workdir={tmp_path}/work"
    mount = f"mount -t overlay overlay -o {layers} {tmp_path}/merged"
    if run("unshare", "-m", "sh", "-c", mount, status=None).returncode:
        pytest.skip("overlayfs cannot be mounted here")
    script = f"{mount} && exec {tmp_path}/merged/shares {ROUNDS}"
    assert_right_shares(record("unshare", "-m", "sh", "-c", script)[0])


def test_plain_timer_samples_give_a_profile_without_targets(shares):
    profile, result = record(shares, ROUNDS, options=["--source", "ip"])
    assert " ip samples" in result.stderr
    assert profile["dispatch"].total > 0
    assert not profile["dispatch"].calls


def test_the_option_takes_the_same_sources_as_the_setting(shares):
    assert_right_shares(record(shares, ROUNDS, options=["--source", "Auto"])[0])
    assert "'lbr' is not a source" in sprofd("record", "--source", "lbr", "true", status=2).stderr


def test_record_writes_sprofd_prof_and_exits_with_the_commands_status(shares, tmp_path):
    result = sprofd("record", "sh", "-c", f"{shares} {ROUNDS}; exit 7", status=7, cwd=tmp_path)
    assert result.stderr.endswith("warning: sh ended with status 7\n")
    assert_right_shares(parse((tmp_path / "sprofd.prof").read_text()))


def test_under_sudo_the_command_and_the_file_are_the_invoking_users(shares, folder):
    environment = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    command = ["--", "sh", "-c", f"id -u; {shares} {ROUNDS}"]
    result = sprofd("record", "-o", folder / "theirs", *command, env=environment)
    assert result.stdout.startswith(f"{NOBODY}\n")
    assert (folder / "theirs").stat().st_uid == NOBODY
    refused = sprofd("record", "-o", "/etc/sprofd-test", *command, env=environment, status=1)
    assert "Permission denied" in refused.stderr and not refused.stdout
    environment.pop("PWD", None)
    assert sprofd("record", "printenv", "PWD", env=environment, cwd=folder, status=None).stdout == f"{folder}\n"


def test_under_sudo_dump_leaves_its_files_to_the_invoking_user_where_they_may_write(shares, folder, tmp_path):
    environment = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    (folder / "roots").touch()
    with running(shares, FOREVER) as process:
        for options in (["-o", folder / "dumped", "--stats", folder / "roots"],
                        ["--all", folder / "dumps", "--stats", folder / "stats"], ["--all", tmp_path / "dumps"]):
            sprofd("dump", "--pid", process.pid, "--duration", "300ms", "--overhead", "20", *options, env=environment)
    assert {(folder / name).stat().st_uid for name in ("dumped", "stats", "dumps", "dumps/shares.prof")} == {NOBODY}
    for path in folder / "roots", tmp_path / "dumps", tmp_path / "dumps/shares.prof":
        assert path.stat().st_uid == 0 and path.stat().st_size


@pytest.mark.parametrize("mode", ["", "threads", "late-thread"])
def test_dump_samples_a_running_process(shares, mode):
    with running(shares, FOREVER, mode) as process:
        duration = "1.5s" if mode == "late-thread" else "500ms"
        assert_right_shares(parse(sprofd("dump", "--pid", process.pid, "--duration", duration).stdout))
        assert process.poll() is None


def test_dump_works_on_a_deleted_binary(shares, tmp_path):
    with running(shutil.copy(shares, tmp_path), FOREVER) as process:
        (tmp_path / "shares").unlink()
        assert_right_shares(parse(sprofd("dump", "--pid", process.pid, "--duration", "0.5").stdout))


def test_dump_can_leave_out_the_processs_children(shares):
    script = f"sleep 0.7; exec {shares} {2 * ROUNDS} fork"
    with running("sh", "-c", script, stdout=subprocess.PIPE) as process:
        result = sprofd("dump", "--pid", process.pid, "--no-children", "--binary", shares, status=1)
    assert "no sample" in result.stderr or "before any sample" in result.stderr


def test_sampling_stays_within_its_overhead(shares, tmp_path):
    record(shares, 4 * ROUNDS, options=["--overhead", "2", "--stats", tmp_path / "stats"])
    stats = json.loads((tmp_path / "stats").read_text())
    assert stats["traces"] == sum(stats["ends"].values()) > 50
    assert stats["tick_ns"] < 0.02 * stats["cpu_ns"]


def test_work_with_the_timers_own_period_does_not_alias(tmp_path):
    program = build(tmp_path / "rhythm", "rhythm.c")
    record(program, "clock", options=["--stats", tmp_path / "stats"])
    period_ns = json.loads((tmp_path / "stats").read_text())["period_ns"]
    profile, _ = record(program, "clock", period_ns)
    assert 0.5 < profile["early"].total / profile["late"].total < 2


def test_a_spin_wait_does_not_swamp_the_profile(tmp_path):
    program = build(tmp_path / "rhythm", "rhythm.c")
    profile, _ = record(program, "spin", options=["--source", "runahead"])
    assert profile["spin_wait"].total < profile["early"].total / 20


@pytest.mark.parametrize("command", ["record", "dump"])
def test_ctrl_c_writes_what_there_is_and_a_terminal_shows_progress(shares, tmp_path, command):
    with running(shares, FOREVER) as process:
        target = ["--pid", process.pid] if command == "dump" else ["--", shares, FOREVER]
        pid, terminal = pty.fork()
        if not pid:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell ignores it for jobs in the background
            os.execv(SPROFD, [SPROFD, command, "-o", str(tmp_path / "out"), *map(str, target)])
        shown = b""
        while b"Ctrl-C" not in shown:
            shown += os.read(terminal, 1000)
        os.write(terminal, b"\x03")
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        os.close(terminal)
    assert status == (0 if command == "dump" else 128 + signal.SIGINT)
    assert_right_shares(parse((tmp_path / "out").read_text()))


@pytest.fixture(scope="module")
def plugins(folder):
    flags = [*PROFILING_FLAGS, "-shared", "-fPIC"]
    libraries = [
        build(folder / f"lib{choice}.so", "plugin.c", flags=[*flags, f"-DCHOICE={choice}"])
        for choice in (1, 2)
    ]
    return build(folder / "host", "plugin_host.c"), libraries


def sampled_functions(profile):
    return {name for name, function in profile.items() if function.total} - {"work"}


def test_binary_picks_a_library_by_path_or_by_name(plugins):
    host, libraries = plugins
    for choice in (libraries[1], libraries[1].name):
        profile, _ = record(host, 2, "-", *libraries, options=["--binary", choice])
        assert sampled_functions(profile) == {"second"}


@pytest.mark.parametrize("in_place", [False, True])
def test_libraries_swapped_at_one_address_keep_their_own_counts(plugins, tmp_path, in_place):
    host, libraries = plugins
    shared = tmp_path / "shared.so" if in_place else "-"
    options = ["--all", tmp_path / "all", "--format", "counts"]
    result = sprofd("record", *options, "--", host, 3, shared, *libraries)
    assert len(set(result.stdout.split())) == 1, "the libraries did not share an address"
    for library, expected in zip(libraries, ("first", "second")):
        tries = [
            sprofd("convert", "--binary", library, counts, status=None)
            for counts in (tmp_path / "all").iterdir()
        ]
        (profile,) = [parse(each.stdout) for each in tries if each.returncode == 0]
        assert sampled_functions(profile) == {expected}


def test_all_writes_a_profile_for_each_file_that_has_debug_info(plugins, tmp_path):
    host, libraries = plugins
    sprofd("record", "--all", tmp_path / "all", "--", host, 2, "-", *libraries)
    assert sampled_functions(parse((tmp_path / "all" / "lib1.so.prof").read_text())) == {"first"}
    assert sampled_functions(parse((tmp_path / "all" / "lib2.so.prof").read_text())) == {"second"}


@pytest.mark.parametrize("how", ["mprotect", "debugger", "breakpoint", "jit"])
def test_changed_code_yields_no_count_for_what_the_file_would_do(folder, how):
    program = build(folder / "patched", "patched.c")
    profile, result = record(program, how, options=["--source", "runahead"])
    assert profile["untouched"].total > 0
    assert "in_file_only" not in profile
    assert result.stdout == run(program, how).stdout


def test_writable_code_is_not_interpreted(folder, tmp_path):
    program = build(folder / "patched", "patched.c")
    options = ["--source", "runahead", "-o", tmp_path / "out"]
    assert "no sample" in sprofd("record", *options, program, "writable", status=1).stderr


def test_a_32_bit_process_yields_no_counts(tmp_path):
    source = tmp_path / "loop.s"
    source.write_text(
        ".globl _start\n_start: mov $500000000, %ecx\n1: inc %eax\ndec %ecx\njnz 1b\n"
        "mov $1, %eax\nxor %ebx, %ebx\nint $0x80\n"
    )
    program = build(tmp_path / "loop", source, flags=["-m32", "-nostdlib", "-static"])
    try:
        run(program)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    options = ["--source", "runahead", "-o", tmp_path / "out"]
    assert "32-bit" in sprofd("record", *options, program, status=1).stderr


@pytest.fixture
def high_priority():
    """The test and its children get to run on a CPU that a real-time process keeps busy."""
    try:
        os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(2))
    except PermissionError:
        pytest.skip("real-time scheduling is not allowed here")
    yield
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


def test_a_real_time_process_is_left_alone_unless_asked_for(shares, high_priority):
    with running("chrt", "-r", "1", shares, 100 * ROUNDS, "threads") as process:
        time.sleep(0.1)
        dump = ["dump", "--pid", process.pid, "--binary", shares, "--duration", "500ms"]
        assert "--real-time" in sprofd(*dump, status=1).stderr
        assert_right_shares(parse(sprofd(*dump, "--real-time").stdout))


class TestBadInput:
    """Each failure names its cause and a cure, and leaves an existing output as it was."""

    @pytest.fixture(autouse=True)
    def existing_output(self, folder):
        self.output = folder / "kept.prof"
        self.output.write_text("earlier")
        yield
        assert self.output.read_text() == "earlier"
        assert not list(folder.glob(".sprofd*"))

    def fails(self, command, *arguments, cause, **options):
        lines = sprofd(command, "-o", self.output, *arguments, status=1, **options).stderr.splitlines()
        assert cause in lines[-2] and lines[-1].startswith("  ")
        return lines[-1]

    def test_no_privilege(self, shares, folder):
        copy = shutil.copy(SPROFD, folder)
        result = run(copy, "record", "-o", self.output, shares, ROUNDS, status=1, user=NOBODY)
        assert "lacks CAP_SYS_ADMIN" in result.stderr and "sudo" in result.stderr
        assert not result.stdout

    def test_no_such_process(self):
        self.fails("dump", "--pid", 2**22 + 1, cause="No such process")

    def test_no_such_command(self):
        self.fails("record", "no-such-command", cause="cannot run no-such-command")

    def test_a_process_that_sleeps_throughout(self, shares):
        with running(shares, 1, "sleep") as process:
            self.fails("dump", "--pid", process.pid, "--duration", "200ms", cause="slept")

    def test_a_process_that_has_exited(self, shares):
        with running(shares, 0, stdout=subprocess.PIPE) as process:
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            self.fails("dump", "--pid", process.pid, cause="has exited")

    def test_a_command_that_exits_at_once(self, shares):
        self.fails("record", "--overhead", "0.01", shares, 0, cause="exited before any sample")

    def test_no_debug_info(self, tmp_path):
        program = build(tmp_path / "shares", "shares.c", flags=["-O2"])
        assert "--format counts" in self.fails("record", program, ROUNDS, cause="debug info")
        command = [SPROFD, "record", "-o", self.output, program, 4 * ROUNDS]
        with running(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as recorder:
            assert "warning" in recorder.stderr.readline() and recorder.poll() is None
            assert recorder.wait() == 1
        with running(program, FOREVER) as process:
            self.fails("dump", "--pid", process.pid, "--duration", "1h", cause="debug info")

    def test_debug_info_that_is_not_for_profiling(self, tmp_path):
        program = build(tmp_path / "shares", "shares.c", flags=["-O2", "-gline-tables-only"])
        result = sprofd("record", "-o", self.output, program, ROUNDS, status=1)
        assert "-fdebug-info-for-profiling" in result.stderr

    def test_a_truncated_binary(self, shares, tmp_path):
        (tmp_path / "cut").write_bytes(shares.read_bytes()[:5000])
        self.fails("record", "--binary", tmp_path / "cut", shares, ROUNDS, cause="truncated")

    def test_a_source_that_the_machine_lacks(self, shares):
        if not sprofd("doctor", "--source", "hardware", status=None).returncode:
            pytest.skip("this machine has a branch recorder")
        self.fails("record", "--source", "hardware", shares, ROUNDS, cause="source hardware")

    def test_a_full_disk(self, shares, tmp_path):
        script = f"""mount -t tmpfs -o size=8k tmpfs {tmp_path} && cd {tmp_path} || exit 77
            echo earlier >out; cat /dev/zero >filler 2>/dev/null
            {SPROFD} record -o out {shares} {ROUNDS} >/dev/null; echo $? $(cat out) $(ls -A)"""
        result = run("unshare", "-m", "sh", "-c", script, status=None)
        if not result.stdout:
            pytest.skip("tmpfs cannot be mounted here")
        assert result.stdout == "1 earlier filler out\n"
        assert "No space left" in result.stderr and "Free some space" in result.stderr
