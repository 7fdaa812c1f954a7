"""Run-ahead among threads and in the kernel, on each kernel that needs its own way. SPROFD_KERNELS may name some."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from daemons import wait_until
from guest import IMAGES, Guest, image_for, needs_guest
from kernel_counts import COPY_ZEROES, KernelCounts
from profiles import parse
from support import ROOT, build, run

pytestmark = needs_guest

# Debian's suite and flavour.
KERNELS = {
    "5.10": ("bullseye", "cloud"),
    "6.1": ("bookworm", "cloud"),
    "6.12": ("bookworm-backports", "cloud"),
    "6.12-rt": ("bookworm-backports", "rt"),
}
SHARES = {"most": 80 / 140, "some": 40 / 140, "least": 20 / 140}
TESTS = Path(os.environ.get("SPROFD", ROOT / "build" / "sprofd")).with_name("tests")


class KernelGuest(Guest):
    """Its clock counts instructions, since by the host's clock an emulated tick would run out of time at once.
    With such a clock, QEMU cannot start a second CPU."""

    patience_seconds = 300

    def __init__(self, kernel, *arguments):
        self.kernel, self.file = kernel, IMAGES.with_name("guest-kernels") / kernel
        if not self.file.exists():
            self.file.parent.mkdir(exist_ok=True)
            run(Path(__file__).with_name("kernel.sh"), "amd64", *KERNELS[kernel], self.file, timeout=600)
        super().__init__(*arguments)

    def hardware(self):
        machine, boot = super().hardware()
        machine += ["-kernel", self.file, "-icount", "shift=0", "-smp", "1"]
        if KERNELS[self.kernel][1] != "cloud":  # it has no driver for the disk built in
            machine += ["-initrd", self.disk_as_initrd()]
            boot += " rdinit=/lib/systemd/systemd"
        return machine, f"{boot} cryptomgr.notests"

    def disk_as_initrd(self):
        tree, initrd = self.disk.with_name("tree"), self.disk.with_name("initrd")
        tree.mkdir()
        run("debugfs", "-R", f"rdump / {tree}", self.disk)
        subprocess.run(f"find . | cpio --quiet -o -H newc >{initrd}", shell=True, cwd=tree, check=True)
        shutil.rmtree(tree)
        return initrd


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A threaded program, and live_test with its subjects and libraries."""
    unit = tmp_path_factory.mktemp("files") / "unit"
    unit.mkdir()
    run("strip", TESTS / "unit" / "live_test", "-o", unit / "live_test")
    for library in re.findall(r"=> (\S+)", run("ldd", unit / "live_test").stdout):
        if "/libc.so" not in library:
            shutil.copy(library, unit)
    return [build(unit.with_name("shares"), "shares.c"), unit, TESTS / "subjects"]


@pytest.fixture(scope="module", params=os.environ.get("SPROFD_KERNELS", "").split() or KERNELS)
def guest(request, files, tmp_path_factory):
    package = Path(os.environ["SPROFD_PACKAGE"])
    machine = KernelGuest(request.param, image_for(package), tmp_path_factory.mktemp("guest"), [package, *files])
    try:
        machine.await_shell()
        version = machine.run("uname -rv")
        assert version.startswith(request.param.removesuffix("-rt") + ".")
        assert ("PREEMPT_RT" in version) == request.param.endswith("-rt")
        machine.run("dpkg -i /opt/*.deb")
        yield machine
        assert not re.findall("BUG:.*|WARNING:.*", machine.run("dmesg"))
    finally:
        machine.power_off()


def test_the_service_gets_the_call_targets_of_a_threaded_program(guest):
    guest.run("printf '[budget]\\ncpu = 20%%\\n' >/etc/sprofd.conf")
    guest.run("systemctl start sprofd || { journalctl -u sprofd; exit 1; }")
    guest.run("systemd-run --unit shares --uid nobody /opt/shares 1000000000 threads")
    listing = "sleep 0.2; sprofd list --json --service shares"
    wait_until(lambda: sum(row["samples"] for row in json.loads(guest.run(listing))) > 300, 300)
    guest.run("systemctl stop shares")
    profile = parse(guest.run("sprofd dump --service shares --format text 2>/dev/null"))
    status = json.loads(guest.run("sprofd status --json"))
    guest.run("systemctl stop sprofd")
    (targets,) = [calls for calls in profile["dispatch"].sites if "most" in calls]
    print(targets)
    assert {name: count / sum(targets.values()) for name, count in targets.items()} == pytest.approx(
        SHARES, abs=0.03)
    assert status["source"] == "runahead"
    assert status["drops"]["unguarded"] == 0


@pytest.mark.parametrize("name, traces", [
    ("the_portable_programs_of_the_other_sources_load", 0),
    ("traces_stay_exact_among_threads", 600),
    ("a_perf_ring_buffer_that_another_thread_maps_is_never_read", 400),
    ("generated_code_among_many_mappings_gives_no_wrong_branch", 1500),
])
def test_live(guest, name, traces):
    output = guest.run(f"LD_LIBRARY_PATH=/opt/unit /opt/unit/live_test {name} {traces}")
    print(output)
    assert "[  PASSED  ] 1 test(s)" in output


def assert_zeroes_are_read(counts):
    """The call goes through the table of file operations."""
    assert counts.path == b"[kernel]/vmlinux" and counts.highest < 2**31
    assert counts.branches["vfs_read", "read_zero"]


def test_the_kernel_is_sampled_for_a_command_a_host_and_a_fleet(guest):
    record = f"sprofd record --kernel --overhead 20 --format counts -o /run/counts -- {COPY_ZEROES} count=200000"
    if guest.kernel == "5.10":
        assert "needs Linux 5.17" in guest.run(record, status=1)
        return
    assert "next: sprofd convert --binary vmlinux" in guest.run(record)
    assert_zeroes_are_read(KernelCounts(guest, "/run/counts"))

    guest.run("printf '[budget]\\ncpu = 20%%\\n[sampling]\\nkernel = yes\\n"
              "[upload]\\nservices = linux-kernel\\nfloor = 0\\n' >/etc/sprofd.conf")
    guest.run("systemctl start sprofd || { journalctl -u sprofd; exit 1; }")
    guest.run(f"systemd-run --unit copier --uid nobody {COPY_ZEROES}")
    listing = "sleep 0.2; sprofd list --json --service linux-kernel"
    wait_until(lambda: sum(row["samples"] for row in json.loads(guest.run(listing))) > 300, 300)
    guest.run("systemctl stop copier")
    dump, nobody = "sprofd dump --kernel --format counts -o /tmp/counts", "setpriv --reuid nobody --regid nogroup --clear-groups"
    assert "only root and its group" in guest.run(f"{nobody} {dump}", status=1)
    assert "linux-kernel" not in guest.run(f"{nobody} sprofd list")
    guest.run(f"{dump}; systemctl stop sprofd")
    assert_zeroes_are_read(KernelCounts(guest, "/tmp/counts"))

    guest.run(f"mkdir /tmp/bucket; sprofd upload --to /tmp/bucket; rm /tmp/counts; {dump} --from /tmp/bucket")
    assert_zeroes_are_read(KernelCounts(guest, "/tmp/counts"))


def test_each_refusal_is_named(guest):
    """Lockdown lasts until the guest is switched off, so this comes last."""
    if guest.kernel == "5.10":
        limited = "ulimit -l 1024; setpriv --bounding-set=-sys_resource sprofd doctor"
        assert "limit on locked memory" in guest.run(limited, status=1)
    dump = "sprofd dump --kernel --duration 1s --format counts -o /run/counts"
    if guest.kernel != "5.10":
        assert "kptr_restrict" in guest.run(f"echo 2 >/proc/sys/kernel/kptr_restrict; {dump}", status=1)
    guest.run("echo confidentiality >/sys/kernel/security/lockdown")
    for command in ["sprofd doctor"] + [dump] * (guest.kernel != "5.10"):
        assert "lockdown=integrity" in guest.run(command, status=1)
