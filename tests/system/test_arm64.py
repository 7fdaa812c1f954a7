"""The arm64 package, under systemd in an emulated machine, on each of Debian's two kernels."""

import base64
import json
import os
import shutil
from pathlib import Path

import pytest
from arm64 import HERE, PROTECTED, TARGET, cross_build
from daemons import wait_until
from guest import IMAGES, Guest, image_for
from kernel_counts import COPY_ZEROES, KernelCounts
from profiles import clang_remarks, convert, llvm_text, parse, profgen, write
from support import PROGRAMS, build

pytestmark = pytest.mark.skipif(
    os.geteuid() != 0 or not all(map(shutil.which, ["qemu-system-aarch64", "mmdebstrap", "debugfs"])),
    reason="the virtual machine needs root and the packages of './setup guest arm64'",
)

SHARES = {"most": 80 / 140, "some": 40 / 140, "least": 20 / 140}
STEPS = ["step_a", "step_b", "step_c", "step_d"]
LOOP_OF_32_BITS = """
.globl _start
_start: ldr r0, =30000000
1: subs r0, r0, 1; bne 1b
mov r7, 1; svc 0
"""


class Arm64Guest(Guest):
    """Its clock counts instructions, a nanosecond each. By the host's clock, an emulated tick would
    run out of time at once."""

    patience_seconds = 900

    def __init__(self, kernel, *arguments):
        self.kernel = kernel
        super().__init__(*arguments)

    def hardware(self):
        machine = ["qemu-system-aarch64", "-M", "virt,mte=on", "-cpu", "max,pauth-impdef=on,sve128=on",
                   "-icount", "shift=0", "-smp", "2", "-kernel", self.image / f"vmlinuz-{self.kernel}",
                   "-device", "pci-serial,chardev=shell"]
        return machine, "console=ttyAMA0"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    cross_build(folder / "shares", "shares.c", flags=[PROTECTED])
    cross_build(folder / "per_caller", "per_caller.c", flags=[PROTECTED])
    cross_build(folder / "hazards", HERE / "hazards.c", flags=[PROTECTED])
    build(folder / "narrow", write(tmp_path_factory.mktemp("source") / "narrow.s", LOOP_OF_32_BITS),
          flags=["--target=armv7a-linux-gnueabihf", "-nostdlib", "-static", "-fuse-ld=lld-19"])
    return folder


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def guest(request, programs, tmp_path_factory):
    package = Path(os.environ["SPROFD_ARM64_PACKAGE"])
    image = image_for(package, Path(__file__).with_name("arm64_image.sh"), IMAGES.with_name("guest-arm64"))
    machine = Arm64Guest(request.param, image, tmp_path_factory.mktemp("guest"),
                         [package, *programs.iterdir()])
    try:
        machine.await_shell()
        assert machine.run("uname -r").startswith(f"{request.param}.")
        machine.run("dpkg -i /opt/*.deb")
        yield machine
    finally:
        machine.power_off()


def record(guest, folder, command):
    """The file of its counts, on this machine, and the statistics."""
    guest.run("sprofd record --source runahead --overhead 20 --format counts -o /run/counts "
              f"--stats /run/stats -- /opt/{command}")
    counts = folder / "counts"
    counts.write_bytes(base64.b64decode(guest.run("base64 /run/counts")))
    stats = json.loads(guest.run("cat /run/stats"))
    print(stats["ends"], {name: count for name, count in stats["drops"].items() if count})
    return counts, stats


def share_of_ends(stats, *causes):
    return sum(stats["ends"][cause] for cause in causes) / sum(stats["ends"].values())


def assert_promoted(text, folder):
    (targets,) = [calls for calls in parse(text)["dispatch"].sites if "most" in calls]
    print(targets)
    assert {name: count / sum(targets.values()) for name, count in targets.items()} == pytest.approx(
        SHARES, abs=0.03)
    promoted, _ = clang_remarks(write(folder / "shares.prof", text), PROGRAMS / "shares.c",
                                flags=[*TARGET, PROTECTED], output=folder / "rebuilt")
    assert "most" in promoted


def test_a_call_in_a_thread_gets_its_shares_and_clang_promotes_it(guest, programs, tmp_path):
    counts, stats = record(guest, tmp_path, "shares 150000 threads")
    assert stats["branches"] > 20 * sum(stats["ends"].values())
    assert share_of_ends(stats, "full", "time") > 0.9
    assert_promoted(convert(programs / "shares", counts), tmp_path)

    ranges = write(tmp_path / "ranges", convert(programs / "shares", counts, "--format", "unsymbolized"))
    expected = llvm_text(profgen(programs / "shares", f"--unsymbolized-profile={ranges}", tmp_path))
    assert convert(programs / "shares", "--raw", ranges) == expected
    assert guest.run("sprofd convert --format text --binary /opt/shares /run/counts 2>/dev/null"
                     ) == convert(programs / "shares", counts)


def test_a_signed_return_address_on_the_stack_gives_the_caller(guest, programs, tmp_path):
    counts, _ = record(guest, tmp_path, "per_caller 20000")
    main = parse(convert(programs / "per_caller", counts))["main"]
    nested = [function.targets for (_, name), function in main.inlinees.items() if name == "apply"]
    assert sorted(map(sorted, nested)) == [[step] for step in STEPS]


@pytest.fixture(scope="module")
def hazards(guest, programs, tmp_path_factory):
    """The calls that traces saw in each loop, beside those in the plain one; and the statistics."""
    counts, stats = record(guest, tmp_path_factory.mktemp("hazards"), "hazards /opt/narrow")
    functions = parse(convert(programs / "hazards", "--raw", counts))
    assert not any("mistaken" in function.targets for function in functions.values())
    calls = {name: sum(site.get("expected", 0) for site in function.sites)
             for name, function in functions.items()}
    print(calls)
    return {name: count / calls["plain"] for name, count in calls.items()}, stats


@pytest.mark.parametrize("loop", ["tagged_address", "thread_storage", "clock_call", "short_copy", "execute_only"])
def test_traces_get_round_the_loop(hazards, loop):
    assert hazards[0][loop] > 0.3


@pytest.mark.parametrize("loop", ["tagged_memory", "ring_of_perf"])
def test_guarded_memory_is_never_read(hazards, loop):
    """A trace that starts after the load sees one call, and short traces are made up for."""
    assert hazards[0][loop] < 0.25


def test_a_process_of_32_bits_is_left_alone(hazards):
    assert hazards[1]["drops"]["mode"] > 10


def test_the_kernel_gives_timer_samples(guest):
    said = guest.run(f"sprofd record --kernel --format counts -o /run/counts -- {COPY_ZEROES} count=200000")
    assert "run-ahead in the kernel needs x86-64" in said
    counts = KernelCounts(guest, "/run/counts")
    assert counts.ranges["vfs_read", "vfs_read"] and not counts.branches


def test_the_service_runs_ahead_and_its_profile_promotes_the_call(guest, tmp_path):
    guest.run("printf '[budget]\\ncpu = 20%%\\n' >/etc/sprofd.conf")
    guest.run("systemctl enable --now sprofd || { journalctl -u sprofd; exit 1; }")
    status = json.loads(guest.run("sprofd status --json"))
    assert status["sampling"] and status["source"] == "runahead"
    guest.run("systemd-run --unit shares --uid nobody /opt/shares 1000000000 threads")
    listing = "sleep 1; sprofd list --json --service shares"
    wait_until(lambda: sum(row["samples"] for row in json.loads(guest.run(listing))) > 300, 600)
    guest.run("systemctl stop shares")
    assert_promoted(guest.run("sprofd dump --service shares --format text 2>/dev/null"), tmp_path)
    assert guest.run("systemctl show -P NRestarts sprofd").strip() == "0"
