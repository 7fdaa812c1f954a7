"""The benchmarks' instruments, checked on programs whose counts are known."""

import random
import re
import sys
import time
from collections import Counter

from support import PROGRAMS, ROOT, build, needs_program, run

sys.path.append(str(ROOT))

from bench.lib import binaries, callgrind, harness, racing, recording, timing
from bench.subjects import editing
from bench.suites import accuracy

DISPATCH = """
    static volatile int sink;
    void often(void) { sink++; }
    void seldom(void) { sink--; }
    void (*volatile targets[])(void) = {seldom, often, often, often};
    int main(void) { for (int i = 0; i < 4000; i++) targets[i % 4](); }
"""


@needs_program("valgrind")
def test_the_oracle_counts_each_indirect_target_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(harness, "WORK", tmp_path)
    (tmp_path / "dispatch.c").write_text(DISPATCH)
    binary = build(tmp_path / "dispatch", tmp_path / "dispatch.c", flags=["-O1"])
    functions = binaries.function_addresses(binary)

    exact = callgrind.exact_counts([binary], [])

    sites = accuracy.targets_by_site(exact.branches, binaries.disassemble(binary), "call")
    assert list(sites.values()) == [{functions["often"]: 3000, functions["seldom"]: 1000}]
    assert exact.instructions[functions["often"]] == 3000
    assert [exact.instructions[site] for site in sites] == [4000]


def test_overlap_compares_the_shares_of_instructions_within_ranges(tmp_path):
    (tmp_path / "counts").write_text("2\n0-4:30\n4-9:10\n1\n9->0:10\n")
    counts = recording.read_unsymbolized(tmp_path / "counts", base=0x1000)
    ours = accuracy.instruction_counts(counts, [0x1000, 0x1004, 0x1009, 0x100A])

    assert ours == Counter({0x1000: 30, 0x1004: 40, 0x1009: 10})
    assert accuracy.overlap(ours, Counter({0x1000: 1, 0x100A: 1})) == 30 / 80


def test_a_stop_is_named_by_its_instruction_with_any_prefix(tmp_path, monkeypatch):
    monkeypatch.setattr(harness, "WORK", tmp_path)
    (tmp_path / "code").write_bytes(bytes.fromhex("f3a4 f0ff00 0fa2") + bytes(16))

    names = binaries.mnemonics_at(tmp_path / "code", [5, 0, 2])

    assert names == ["cpuid", "rep movsb", "lock inc"]


def test_speed_ups_are_taken_within_each_round():
    def runs(*seconds):
        return [timing.Usage(each, each, 0, "same") for each in seconds]

    speedups = timing.speedups({"old": runs(2, 9, 4), "new": runs(1, 3, 1)}, "old")

    assert f"{timing.spread(speedups['new']):.1f}" == "3.0 (2.5-3.5)"


def test_commands_take_turns_and_never_run_at_once(tmp_path):
    log = tmp_path / "log"
    writing = ("import sys, time\nlog = open(sys.argv[1], 'ab', 0)\n"
               "for tick in range(300):\n"
               "    while time.process_time() < tick / 1000: pass\n"
               "    log.write(sys.argv[2].encode())\n"
               "print(sys.argv[2])")

    usages = timing.measure_in_turns({name: [sys.executable, "-c", writing, log, name]
                                      for name in "ab"})

    assert {name: usage.output for name, usage in usages.items()} == {"a": "a\n", "b": "b\n"}
    assert 2 < len(re.findall("a+|b+", log.read_text())) < 200


def test_edits_move_lines_but_leave_the_optimized_code_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setattr(editing, "EDITED_SHARE", 1)
    original = (PROGRAMS / "convert" / "machine.c").read_text()

    def assembly(text):
        flags = ["-O2", "-S", "-I", PROGRAMS / "convert", "-x", "c", "-", "-o", "-"]
        return re.sub(r"#.*|\.L\w+", "", run("clang-19", *flags, input=text).stdout).split()

    for seed in range(4):
        edited = editing.edited_text(original, random.Random(seed))
        assert edited.count("\n") > original.count("\n")
        assert assembly(edited) == assembly(original)


def test_a_row_is_compared_with_the_reference_on_its_own_programs(capsys):
    results = {"small": {"PGO": [1.2], "ours": [1.1]}, "large": {"PGO": [1.875]}}

    racing.print_speedups(results, "PGO")

    rows = [re.split(r" *\| *", line)[1:-1] for line in capsys.readouterr().out.splitlines()]
    assert [row[-2:] for row in rows if row[:1] == ["PGO"]] == [["1.500", "100%"]]
    assert [row[1:] for row in rows if row[:1] == ["ours"]] == [
        ["1.100 (1.100-1.100)", "", "1.100", "50%"],
        ["-10.0", "", "-10.0"],
    ]


def test_a_cached_folder_is_filled_once_for_all_who_ask_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(harness, "WORK", tmp_path)
    fills = []

    def ask(version):
        harness.cached("a/b", [version], lambda _: (time.sleep(0.05), fills.append(version)))

    harness.in_parallel(ask, ["old"] * 4)
    ask("new")

    assert fills == ["old", "new"]
