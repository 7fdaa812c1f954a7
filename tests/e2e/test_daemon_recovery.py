"""The daemon never stops sampling silently: it recovers, or says what is in its way."""

import os
import signal
from pathlib import Path

import pytest
from daemons import QUICK, Daemon, needs_cgroups, program, wait_until

pytestmark = needs_cgroups


def remove_cgroup(daemon):
    daemon.end_children()
    for folder, _, _ in os.walk(daemon.cgroup, topdown=False):
        os.rmdir(folder)


def test_a_cgroup_that_is_removed_is_reported_and_sampled_again_when_it_is_back():
    with Daemon() as daemon:
        daemon.start().spawn(program("first_life"))
        daemon.await_samples("first_life")
        remove_cgroup(daemon)
        try:
            wait_until(lambda: not daemon.status()["sampling"])
            assert f"not sampling: cannot open the cgroup {daemon.cgroup}" in daemon.sprofd("status").stdout
            assert str(daemon.cgroup) in daemon.sprofd("doctor", status=1).stdout
            assert daemon.samples("first_life") > 0
            os.kill(daemon.pid_of("warden"), signal.SIGKILL)  # the next one waits for it too
            wait_until(lambda: daemon.log.read_text().count("cannot open the cgroup") == 2)
        finally:
            daemon.cgroup.mkdir()
        daemon.spawn(program("second_life"))
        daemon.await_samples("second_life")
        assert daemon.status()["problem"] is None

        remove_cgroup(daemon)
        daemon.cgroup.mkdir()  # too quick to be seen missing
        daemon.spawn(program("third_life"))
        daemon.await_samples("third_life")
        assert daemon.status()["sampler_restarts"] == 1


def test_a_stopped_warden_or_server_is_resumed():
    with Daemon() as daemon:
        daemon.start().spawn(program("steady"))
        for name in ("warden", "server"):
            pid = daemon.pid_of(name)
            os.kill(pid, signal.SIGSTOP)
            wait_until(lambda: f"process {pid} was stopped" in daemon.log.read_text())
            daemon.await_samples("steady")
            assert daemon.pid_of(name) == pid


def hang(daemon, name):
    pid, freezer = daemon.pid_of(name), daemon.cgroup / "freezer"
    freezer.mkdir()
    (freezer / "cgroup.freeze").write_text("1")
    (freezer / "cgroup.procs").write_text(str(pid))
    return Path(f"/proc/{pid}")


def test_a_warden_that_hangs_is_replaced():
    with Daemon() as daemon:
        daemon.start().spawn(program("steady"))
        warden = hang(daemon, "warden")
        wait_until(lambda: not warden.exists(), 60)
        assert "has stopped responding" in daemon.log.read_text()
        daemon.await_samples("steady")


@pytest.mark.skipif("SPROFD_TEST_EFFORT" not in os.environ, reason="it waits for two minutes")
def test_a_server_that_hangs_is_replaced_and_flushed_counts_stay():
    with Daemon(QUICK + "[store]\nflush = 1s\n") as daemon:
        daemon.start().spawn(program("earlier"), 300).wait()
        samples = wait_until(lambda: daemon.samples("earlier"))
        wait_until(lambda: any(daemon.state.glob("*.segment")))
        server = hang(daemon, "server")
        daemon.sprofd("status", status=1)
        wait_until(lambda: not server.exists(), 150)
        assert "the server hangs" in daemon.log.read_text()
        daemon.spawn(program("later"))
        daemon.await_samples("later")
        assert daemon.samples("earlier") == samples
