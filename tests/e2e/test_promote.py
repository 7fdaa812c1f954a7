"""The promotion plan tells what clang does, and a shaped profile makes it promote more."""

import json
import re
import sys

import pytest
from profiles import (
    MACHINE,
    SHAPES,
    SOURCES,
    clang_remarks,
    convert,
    needs_x86,
    parse,
    trace,
    traced,
    write,
)
from support import PROFILING_FLAGS, ROOT, build, run, sprofd

sys.path.append(str(ROOT))

from bench.suites import plan as benchmark

pytestmark = needs_x86

SITE = SOURCES / "value_site.c"
VISITORS = [SOURCES / "visitors_main.cc", SOURCES / "visitors.cc"]
LTO = ["-flto=thin", "-fuse-ld=lld-19"]
PROBES = ["-fpseudo-probe-for-profiling"]


@pytest.fixture(name="site_program", scope="module")
def built_site_program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("site") / "site", SITE)


def site_profile(folder, targets, more=""):
    calls = sum(int(count) for count in re.findall(r":(\d+)", targets))
    return write(folder / "site.prof", f"call:{calls * 9}:{calls}\n 2: {calls} {targets}\n{more}")


def plan(*arguments):
    return json.loads(sprofd("promote", "--json", *arguments).stdout)


def outcomes(report):
    (site,) = report["sites"]
    return {target["name"]: target["outcome"] for target in site["targets"]}


def planned(report):
    return {t["name"] for site in report["sites"] for t in site["targets"] if t["promoted"]}


def promoted(profile, *sources, flags=()):
    names, _ = clang_remarks(profile, *sources, flags=flags, output=profile.parent / "optimized")
    return {re.sub(r"\.llvm\.\d+$", "", name) for name in names}


def test_site_becomes_clangs_value_profile_with_the_same_guids(tmp_path):
    shaped = tmp_path / "shaped.prof"
    (site,) = plan("-o", shaped, site_profile(tmp_path, "func2:80 func1:40 func3:20"))["sites"]
    flags = [*sprofd("flags", shaped).stdout.split(), "-mllvm", "-disable-icp"]
    code = run("clang-19", "-O2", *flags, "-S", "-emit-llvm", SITE, "-o", "-").stdout
    values = "i64 -4377547752858689819, i64 80, i64 -2545542355363006406, i64 40, "
    values += "i64 -6929281286627296573, i64 20"
    assert f'!{{!"VP", i32 0, i64 140, {values}}}' in code
    assert ", ".join(f"i64 {t['guid']}, i64 {t['calls']}" for t in site["targets"]) == values
    assert (site["site"], site["kind"], site["calls"]) == ("call:2", "indirect_call", 140)


@pytest.mark.parametrize(
    "targets, more, expected",
    [
        ("func1:800 func2:400 func3:200 func4:100", "", "promoted promoted promoted over_limit"),
        ("func1:29 func2:28 func3:27 func4:16", "", "too_rare too_rare too_rare too_rare"),
        ("func1:96 func2:4", "", "promoted too_rare"),
        ("func1:8 func2:4", "main:90000:1\n 2: 90000\n", "too_cold too_cold"),
        ("gone:80 func1:40", "", "absent blocked"),
        ("func1:99", " 2: func2:900\n  2: 1\n", "promoted inlined"),
        ("func1:40 func3:20", " 2: func2:900\n  2: 100\n", "inlined too_rare too_rare"),
    ],
)
def test_each_rule_of_the_plan_is_clangs(targets, more, expected, site_program, tmp_path):
    profile = site_profile(tmp_path, targets, more)
    report = plan("--binary", site_program, profile)
    assert list(outcomes(report).values()) == expected.split()
    assert planned(report) == promoted(profile, SITE, flags=["-c"])


@pytest.mark.parametrize(
    "name, flags, nests",
    [
        ("machine", LTO, True),
        ("shapes", LTO, True),
        ("twins", LTO + PROBES, False),  # its targets are in the unit of their caller
        ("machine", LTO + PROBES, False),  # nested, the third target would fall short of 25%
    ],
)
def test_plan_agrees_with_clang_before_and_after_shaping(name, flags, nests, tmp_path):
    sources = {"machine": MACHINE, "shapes": SHAPES, "twins": [SOURCES / "twins.c"]}[name]
    program = build(tmp_path / name, *sources, flags=PROFILING_FLAGS + flags)
    plain = write(tmp_path / "plain", convert(program, trace(program), "--raw"))
    shaped = tmp_path / "shaped"
    before = plan("--binary", program, "--lto", plain)
    after = plan("--binary", program, "--lto", "-o", shaped, plain)
    assert planned(before) == promoted(plain, *sources, flags=LTO) != set()
    assert planned(after) == promoted(shaped, *sources, flags=LTO) >= planned(before)
    assert any(change["action"] == "nested" for change in after["changes"]) == nests


@pytest.mark.parametrize("flags", benchmark.BUILDS.values(), ids=benchmark.BUILDS)
def test_plan_agrees_with_clang_on_95_percent_of_hot_calls(flags, tmp_path):
    program = build(tmp_path / "visitors", *VISITORS, flags=[*PROFILING_FLAGS, *flags])
    profile = write(tmp_path / "plain", convert(program, trace(program)))
    use = [*sprofd("flags", profile).stdout.split(), *flags, *benchmark.SAVE_REMARKS]
    run("clang++-19", "-O2", *use, *VISITORS, "-o", "next", cwd=tmp_path)
    remarks = benchmark.read_remarks(tmp_path.glob("*.yaml"))
    verdicts = benchmark.compare(program, profile, flags, remarks)
    assert benchmark.agreement(verdicts) >= 0.95
    left = [each.target for each in verdicts if not each.remarked]
    assert len(verdicts) == 3 and left == ([] if LTO[0] in flags else ["_ZN7Counter5countEi"])


def test_target_in_another_unit_needs_lto(tmp_path):
    program, script = traced("machine")
    profile = write(tmp_path / "plain", convert(program, script))
    assert set(outcomes(plan("--binary", program, profile)).values()) == {"needs_lto"}
    assert not promoted(profile, *MACHINE)
    assert "twice: left: in another unit" in sprofd("promote", "--binary", program, profile).stdout


def test_target_that_cannot_be_promoted_stops_blocking_colder_ones(site_program, tmp_path):
    profile = site_profile(tmp_path, "gone:80 func1:40 func2:20", "main:60:1\n 2: 60\n")
    shaped = tmp_path / "shaped"
    report = plan("--binary", site_program, "-o", shaped, profile)
    assert report["changes"] == [
        {"site": "call:2", "target": "gone", "action": "dropped", "because": "absent"}
    ]
    assert planned(report) == promoted(shaped, SITE, flags=["-c"]) == {"func1", "func2"}


def test_null_name_from_another_tool_is_dropped(tmp_path):
    names = ['-DFIRST="twin.a"', '-DSECOND="twin.b"']
    program = build(tmp_path / "twins", SOURCES / "twins.c", flags=PROFILING_FLAGS + names)
    text = re.sub(r" twin\.a:\d+ twin\.b:\d+", " twin:90", convert(program, trace(program), "--raw"))
    profile = write(tmp_path / "foreign", text)
    assert outcomes(plan("--binary", program, profile)) == {"twin": "null_name"}
    shaped = sprofd("promote", "--binary", program, "-o", "-", profile).stdout
    assert shaped == text.replace(" twin:90", "")


def test_small_hot_target_is_nested_with_its_share_of_its_counts(site_program, tmp_path):
    profile = site_profile(tmp_path, "func1:300", "func1:2000:400\n 2: 400\n")
    shaped = tmp_path / "shaped"
    assert outcomes(plan("--binary", site_program, "-o", shaped, profile)) == {"func1": "inlined"}
    assert shaped.read_text() == (
        "call:4200:300\n 2: 300\n 2: func1:1500\n  2: 300\nfunc1:500:100\n 2: 100\n"
    )
    remarks = ["-Rpass=sample-profile-inline", *sprofd("flags", shaped).stdout.split()]
    said = run("clang-19", "-O2", *remarks, "-c", SITE, "-o", tmp_path / "site.o").stderr
    assert "'func1' inlined into 'call' to match profiling context" in said


def test_target_keeps_a_profile_of_its_own_and_its_coldest_site_is_nested_too(site_program, tmp_path):
    more = "func1:64000:6400\n 2: 6400\nmain:9:1\n 2: 9\n 3: call:500\n  2: 50 func1:50\n"
    profile = site_profile(tmp_path, "func1:6350", more)
    shaped = parse(sprofd("promote", "--binary", site_program, "-o", "-", profile).stdout)
    callers = [shaped["call"], shaped["main"].inlinees["3", "call"]]
    assert [each.inlinees["2", "func1"].lines for each in callers] == [{"2": 6350}, {"2": 50}]
    assert (shaped["func1"].head, shaped["func1"].lines) == (100, {"2": 100})


def test_tail_call_through_a_pointer_is_an_indirect_jump(tmp_path):
    source = write(tmp_path / "tail.c", SITE.read_text().replace("(value) + 1", "(value)"))
    program = build(tmp_path / "tail", source)
    (site,) = plan("--binary", program, site_profile(tmp_path, "func1:9"))["sites"]
    assert site["kind"] == "indirect_jump"


@pytest.mark.parametrize("repeat", ["", "while (sink)"])  # a loop loads the table beforehand
def test_call_on_the_line_of_a_switch_is_no_site(repeat, tmp_path):
    cases = "".join(f"case {n}: sink ^= sink << {n}; break;" for n in range(9))
    source = f"""volatile int sink; __attribute__((noinline)) int kind(void) {{ return sink; }}
        int main(void) {{ {repeat}
            switch (kind()) {{
            {cases} }} }}"""
    program = build(tmp_path / "switch", write(tmp_path / "switch.c", source))
    assert re.search(r"<main>:.*jmpq\s+\*%", run("llvm-objdump-19", "-d", program).stdout, re.S)
    profile = write(tmp_path / "plain", "main:900:1\n 1: 90 kind:90\n")
    assert not plan("--binary", program, profile)["sites"]


def test_output_keeps_the_format_and_hashed_names_keep_their_guids(tmp_path):
    text, hashed = site_profile(tmp_path, "func2:80 func1:40"), tmp_path / "hashed"
    sprofd("convert", text, "--format", "extbinary", "--md5", "-o", hashed)
    (site,) = plan("-o", tmp_path / "shaped", hashed)["sites"]
    assert site["targets"][0]["guid"] == "-4377547752858689819"
    converted = sprofd("convert", hashed, "--format", "extbinary", text=False).stdout
    assert (tmp_path / "shaped").read_bytes() == converted


def test_no_value_profile_leaves_all_targets_out(tmp_path):
    profile = write(tmp_path / "plain", convert(*traced("machine")))
    bare = convert(*traced("machine"), "--no-value-profile")
    assert bare == sprofd("promote", "--no-value-profile", "-o", "-", profile).stdout
    for name, function in parse(profile.read_text()).items():
        assert parse(bare)[name].lines == function.lines and not parse(bare)[name].targets


def test_wrong_input_gets_its_cause_and_leaves_the_output(site_program, tmp_path):
    kept = write(tmp_path / "kept", "as it was")
    probes = write(tmp_path / "probes", "call:1:1\n 1: 1\n !CFGChecksum: 5\n")
    causes = {probes: "has pseudo-probes", traced("machine")[1]: "is not a sample profile"}
    for path, cause in causes.items():
        result = sprofd("promote", "--binary", site_program, "-o", kept, path, status=1)
        assert cause in result.stderr
    assert kept.read_text() == "as it was"


ONE_LOOP = """volatile int sink;
void step(void) { sink++; }
void (*volatile pointer)(void) = step;
int main(void)
{
    for (int i = 0; i < 20000; i++)
        pointer();
}
"""


def test_the_call_in_the_only_loop_is_promoted_though_it_counts_less_than_its_lines(tmp_path):
    source = write(tmp_path / "loop.c", ONE_LOOP)
    program = build(tmp_path / "loop", source)
    counts = convert(program, trace(program), "--format", "unsymbolized")
    counts = re.sub(r"(->\w+):(\d+)", lambda branch: f"{branch[1]}:{min(int(branch[2]), 20000) * 99}", counts)
    counts = re.sub(r"(?m)^(\w+-\w+):(\d+)", lambda range_: f"{range_[1]}:{int(range_[2]) * 100}", counts)
    profile = write(tmp_path / "loop.prof", convert(program, write(tmp_path / "counts.txt", counts)))
    assert clang_remarks(profile, source, output=tmp_path / "faster")[0] == {"step"}
