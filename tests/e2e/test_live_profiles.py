"""From a running program, by way of `record`, to what the compiler does with its profile."""

from pathlib import Path

import pytest
from profiles import (
    MACHINE,
    SHAPES,
    SOURCES,
    clang_remarks,
    convert,
    llvm_text,
    needs_x86,
    parse,
    write,
)
from support import PROFILING_FLAGS, build, needs_root, run, sprofd

pytestmark = [needs_root, needs_x86]

TWINS = SOURCES / "twins.c"
ROUNDS = 60_000_000


def record(program, *options, rounds=ROUNDS):
    output = Path(f"{program}.out")
    sprofd("record", "-o", output, *options, "--", program, rounds)
    return output


@pytest.mark.parametrize("name, rounds", [("machine", 20_000_000), ("shapes", 3_000_000)])
def test_raw_profile_of_live_counts_equals_llvm_profgens(name, rounds, tmp_path):
    program = build(tmp_path / name, *{"machine": MACHINE, "shapes": SHAPES}[name])
    counts = record(program, "--format", "counts", rounds=rounds)
    text = write(tmp_path / "text", convert(program, counts, "--raw", "--format", "unsymbolized"))
    run(
        "llvm-profgen-19",
        f"--binary={program}",
        f"--unsymbolized-profile={text}",
        "--format=text",
        "-o",
        tmp_path / "expected",
    )
    assert convert(program, counts, "--raw") == llvm_text(tmp_path / "expected")
    assert "impossible" not in sprofd("convert", counts).stderr


def test_live_targets_are_promoted_and_nested_in_the_second_profile(tmp_path):
    names = ['-DFIRST="foo.suffix"', '-DSECOND="seldom"']
    program = build(tmp_path / "first", TWINS, flags=PROFILING_FLAGS + names)
    first = record(program)
    assert parse(first.read_text())["dispatch"].targets == {"foo", "seldom"}
    promoted, inlined = clang_remarks(first, TWINS, flags=names, output=tmp_path / "second")
    assert promoted == {"foo.suffix", "seldom"} <= inlined

    second = record(tmp_path / "second")
    assert {name for _, name in parse(second.read_text())["dispatch"].inlinees} == promoted
    assert clang_remarks(second, TWINS, flags=names, output=tmp_path / "third")[0] == promoted


def test_live_timer_samples_give_a_profile_that_clang_takes(tmp_path):
    profile = record(build(tmp_path / "machine", *MACHINE), "--source", "ip", rounds=20_000_000)
    assert {"run_machine", "step"} <= set(parse(profile.read_text()))
    assert "step" in parse(profile.read_text())["run_machine"].targets
    clang_remarks(profile, *MACHINE, output=tmp_path / "next")
    run(tmp_path / "next")


def test_live_call_through_a_retpoline_names_the_real_targets(tmp_path):
    program = build(tmp_path / "machine", *MACHINE, flags=[*PROFILING_FLAGS, "-mretpoline"])
    profile = record(program, rounds=10_000_000)
    assert {"twice", "square", "negate"} <= parse(profile.read_text())["run_machine"].targets
