"""Counts become the profile that llvm-profgen makes of them, but for what differs on purpose."""

import random
import re

import pytest
from profiles import (
    MACHINE,
    addresses,
    assert_raw_equals_profgen,
    convert,
    llvm_text,
    needs_x86,
    parse,
    profgen,
    trace,
    traced,
    write,
)
from support import PROFILING_FLAGS, build, run, sprofd

pytestmark = needs_x86


@pytest.mark.parametrize(
    "name, compiler", [("machine", "clang-19"), ("shapes", "clang++-19"), ("machine", "gcc")]
)
def test_raw_profile_equals_llvm_profgens(name, compiler, tmp_path):
    functions = assert_raw_equals_profgen(*traced(name, compiler), tmp_path)
    assert any(function.inlinees for function in functions.values())
    assert any(len(site) > 1 for function in functions.values() for site in function.sites)


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O3 -funroll-loops -gdwarf-4",
        "-flto=thin -fuse-ld=lld-19",
        "-funique-internal-linkage-names",
        "-fbasic-block-sections=all",
        "-mllvm -enable-fs-discriminator",
    ],
)
def test_raw_profile_equals_llvm_profgens_with(flags, tmp_path):
    program = build(tmp_path / "machine", *MACHINE, flags=PROFILING_FLAGS + flags.split())
    assert "main" in assert_raw_equals_profgen(program, trace(program), tmp_path)


def test_ranges_and_branches_equal_llvm_profgens_outside_the_plt(tmp_path):
    program, script = traced("shapes")
    without_pids = write(tmp_path / "script", re.sub(r"(?m)^ *\d+ ", "", script.read_text()))
    theirs = profgen(program, f"--perfscript={without_pids}", tmp_path, "--skip-symbolization")
    ours = convert(program, script, "--format", "unsymbolized")
    text_start = addresses(program)["_start"]

    def in_text(listing):
        pairs = re.findall(r"(\w+)(->?)(\w+):(\d+)", listing)
        inside = range(text_start - 0x1000, 1 << 32)
        return [pair for pair in pairs if int(pair[0], 16) in inside and int(pair[2], 16) in inside]

    assert in_text(ours) == in_text(theirs.read_text())
    assert len(in_text(ours)) > 50
    assert "fffffffffffff001->" in ours and "fffffffffffff001->" in theirs.read_text()


def test_random_ranges_are_counted_as_llvm_profgen_counts_them(tmp_path):
    program, script = traced("shapes", "clang++-19")
    real = convert(program, script, "--format", "unsymbolized")
    places = sorted({int(end, 16) for pair in re.findall(r"(\w+)-(\w+):", real) for end in pair})
    seeded = random.Random(1)
    for _ in range(5):
        ranges = {tuple(sorted(seeded.sample(places, 2))) for _ in range(4)}
        lines = [f"{low:x}-{high:x}:{seeded.randrange(1, 999)}" for low, high in ranges]
        counts = write(tmp_path / "counts.txt", "\n".join([str(len(lines)), *lines, "0\n"]))
        expected = llvm_text(profgen(program, f"--unsymbolized-profile={counts}", tmp_path))
        assert convert(program, "--raw", counts) == expected


def test_indirect_site_carries_each_targets_share():
    functions = parse(convert(*traced("machine")))
    (site,) = (site for site in functions["run_machine"].sites if "negate" in site)
    # One branch in 31 is in two samples.
    assert site == pytest.approx({"twice": 40, "square": 20, "negate": 10}, abs=3)
    assert "never_called" not in functions
    assert 0 in functions["run_machine"].lines.values()


def test_tail_call_is_a_call():
    assert "square" in parse(convert(*traced("machine")))["step"].targets


def test_gccs_discriminators_are_not_taken_for_unrolling():
    functions = parse(convert(*traced("machine", "gcc")))
    assert not any("." in location for location in functions["run_machine"].lines)
    assert max(functions["run_machine"].lines.values()) == pytest.approx(70, abs=5)


def test_arm64_is_counted_as_llvm_profgen_counts_it(tmp_path):
    target = "--target=aarch64-linux-gnu -shared -nostdlib -fuse-ld=lld-19 -Wl,-Bsymbolic"
    library = build(tmp_path / "arm64.so", MACHINE[2], flags=PROFILING_FLAGS + target.split())
    code = run("llvm-objdump-19", "-d", "--no-show-raw-insn", library).stdout
    loop_end, loop_start = re.findall(r"(\w+):\s+b\.ne\s+0x(\w+)", code)[-1]
    call, callee = re.search(r"(\w+):\s+bl\s+0x(\w+)", code).groups()
    records = [
        (f"{int(call, 16) + 4:x}", callee),
        (call, call),
        *[(loop_end, loop_start)] * 3,
        (call, callee),
    ]
    line = " ".join(f"0x{start}/0x{end}/P/-/-/0" for start, end in records)
    script = write(tmp_path / "script", f" {callee} {line}\n")
    functions = assert_raw_equals_profgen(library, script, tmp_path)
    assert "checksum" in functions["never_called"].targets
    assert "2 impossible ranges" in sprofd("convert", "--binary", library, script).stderr
