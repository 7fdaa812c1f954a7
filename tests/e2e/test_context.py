"""Calling context: a callee's counts are split among its callers, and clang promotes for each."""

from collections import Counter

import pytest
from profiles import clang_remarks, convert, needs_x86, parse, write
from support import PROFILING_FLAGS, PROGRAMS, build, needs_root, sprofd

pytestmark = [needs_root, needs_x86]

SOURCE = PROGRAMS / "per_caller.c"
STEPS = ["step_a", "step_b", "step_c", "step_d"]


def recorded(folder, calls_at_once, flags=()):
    program = build(folder / "first", SOURCE, flags=[*PROFILING_FLAGS, *flags])
    counts = folder / "counts"
    sprofd("record", "--format", "counts", "-o", counts, "--", program, calls_at_once)
    return program, counts


def calls_by_target(profile):
    calls = Counter()
    for function in profile.values():
        for site in function.sites:
            calls.update({name: count for name, count in site.items() if name in STEPS})
    return calls


@pytest.mark.parametrize(
    "calls_at_once, flags",
    [(2, []), (2, ["-fpseudo-probe-for-profiling"]), (1_000_000, [])],
    ids=["seen_in_traces", "with_probes", "only_on_the_stack"],
)
def test_call_with_one_target_for_each_caller_is_promoted_for_each(calls_at_once, flags, tmp_path):
    program, counts = recorded(tmp_path, calls_at_once, flags)
    text = convert(program, counts)
    copies = parse(text)["main"].inlinees.values()
    assert [copy.targets for copy in copies] == [{step} for step in STEPS]
    promoted, _ = clang_remarks(write(tmp_path / "nested", text), SOURCE, output=tmp_path / "next")
    assert promoted == set(STEPS)

    raw = write(tmp_path / "raw", convert(program, counts, "--raw"))
    plain = parse(raw.read_text())
    assert plain["apply"].targets == set(STEPS)
    assert calls_by_target(parse(text)) == pytest.approx(calls_by_target(plain), rel=0.1)
    assert clang_remarks(raw, SOURCE, output=tmp_path / "next")[0] != set(STEPS)
