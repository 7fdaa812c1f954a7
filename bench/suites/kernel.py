"""Sampling the kernel, in an emulated guest: whether it is right, safe, accurate and useful.

ONLY names the parts in `main`, VARIANTS the rows of PATCHINGS, and SOAK_SECONDS the length of the soak.
"""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bench.lib.binaries import code_base, disassemble, function_addresses
from bench.lib.guest import COUNTING, Machine, newer_emulator, run_guest
from bench.lib.harness import SPROFD, Failure, cached, run, selected, start
from bench.lib.recording import Stats, read_unsymbolized
from bench.lib.tables import print_table
from bench.subjects import linux
from bench.suites.accuracy import instruction_counts, overlap

TOOLS = SPROFD.parent / "bench" / "kernel"
LOAD, TRACER = TOOLS / "load", TOOLS / "tracer"
TRACING = "/sys/kernel/tracing"

COUNTED_ROUNDS, SAMPLED_ROUNDS, CHECKED_ROUNDS = 10000, 400000, 15000
CHECKED_PERIOD_NS = 150001
OTHER_SEED = 2
SOAK_PERIOD_NS = 30011  # `record` takes a trace about every 300 µs
SOAK_SECONDS = int(os.environ.get("SOAK_SECONDS", 3600))
SOAK_SLOWDOWN = 20  # of the guest's clock, so that a tick has the time to get somewhere

UNGUARDED = replace(COUNTING, boot="mitigations=off")
GUARDED = replace(COUNTING, boot="spectre_v2=retpoline indirect_target_selection=force pti=on")

# The ways in which the running code differs from the file's: the machine, and how to begin.
PATCHINGS = {
    "plain": (UNGUARDED, "true"),
    "thunks": (GUARDED, "true"),
    "ftrace": (UNGUARDED, f"echo 'tcp_* vfs_*' >{TRACING}/set_ftrace_filter\n"
                          f"echo function >{TRACING}/current_tracer"),
    "module": (GUARDED, "insmod /bin/edu.ko; (while cat /proc/edu >/dev/null; do usleep 200; done) &"),
}


def plain_kernel() -> Path:
    return linux.kernel("plain", "autofdo")


def observed(machine: Machine, kernel: Path) -> Machine:
    """With bench/kernel/observer.c."""
    symbols = function_addresses(kernel / "vmlinux")
    roles = {"first": "common_startup_64", "output": "bpf_ringbuf_output", "switch": "__switch_to_asm",
             "stubs": "irq_entries_start", "yield": r"__resched_curr\S*",
             "entry": r"asm_(exc_\w+|sysvec_\w+|common_interrupt)"}
    arguments = [f"{role}={address - symbols['_text']:x}" for role, pattern in roles.items()
                 for name, address in symbols.items() if re.fullmatch(pattern, name)]
    plugin = ",".join([str(TOOLS / "observer.so"), *arguments])
    return replace(machine, hardware=[*machine.hardware, "-plugin", plugin])


def complete_share(stats: Stats) -> str:
    return f"{(stats['ends']['full'] + stats['ends']['system_call']) / stats['traces']:.1%}"


def is_same_place(ours: str, true: str) -> bool:
    """Where a module or generated code starts is not known, except that it is at a page."""
    return int(ours, 16) % 4096 == int(true, 16) % 4096 if ours[0] == "+" else ours == true


@dataclass
class Comparison:
    """A trace, and what ran until the next interrupt."""

    stop: str
    ours: list[str]
    true: list[str]
    must_yield: bool  # since the tick; the code tests for that

    def right_branches(self) -> int:
        for position, pair in enumerate(zip(self.ours, self.true)):
            if not all(map(is_same_place, *(branch.split(">") for branch in pair))):
                return position
        return min(len(self.ours), len(self.true))

    def is_wrong(self) -> bool:
        if self.right_branches() < min(len(self.ours), len(self.true)):
            return True
        following = self.true[len(self.ours):]
        return bool(following) and self.stop[0] != "+" and int(following[0].split(">")[0], 16) < int(self.stop, 16)


def comparisons(guest: Path) -> Iterator[Comparison]:
    ticks, traces = ((guest / name).read_text().split("\n") for name in ("ticks", "out/traces"))
    for tick, trace in zip(ticks, traces, strict=True):
        if tick.lstrip("!") and trace:
            (went_on, *true), (_, first, stop, *ours) = tick.lstrip("!").split(), trace.split()
            if is_same_place(first, went_on):
                yield Comparison(stop, ours, true, tick[0] == "!")


def check_branches() -> None:
    rows = []
    for name, (machine, beginning) in selected(PATCHINGS, "VARIANTS").items():
        script = f"{beginning}\ntracer {CHECKED_PERIOD_NS} traces 'load {CHECKED_ROUNDS} 1' >stats"
        guest = run_guest(f"branches-{name}", plain_kernel(), observed(machine, plain_kernel()),
                          script, [LOAD, TRACER, linux.driver(plain_kernel())])
        stats, compared = json.loads((guest / "out" / "stats").read_text()), list(comparisons(guest))
        undisturbed = [each for each in compared if not each.must_yield]
        rows.append([name, f"{stats['traces']}", f"{stats['instructions'] // stats['traces']}",
                     complete_share(stats), f"{len(undisturbed)}",
                     f"{sum(each.right_branches() for each in undisturbed)}",
                     f"{sum(each.is_wrong() for each in undisturbed)}",
                     f"{sum(each.must_yield and each.is_wrong() for each in compared)}"])
    print_table("Traces against QEMU's record of what ran next",
                ["Kernel", "Traces", "Mean length", "Complete", "Compared", "Right branches", "Wrong",
                 "Others that yielded"], rows)


def check_device() -> None:
    machine = replace(UNGUARDED, hardware=[*UNGUARDED.hardware, "-D", "reads", "-d",
                                           "trace:memory_region_ops_read"])
    script = (f"insmod /bin/edu.ko\ntracer {CHECKED_PERIOD_NS} traces "
              "'for _ in $(seq 3000); do read line </proc/edu; done' >stats\ncat /proc/edu >reads")
    guest = run_guest("device", plain_kernel(), machine, script, [TRACER, linux.driver(plain_kernel())])
    own = int((guest / "out" / "reads").read_text().split()[0])
    seen = (guest / "reads").read_text().count("edu-mmio")
    stops = re.findall(r"(?m)^\d+ \S+ \+", (guest / "out" / "traces").read_text())
    print_table("Reads of a device's registers", ["Traces that end in its driver", "By the driver", "Others"],
                [[f"{len(stops)}", f"{own}", f"{seen - own}"]])


def soak() -> None:
    """With several CPUs, the guest's counter is the host's."""
    kernel = linux.kernel("checked", "checked")
    host_khz = 1000 * float(re.findall(r"cpu MHz\s*: (\S+)", Path("/proc/cpuinfo").read_text())[0])
    machine = Machine(["-smp", "3,sockets=3"], int(host_khz * SOAK_SLOWDOWN), GUARDED.boot, SOAK_SLOWDOWN,
                      newer_emulator())
    chores = {
        "modules": "insmod /bin/edu.ko; for _ in $(seq 30); do cat /proc/edu >/dev/null; done; rmmod edu",
        "tracing": f"echo function >{TRACING}/current_tracer; sleep 0.2; echo nop >{TRACING}/current_tracer; "
                   f"echo p vfs_read >{TRACING}/kprobe_events; echo 1 >{TRACING}/events/enable; sleep 0.1; "
                   f"echo 0 >{TRACING}/events/enable; echo >{TRACING}/kprobe_events",
        "CPUs": "; ".join(f"echo {state} >/sys/devices/system/cpu/cpu2/online; sleep 0.3" for state in "01"),
        "loads": "load 20 $RANDOM",
    }
    loops = "".join(f"(while [ ! -e stop ]; do {chore}; echo >>{name}; done) & " for name, chore in chores.items())
    script = (f"echo 'tcp_* vfs_* sock_*' >{TRACING}/set_ftrace_filter\ntracer {SOAK_PERIOD_NS} /dev/null "
              f"'{loops} sleep {SOAK_SECONDS // SOAK_SLOWDOWN}; touch stop; wait' >stats\n"
              "grep debug_locks /proc/lockdep_stats >lockdep")
    guest = run_guest("soak", kernel, machine, script, [LOAD, TRACER, linux.driver(kernel)], SOAK_SECONDS + 1800)
    out = guest / "out"
    if (out / "output").read_text() or (out / "lockdep").read_text().split()[1] != "1":
        raise Failure(f"a chore has failed, or lockdep has given up; see {guest}")
    stats = json.loads((out / "stats").read_text())
    warnings = re.findall("BUG:|WARNING:|INFO:|Oops", (guest / "console").read_text())
    print_table(f"{SOAK_SECONDS} seconds under lockdep and KASAN, with so many turns of each chore",
                ["Traces", "Instructions", *chores, "Warnings"],
                [[f"{stats['traces']}", f"{stats['instructions']}",
                  *(f"{(out / name).stat().st_size}" for name in chores), f"{len(warnings)}"]])


@dataclass
class ExactCounts:
    """By ELF address. String instructions are left out, since QEMU counts each of their turns."""

    with_interrupts: Counter[int]
    without: Counter[int]


def exact_counts(kernel: Path, seed: int) -> ExactCounts:
    guest = run_guest("exact", kernel, observed(UNGUARDED, kernel), f"load {COUNTED_ROUNDS} {seed}", [LOAD])
    exact, text = ExactCounts(Counter(), Counter()), code_base(kernel / "vmlinux")
    for line in (guest / "counts").read_text().splitlines():
        offset, on, off, repeats = line.split()
        if not int(repeats):
            exact.with_interrupts[text + int(offset, 16)] += int(on)
            exact.without[text + int(offset, 16)] += int(off)
    return exact


def sampled(kernel: Path, source: str) -> Path:
    """A folder with the counts that `sprofd record` gives."""

    def sample(folder: Path) -> None:
        script = (f"sprofd record --kernel --source {source} --format counts -o counts --stats stats "
                  f"-- load {SAMPLED_ROUNDS} 1")
        guest = run_guest(f"sampled-{source}", kernel, UNGUARDED, script, [LOAD, SPROFD])
        run("cp", guest / "out" / "counts", guest / "out" / "stats", folder)

    return cached(f"kernels/{kernel.name}-{source}", [SPROFD, LOAD, kernel / ".inputs"], sample)


def check_accuracy() -> None:
    vmlinux, exact = plain_kernel() / "vmlinux", exact_counts(plain_kernel(), 1)
    everywhere = exact.with_interrupts + exact.without
    always_on = {address for address in everywhere if not exact.without[address]}
    always_off = {address for address in everywhere if not exact.with_interrupts[address]}
    rows = [["exact", "", "", "", "", f"{sum(everywhere[at] for at in always_off) / everywhere.total():.1%}"]]
    for source in ("runahead", "ip"):
        folder = sampled(plain_kernel(), source)
        run(SPROFD, "convert", "--raw", "--format", "unsymbolized", "--binary", vmlinux, folder / "counts",
            "-o", folder / "ranges")
        ours = instruction_counts(read_unsymbolized(folder / "ranges", code_base(vmlinux)), sorted(everywhere))
        stats = json.loads((folder / "stats").read_text())
        where_on = (Counter({at: counts[at] for at in always_on}) for counts in (ours, everywhere))
        rows.append([source, f"{stats['traces']}", complete_share(stats) if source != "ip" else "",
                     f"{overlap(*where_on):.3f}", f"{overlap(ours, everywhere):.3f}",
                     f"{sum(ours[at] for at in always_off) / ours.total():.1%}"])
    print_table("Sampled counts of instructions against exact ones",
                ["Source", "Samples", "Complete", "Overlap, interrupts on", "Overlap in all",
                 "Share with interrupts off"], rows)


def guarded_targets(kernel: Path) -> set[str]:
    """A promoted call compares its pointer with the target's address."""
    names = {address: name.partition(".")[0] for name, address in function_addresses(kernel / "vmlinux").items()}
    immediates = re.findall(r"cmpq \$(-0x\w+),", "\n".join(disassemble(kernel / "vmlinux").values()))
    return {names[address] for each in immediates if (address := int(each, 16) % 2**64) in names}


def work_of(kernel: Path, seed: int) -> tuple[int, int]:
    """The instructions that run, and the indirect calls among them."""
    exact = exact_counts(kernel, seed)
    counts = exact.with_interrupts + exact.without
    code = disassemble(kernel / "vmlinux")
    return counts.total(), sum(count for at, count in counts.items() if "indirect_thunk" in code.get(at, ""))


def check_gain() -> None:
    before = linux.kernel("linked", "full")
    profile = sampled(before, "runahead") / "kernel.prof"
    run(SPROFD, "convert", "--binary", before / "vmlinux", profile.with_name("counts"), "-o", profile)
    rebuilt = linux.kernel("rebuilt", "full", profile)
    work = zip(("Instructions", "Indirect calls"), *(work_of(each, OTHER_SEED) for each in (before, rebuilt)))
    print_table(f"The kernel's work for {COUNTED_ROUNDS} rounds of the load, with another seed",
                ["", "Plain", "With the profile", "Change"],
                [[name, f"{old}", f"{new}", f"{new / old - 1:+.1%}"] for name, old, new in work])
    promoted = guarded_targets(rebuilt) - guarded_targets(before)
    print(f"Calls to {len(promoted)} functions are promoted: {', '.join(sorted(promoted))}\n")


def main() -> None:
    parts = {"branches": check_branches, "device": check_device, "accuracy": check_accuracy,
             "gain": check_gain, "soak": soak}
    for part in selected(parts).values():
        part()


if __name__ == "__main__":
    start(main)
