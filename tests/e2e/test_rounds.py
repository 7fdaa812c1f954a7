"""The profile of an optimized build says what that of the plain build said."""

import random
import re

import pytest
from profiles import addresses, clang_remarks, convert, needs_x86, parse, trace, write
from support import PROFILING_FLAGS, build, run, sprofd

ASKING = """\
int never(void) { return 0; }
volatile int sink;
int ask(int (*const *questions)(void), int count) {
#pragma nounroll
    do
        if ((*questions++)())
            sink = count;
    while (--count);
    return sink;
}
"""


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "aarch64-linux-gnu"])
@pytest.mark.parametrize("kind", ["-fPIE -pie", "-fno-pic -no-pie", "-fPIC -shared"])
def test_a_promoted_target_that_left_no_code_is_named_again(tmp_path, target, kind):
    source = write(tmp_path / "ask.c", ASKING)
    profile = write(tmp_path / "first", "ask:9000:10\n 3: 1000 never:1000\n 4: 0\n 5: 1000\n 6: 10\n")
    program = tmp_path / "app"
    own = [f"--target={target}", *kind.split(), "-nostdlib", "-fuse-ld=lld", "-Wl,-e,ask"]
    assert clang_remarks(profile, source, flags=own, output=program) == ({"never"}, {"never"})
    code = run("llvm-objdump-19", "--disassemble-symbols=ask", program).stdout
    start, end = addresses(program)["ask"], int(re.search(r"(\w+):.*\tret", code)[1], 16)
    base = int(re.search(r"LOAD +\S+ (\S+).* E ", run("readelf", "-lW", program).stdout)[1], 16)
    base &= ~0xFFF
    counts = write(tmp_path / "counts", f"1\n{start - base:x}-{end - base:x}:70\n0\n")
    assert parse(convert(program, counts, "--raw"))["ask"].calls == {}
    assert parse(convert(program, counts))["ask"].calls == {"3": {"never": 70}}


TURNS = 256

CHECKING = """\
volatile int sink; long depth, width, limit = 100;
__attribute__((noinline)) void check(void) {
    if (depth > limit &&
        width > limit)
        sink = 1;
}
int main(void) { for (int turn = 0; turn < 256; turn++) { check(); asm("" ::: "memory"); } }
"""


@needs_x86
def test_a_condition_that_is_never_reached_is_known_for_that_in_every_round(tmp_path):
    source, profile = write(tmp_path / "app.c", CHECKING), tmp_path / "profile"

    def second_condition(flags):
        program = build(tmp_path / "app", source, flags=["-O2", *flags])
        write(profile, convert(program, trace(program)))
        lines = parse(profile.read_text())["check"].lines
        return [count for line, count in lines.items() if line.split(".")[0] == "2"]

    assert second_condition(PROFILING_FLAGS) == []
    assert second_condition(sprofd("flags").stdout.split()) == [0]
    for _ in range(2):
        assert second_condition(sprofd("flags", profile).stdout.split()) == [0]


def random_block(draw, depth, turns, lines):
    """Appends statements to `lines`, each with the number of times that it runs."""
    for _ in range(draw.randint(1, 2)):
        if depth:
            bit = 1 << draw.randrange(8)
            lines.append((f"if (turn & source & {bit}) {{", len(turns)))
            random_block(draw, depth - 1, [turn for turn in turns if turn & bit], lines)
            lines.append(("} else {", None))
            random_block(draw, depth - 1, [turn for turn in turns if not turn & bit], lines)
            lines.append(("}", None))
        lines.append((f"sinks[{len(lines)}] = {len(lines)};", len(turns)))


@needs_x86
@pytest.mark.parametrize("seed", range(4))
def test_a_line_has_its_exact_count_however_it_was_copied(tmp_path, seed):
    lines = [("__attribute__((noinline)) void work(unsigned turn) {", None)]
    random_block(random.Random(seed), 3, range(TURNS), lines)
    source = write(tmp_path / "app.c", "\n".join([
        "volatile unsigned source = 255, sinks[999];", *(text for text, _ in lines), "}",
        f"int main(void) {{ for (unsigned turn = 0; turn < {TURNS}; turn++) work(turn); }}"]))
    flags = ["-O2", *sprofd("flags").stdout.split(), "-mllvm", "-tail-dup-placement-threshold=8"]
    program = build(tmp_path / "app", source, flags=flags)
    truth = {str(offset): count for offset, (_, count) in enumerate(lines) if count is not None}
    script = trace(program)
    counted, greatest = (parse(convert(program, script, *options))["work"].lines
                         for options in ([], ["--raw"]))
    assert {offset: counted[offset] for offset in truth} == truth
    assert any(greatest[offset] < truth[offset] for offset in truth)


@needs_x86
def test_a_static_function_of_a_header_has_the_sum_of_its_units(tmp_path):
    write(tmp_path / "shared.h", "extern volatile int sink;\n"
          "__attribute__((noinline)) static void poke(void) {\n sink = 1;\n}\n")
    loop = '#include "shared.h"\nint %s(void) { for (int i = 0; i < %d; i++) poke(); return %s; }\n'
    sources = [write(tmp_path / "a.c", "volatile int sink;" + "\n" + loop % ("other", 30, "0")),
               write(tmp_path / "b.c", "int other(void);\n" + loop % ("main", 50, "other()"))]
    program = build(tmp_path / "app", *sources, flags=PROFILING_FLAGS)
    assert parse(convert(program, trace(program)))["poke"].lines["1"] == 80
