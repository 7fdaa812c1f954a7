"""Link-time optimization is recognized, advised, and keeps its gains from round to round."""

import json
import re

import pytest
from profiles import convert, needs_x86, parse, trace, write
from support import PROGRAMS, build, needs_root, run, sprofd

pytestmark = needs_x86

SOURCES = [PROGRAMS / "units" / name for name in ("main.c", "steps.c")]
STEPS = {"first", "second", "third"}
TURNS = 100


def flags(*words):
    return ["-O2", *sprofd("flags", *words).stdout.split()]


def rebuilt(output, profile):
    """Gives the targets that were promoted."""
    said = run("clang-19", *flags("--lto", profile), "-Rpass=pgo-icall-prom",
               *SOURCES, "-o", output)
    return set(re.findall(r"Promote indirect call to (\w+)", said.stdout + said.stderr))


@pytest.mark.parametrize(
    "option, own, has_lto",
    [
        ("", "", False),
        ("", "-fuse-ld=lld", False),
        ("--lto", "", True),
        ("--lto", "-fuse-ld=bfd -gz -gdwarf64", True),
        ("", "-flto=thin -fuse-ld=lld", True),
        ("", "-flto=full -fuse-ld=gold", True),
    ],
)
def test_a_binary_tells_whether_its_calls_can_cross_units(tmp_path, option, own, has_lto):
    program = build(tmp_path / "app", *SOURCES, flags=[*flags(*option.split()), *own.split()])
    profile = write(tmp_path / "profile", convert(program, trace(program, TURNS)))
    plan = json.loads(sprofd("promote", "--json", "--binary", program, profile).stdout)
    [outcome] = [target["outcome"] for site in plan["sites"] for target in site["targets"]
                 if target["name"] == "first"]
    assert outcome == ("inlined" if has_lto else "needs_lto")
    assert parse(profile.read_text())["first"].head == pytest.approx(TURNS, rel=0.1)


def test_the_flags_suit_a_static_library(tmp_path):
    steps = build(tmp_path / "steps.o", SOURCES[1], flags=[*flags("--lto"), "-c"])
    run("ar", "rc", tmp_path / "libsteps.a", steps)
    program = build(tmp_path / "app", SOURCES[0], tmp_path / "libsteps.a", flags=flags("--lto"))
    assert STEPS <= parse(convert(program, trace(program, TURNS))).keys()


def test_every_round_gives_a_function_of_another_unit_its_own_counts(tmp_path):
    program = build(tmp_path / "round-0", *SOURCES, flags=flags("--lto"))
    for number in 1, 2, 3:
        script = trace(program, TURNS)
        profile = write(tmp_path / f"profile-{number}", convert(program, script))
        functions = parse(profile.read_text())
        assert "sometimes" not in parse(convert(program, script, "--raw"))
        assert functions["sometimes"].head == pytest.approx(TURNS * 3 / 4, abs=2)
        assert functions["sometimes"].lines["4"] == pytest.approx(TURNS / 4, abs=2)
        assert "sometimes" not in {name for _, name in functions["main"].inlinees}
        assert [functions[step].head for step in STEPS] == pytest.approx([TURNS] * 3, rel=0.1)
        program = tmp_path / f"round-{number}"
        assert rebuilt(program, profile) == STEPS


@needs_root
def test_a_callee_with_one_target_for_each_caller_stays_nested_across_units(tmp_path):
    program = build(tmp_path / "round-0", *SOURCES, flags=flags("--lto"))
    for number in 1, 2, 3:
        profile = tmp_path / f"profile-{number}"
        said = sprofd("record", "-o", profile, "--", program, 4_000_000).stderr
        assert f"$(sprofd flags --lto {profile})" in said and "link-time" not in said
        functions = parse(profile.read_text())
        copies = [copy for (_, name), copy in functions["main"].inlinees.items() if name == "apply"]
        assert [copy.targets for copy in copies] == [{"second"}, {"third"}]
        assert functions["apply"].total == pytest.approx(sum(c.total for c in copies), rel=0.1)
        program = tmp_path / f"round-{number}"
        assert rebuilt(program, profile) == STEPS


@needs_root
def test_record_says_how_many_calls_need_lto_and_gives_the_command(tmp_path):
    program = build(tmp_path / "app", *SOURCES, flags=flags())
    profile = tmp_path / "profile"
    said = sprofd("record", "-o", profile, "--", program, 4_000_000).stderr
    assert re.search(r"1 hot call, with 3\d% of the indirect calls, needs link-time", said)
    assert f"$(sprofd flags --lto {profile})" in said
    assert rebuilt(tmp_path / "next", profile) == STEPS


def test_a_probe_profile_gives_a_function_of_another_unit_its_own_counts_too(tmp_path):
    program = build(tmp_path / "app", *SOURCES,
                    flags=[*flags("--lto"), "-fpseudo-probe-for-profiling"])
    script = trace(program, TURNS)
    assert "sometimes" not in parse(convert(program, script, "--raw"))
    profile = write(tmp_path / "profile", convert(program, script))
    own = parse(profile.read_text())["sometimes"]
    assert own.checksum and own.head == pytest.approx(TURNS * 3 / 4, abs=2)
    assert len(rebuilt(tmp_path / "next", profile)) == len(STEPS)
