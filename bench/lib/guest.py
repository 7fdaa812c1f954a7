"""An emulated machine that boots one of our own kernels, runs a script, and stops."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.lib import debian
from bench.lib.harness import Failure, Word, fresh_folder, run

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tracefs tracefs /sys/kernel/tracing
mount -t tmpfs tmpfs /tmp
ip link set lo up
cd /out
sh -e /script >output 2>&1
echo $? >status
stty -F /dev/ttyS1 raw
tar -c . | gzip -1 >/dev/ttyS1
stty -F /dev/ttyS1 raw
reboot -f
"""

# By the host's clock, an emulated tick would run out of time at once. This one counts instructions,
# which allows only one CPU, and the guest takes them for those of a real CPU.
INSTRUCTIONS_PER_NS = 4


@dataclass(frozen=True)
class Machine:
    hardware: Sequence[Word]
    counter_khz: int  # what the guest is told of its time-stamp counter
    boot: str = ""
    slowdown: int = 1  # of QEMU's own clock
    emulator: Sequence[Word] = ("qemu-system-x86_64",)


COUNTING = Machine(["-icount", "shift=0,sleep=off"], INSTRUCTIONS_PER_NS * 10**6)


def newer_emulator() -> list[Word]:
    """With several CPUs, QEMU 7.2 may go on running code that another CPU has rewritten."""
    root = debian.unpacked("qemu-system-x86", "qemu-system-common", "qemu-system-data", "seabios",
                           suite=f"{debian.RELEASE}-backports")
    return ["env", f"QEMU_MODULE_DIR={root}/usr/lib/x86_64-linux-gnu/qemu", root / "usr/bin/qemu-system-x86_64",
            "-L", root / "usr/share/seabios", "-L", root / "usr/share/qemu"]


def make_initrd(folder: Path, script: str, files: Sequence[Path]) -> None:
    tree = folder / "tree"
    for name in ("bin", "proc", "sys", "dev", "tmp", "out"):
        (tree / name).mkdir(parents=True)
    for file in (Path("/bin/busybox"), *files):
        shutil.copy(file, tree / "bin")
        needs = subprocess.run(["ldd", file], capture_output=True, text=True).stdout
        for library in re.findall(r"(/\S+) \(0x", needs):
            run("cp", "--dereference", "--parents", library, tree)
    (tree / "script").write_text(script)
    (tree / "init").write_text(INIT)
    (tree / "init").chmod(0o755)
    run("sh", "-c", "find . | cpio -o -H newc >../initrd", cwd=tree)
    shutil.rmtree(tree)


def run_guest(name: str, kernel: Path, machine: Machine, script: str, files: Sequence[Path],
              seconds: int = 1800) -> Path:
    """`files` go to /bin. Returns the folder that QEMU ran in. That has the kernel's messages in
    `console`, and in `out` the files that the script left, with its own messages in `output`."""
    folder = fresh_folder(f"guests/{name}")
    make_initrd(folder, script, files)
    boot = (f"console=ttyS0 loglevel=5 panic=-1 no_timer_check tsc=reliable "
            f"tsc_early_khz={machine.counter_khz} {machine.boot}")
    clock = ["faketime", "-m", "-f", f"+0 x{1 / machine.slowdown}"] if machine.slowdown > 1 else []
    run("timeout", str(seconds), *clock, *machine.emulator, "-accel", "tcg", "-cpu", "max,-cx16", "-m", "2G",
        "-nic", "none", "-nodefaults", "-display", "none", "-no-reboot", "-device", "edu",
        "-kernel", kernel / "arch/x86/boot/bzImage", "-initrd", "initrd", "-append", boot,
        "-serial", "file:console", "-serial", "file:out.tgz", *machine.hardware, cwd=folder)
    (folder / "initrd").unlink()
    if not (folder / "out.tgz").stat().st_size:
        raise Failure(f"the guest has crashed; see {folder}/console")
    run("tar", "-xf", "out.tgz", "--one-top-level=out", cwd=folder)
    if int((folder / "out" / "status").read_text()):
        raise Failure(f"the guest's script has failed:\n{(folder / 'out' / 'output').read_text()[-3000:]}")
    return folder
