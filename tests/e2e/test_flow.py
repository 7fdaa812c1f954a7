"""Flow repair turns timer samples into edges and calls, and fills the gaps of few traces."""

import random
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
from profiles import SOURCES, addresses, convert, needs_x86, parse, trace, write
from support import PROFILING_FLAGS, build, run

pytestmark = needs_x86

FUNCTIONS = "main table split split.cold tail_call leaf rarely"
BUILDS = {
    "clang": ("clang-19", PROFILING_FLAGS),
    "clang-fixed": ("clang-19", [*PROFILING_FLAGS, "-fno-pic", "-no-pie"]),
    "gcc": ("gcc", ["-O2", "-g"]),
}

# The short way to `after` passes through the call of `stop`.
NEVER_RETURNS = """
.type stop, @function
stop: ud2
.size stop, . - stop
.globl main
.type main, @function
main: jne far
near: call stop
after: ret
far: .rept 20; inc %eax; .endr; jmp after
.size main, . - main
.section .note.GNU-stack, ""
"""

RANDOM_CODE = {
    "x86_64": ["inc %eax"] * 6
    + ["jne {label}"] * 4
    + ["jmp {label}", "call {function}", "jmp {function}", "jmp *%rax", "ret", "nop", "ud2"],
    "aarch64": ["add x0, x0, 1"] * 6
    + ["b.ne {label}"] * 4
    + ["b {label}", "bl {function}", "b {function}", "br x0", "ret", "nop", "brk 0"],
}


@dataclass
class Subject:
    program: Path
    code: dict  # ELF address -> (symbol, instruction), for FUNCTIONS

    def counts(self, *arguments):
        """How often each instruction ran and each branch was taken, as BOLT is told."""
        instructions, branches = Counter(), Counter()
        for line in convert(self.program, "--format", "bolt", *arguments).splitlines():
            kind, first, second, count = line.split()[:4]
            first, second = int(first, 16), int(second, 16)
            if kind == "B":
                branches[first, second] = int(count)
            elif kind == "F":
                instructions.update({at: int(count) for at in self.code if first <= at <= second})
        return instructions, branches

    def write(self, path, ranges, branches=()):
        headers = run("readelf", "-lW", self.program).stdout
        base = int(re.search(r"LOAD +\S+ (\S+) .* R E", headers)[1], 16)
        lines = [len(ranges), *(f"{a - base:x}-{b - base:x}:{n}" for a, b, n in ranges)]
        lines += [len(branches), *(f"{a - base:x}->{b - base:x}:{n}" for a, b, n in branches)]
        return write(path, "".join(f"{line}\n" for line in lines))

    def samples(self, path, counts):
        return self.write(path, [(at, at, count) for at, count in counts.items()])

    def find(self, symbol, pattern=""):
        return [a for a, (s, text) in self.code.items() if s == symbol and re.search(pattern, text)]

    def own(self, branches):
        """The jumps and calls among FUNCTIONS."""
        return {
            (source, target): count
            for (source, target), count in branches.items()
            if source in self.code and target in self.code and "ret" not in self.code[source][1]
        }


@pytest.fixture(name="subject", scope="module", params=BUILDS)
def built_subject(request, tmp_path_factory):
    compiler, flags = BUILDS[request.param]
    program = tmp_path_factory.mktemp("paths") / "paths"
    build(program, SOURCES / "paths.c", flags=flags, compiler=compiler)
    listing, code = run("llvm-objdump-19", "-d", "--no-show-raw-insn", program).stdout, {}
    for symbol, body in re.findall(r"<(\S+)>:\n(.*?)\n\n", listing, re.DOTALL):
        if symbol in FUNCTIONS.split():
            rows = re.findall(r"(?m)^ *(\w+):\s+(.*)", body)
            code |= {int(at, 16): (symbol, text) for at, text in rows}
    subject = Subject(program, code)
    assert subject.find("table", r"jmpq?\s+\*") and subject.find("tail_call", r"jmp.*<leaf>")
    assert compiler != "gcc" or subject.find("split.cold")
    subject.instructions, subject.branches = subject.counts("--raw", trace(program))
    return subject


def overlap(ours, exact):
    return sum(
        min(count / sum(ours.values()), exact.get(key, 0) / sum(exact.values()))
        for key, count in ours.items()
    )


def test_timer_samples_give_the_branches_that_ran(subject, tmp_path):
    instructions, branches = subject.counts(subject.samples(tmp_path / "ip", subject.instructions))
    assert set(instructions) == set(subject.instructions)
    ours, exact = subject.own(branches), subject.own(subject.branches)
    assert overlap(ours, exact) > 0.7
    assert {pair for pair, count in ours.items() if count > 256} <= set(exact)
    (jump,) = subject.find("table", r"jmpq?\s+\*")
    assert len([pair for pair in exact if pair[0] == jump and pair not in ours]) <= 1


def test_what_enters_an_instruction_runs_it(subject, tmp_path):
    noisy = {at: 1 + at * 7919 % 50 for at in subject.instructions if at % 3 == 0}
    instructions, branches = subject.counts(subject.samples(tmp_path / "ip", noisy))
    entries = set(addresses(subject.program).values()) - set(subject.find("split.cold"))
    order = sorted(subject.code)
    for before, at in zip(order, order[1:]):
        text = subject.code[before][1]
        taken = sum(n for (source, _), n in branches.items() if source == before)
        onward = instructions[before] - (0 if "call" in text else taken)
        if re.match("ret|jmp", text) or subject.code[before][0] != subject.code[at][0]:
            onward = 0
        arrivals = sum(n for (_, target), n in branches.items() if target == at)
        assert at in entries or instructions[at] == onward + arrivals, hex(at)


def test_one_sample_gives_a_whole_path_with_its_entry_and_its_calls(subject, tmp_path):
    part = "split.cold" if subject.find("split.cold") else "split"
    samples = subject.samples(tmp_path / "ip", {subject.find(part, "<rarely>")[0]: 1})
    split = parse(convert(subject.program, samples))["split"]
    assert split.head > 0
    assert sorted(split.sites, key=list) == [{"leaf": split.head}, {"rarely": split.head}]
    raw = parse(convert(subject.program, samples, "--raw"))["split"]
    assert (raw.head, raw.sites) == (0, [])


def test_code_after_a_call_that_never_returns_is_not_reached_through_it(tmp_path):
    source = write(tmp_path / "stop.s", NEVER_RETURNS)
    program = build(tmp_path / "stop", source, flags=[])
    at = addresses(program)
    stop = Subject(program, dict.fromkeys(at.values()))
    instructions, branches = stop.counts(stop.samples(tmp_path / "ip", {at["after"]: 9}))
    assert instructions[at["far"]] == instructions[at["after"]] > 0
    assert not instructions[at["near"]] and at["stop"] not in {target for _, target in branches}


def test_tail_call_is_a_call(subject, tmp_path):
    samples = subject.samples(tmp_path / "ip", {subject.find("tail_call")[1]: 5})
    caller = parse(convert(subject.program, samples))["tail_call"]
    assert caller.sites == [{"leaf": caller.head}]


def test_stalled_instruction_does_not_make_its_function_hot(subject, tmp_path):
    even = dict.fromkeys(subject.find("split", r"^(?!nop|data16|cs)"), 100)
    stalled = {**even, subject.find("split", "xor")[-1]: 100 * len(even)}
    calm, slow = (
        parse(convert(subject.program, subject.samples(tmp_path / "ip", counts)))["split"].head
        for counts in (even, stalled)
    )
    assert calm <= slow < 1.6 * calm  # by its samples alone, it would be twice as hot


def test_few_traces_are_completed_and_many_are_left(subject, tmp_path):
    main, (call,) = subject.find("main"), subject.find("main", "<split>")
    after, (end,) = main[main.index(call) + 1], subject.find("main", "<tail_call>")
    target = addresses(subject.program)["tail_call"]
    for count, is_completed in (30, True), (3_000_000, False):
        piece = subject.write(tmp_path / "piece", [(after, end, count)], [(end, target, count)])
        instructions, _ = subject.counts(piece)
        assert bool(instructions[call]) == bool(instructions[main[0]]) == is_completed
        assert instructions[end] == (instructions[call] if is_completed else count)


def test_traces_that_missed_nothing_are_left_as_they_are(subject):
    repaired, raw = (
        parse(convert(subject.program, f"{subject.program}.script", *options))
        for options in ([], ["--raw"])
    )
    assert all(repaired[name].lines == raw[name].lines for name in ("table", "leaf", "tail_call"))


def test_formats_that_tell_what_was_measured_are_not_repaired(subject, tmp_path):
    samples = subject.samples(tmp_path / "ip", {subject.find("leaf")[1]: 5})
    assert convert(subject.program, samples, "--format", "unsymbolized") == samples.read_text()


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "aarch64-linux-gnu"])
def test_random_code_keeps_every_sample(target, tmp_path):
    dice, lines, sampled = random.Random(1), [], []
    spellings = RANDOM_CODE[target.partition("-")[0]]
    for function in range(60):
        size = dice.randrange(1, 150)
        lines += [f".type f{function}, @function", f"f{function}:"]
        for number in range(size):
            text = dice.choice(spellings).format(
                label=f"l{function}_{dice.randrange(size)}", function=f"f{dice.randrange(60)}"
            )
            lines.append(f"l{function}_{number}: {text}")
            sampled += [f"l{function}_{number}"] * (text == spellings[0] and dice.random() < 0.3)
        lines.append(f".size f{function}, . - f{function}")
    flags = f"--target={target} -shared -nostdlib -fuse-ld=lld-19 -Wl,-z,separate-code".split()
    source = write(tmp_path / "random.s", "\n".join(lines) + "\n")
    library = build(tmp_path / "random.so", source, flags=flags)
    at = addresses(library)
    counts = {at[label]: dice.randrange(1, 10 ** dice.randrange(1, 8)) for label in sampled}
    code = Subject(library, counts)
    instructions, branches = code.counts(code.samples(tmp_path / "ip", counts))
    assert set(instructions) == set(counts) and len(branches) > 60
    assert max(branches.values()) < 2 * 256 * sum(counts.values())
