"""Where the daemon spends its budget, and that counts stay true whatever it passes over."""

import os
import shutil
import time
from pathlib import Path

import pytest
from daemons import QUICK, Daemon, needs_cgroups, program, wait_until

pytestmark = needs_cgroups

BURSTS = "[budget]\ncpu = 2%\n"
LONG_NAME = "vault-" + "x" * 150


def copy_of(daemon, build, name):
    return Path(shutil.copy(program(build), daemon.folder / name))


def await_excluded(daemon, ticks=200):
    wanted = daemon.status()["drops"]["excluded_service"] + ticks
    wait_until(lambda: daemon.status()["drops"]["excluded_service"] > wanted)


def start_running_ahead(daemon):
    if daemon.start().status()["source"] != "runahead":
        pytest.skip("this machine samples without run-ahead")


def test_an_excluded_service_is_not_interpreted():
    with Daemon(QUICK + "[services]\nexclude = vault\n") as daemon:
        daemon.start().spawn(program("hidden"), unit="vault.service")
        await_excluded(daemon)
        await_excluded(daemon)
        traces = daemon.status()["traces"]
        await_excluded(daemon)
        assert daemon.status()["traces"] == traces and daemon.builds() == {}


def test_a_long_name_is_excluded_and_one_that_differs_at_its_end_is_kept():
    with Daemon(QUICK + f"[services]\nexclude = {LONG_NAME}\n") as daemon:
        daemon.start().spawn(copy_of(daemon, "hidden", LONG_NAME))
        daemon.spawn(copy_of(daemon, "shown", LONG_NAME + "y"))
        await_excluded(daemon)
        daemon.await_samples(LONG_NAME + "y")
        assert LONG_NAME not in daemon.builds()
        assert daemon.builds()[LONG_NAME + "y"]["services"] == [LONG_NAME + "y"]


@pytest.mark.parametrize("is_seen_first", [False, True])
def test_a_file_that_is_renamed_while_it_runs_stays_excluded(is_seen_first):
    # Only a daemon that has seen the last of these can know it again.
    renames = {"vault": "other", LONG_NAME: LONG_NAME + ".old"}
    renames |= {"the-name-of-some-vault": "the-name-of-some-shop"} if is_seen_first else {}
    with Daemon(QUICK + "[services]\n" + "".join(f"exclude = {name}\n" for name in renames)) as daemon:
        if is_seen_first:
            daemon.start()
        for name, later in renames.items():
            path = copy_of(daemon, "hidden", name)
            process = daemon.spawn(path)
            if is_seen_first:
                wait_until(lambda: int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) > 2e8)
                daemon.builds()  # which has the daemon read all that it has sampled
            os.rename(path, daemon.folder / later)
        if not is_seen_first:
            daemon.start()
        await_excluded(daemon, 1000)
        assert daemon.builds() == {}


def test_a_well_sampled_build_makes_way_for_a_new_one_and_keeps_its_true_time():
    def run_both():
        daemon.spawn(program("young"), 40).wait()
        daemon.spawn(program("veteran"), 500).wait()
        return daemon.builds()

    with Daemon() as daemon:
        start_running_ahead(daemon)
        daemon.spawn(program("veteran"))
        wait_until(lambda: daemon.samples("veteran") > 1_000_000, 120)
        daemon.end_children()
        assert daemon.status()["drops"]["well_sampled"] == 0
        wait_until(lambda: run_both() and daemon.status()["drops"]["well_sampled"], 120)
        before, *_, after = (run_both() for _ in range(5))

    def added(name, figure):
        return after[name][figure] - before[name][figure]

    assert added("veteran", "cpu_seconds") == pytest.approx(4 * 0.5, rel=0.3)
    rates = {name: added(name, "samples") / added(name, "cpu_seconds") for name in ("young", "veteran")}
    assert rates["young"] > 2 * rates["veteran"]


def counted_share_of(daemon, milliseconds):
    """The part of a program's CPU time that the daemon counts for it."""
    before = daemon.builds()["bursty"]["cpu_seconds"]
    daemon.spawn(program("bursty"), milliseconds).wait()
    return (daemon.builds()["bursty"]["cpu_seconds"] - before) / (milliseconds / 1000)


def start_bursts(daemon):
    start_running_ahead(daemon)
    daemon.spawn(program("bursty"))
    daemon.await_samples("bursty")
    daemon.end_children()


def test_bursts_stand_for_the_cpu_time_that_was_used():
    with Daemon(BURSTS) as daemon:
        start_bursts(daemon)
        assert counted_share_of(daemon, 6000) == pytest.approx(1, abs=0.35)


@pytest.fixture
def one_cpu():
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    yield
    os.sched_setaffinity(0, cpus)


def test_a_program_gets_its_true_time_while_the_daemon_waits_for_a_cpu(one_cpu):
    """Each session is a group to the scheduler, so the program tends to run right after the daemon."""
    with Daemon(BURSTS) as daemon:
        start_bursts(daemon)
        for _ in range(3):
            daemon.spawn(program("rival"), start_new_session=True)
        daemon.spawn(program("bursty"), 500).wait()
        assert counted_share_of(daemon, 1000) == pytest.approx(1, abs=0.3)
