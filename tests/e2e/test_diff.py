"""`sprofd diff`, between sample profiles and against instrumentation."""

import os
import random
import re

import pytest
from ledgers import DAYS, PROBES, build_ledger, hashed, ledger, line_of, report
from profiles import needs_x86, write
from support import PUBLIC_DATA, needs_public_data, run, sprofd

BEFORE = "main:600:1\n 1: 40 f:30 g:10\n 2: 20 direct:20\nf:300:30\n 0: 30\ng:100:10\n 0: 10\n"
AFTER = "main:1200:1\n 1: 80 f:20 g:60\n 2: 40 direct:40\nf:200:20\n 0: 20\ng:600:60\n 0: 60\n"

# Three sites, of which one never ran, and sizes of memory operations.
EXACT = """\
# IR level Instrumentation Flag
:ir
main
# Func Hash:
1234
# Num Counters:
2
1
500
$1
0x2a
# Num Value Kinds:
2
0
2
0
3
/src/app.c;f:500
g.llvm.77:500
** External Symbol **:9
1
1
1
8:100

app.c:f
0x99
1
500
"""


def diff(folder, first, second):
    return report("diff", write(folder / "a", first), write(folder / "b", second))


def moves(rows):
    return {row["name"]: (row["a"], row["b"]) for row in rows}


def random_profile(draw):
    names = [f"f{number}" for number in range(6)]
    text = ""
    for name in draw.sample(names, 4):
        text += f"{name}:{draw.randint(500, 999)}:1\n"
        for offset in range(3):
            targets = "".join(f" {t}:{draw.randint(1, 50)}" for t in draw.sample(names, 2))
            text += f" {offset}: {draw.randint(1, 99)}{targets}\n"
        text += f" 5: {draw.choice(names)}:{draw.randint(1, 400)}\n  0: {draw.randint(1, 9)}\n"
    return text


def test_overlaps_and_moves_are_those_of_shares(tmp_path):
    result = diff(tmp_path, BEFORE, AFTER)
    assert result["overlap"] == pytest.approx({"functions": 0.8, "lines": 0.8, "targets": 0.5})
    assert moves(result["functions"]) == {"f": (0.3, 0.1), "g": (0.1, 0.3)}
    assert moves(result["targets"]) == {"f": (0.75, 0.25), "g": (0.25, 0.75)}
    text = sprofd("diff", tmp_path / "a", tmp_path / "b").stdout
    assert "  80.0%  functions\n" in text and "  75.0%   25.0%   -50.0  main+1 -> f\n" in text


def test_inlining_alone_makes_no_difference(tmp_path):
    inlined = "main:1000:1\n 1: f:300\n  0: 30\n 1: g:100\n  0: 10\n 2: 20 direct:20\n"
    result = diff(tmp_path, BEFORE, inlined)
    assert result["overlap"] == {"functions": 1, "lines": 1, "targets": 1}
    assert not result["functions"] and not result["targets"]


def test_overlap_is_symmetric_and_whole_for_a_scaled_copy(tmp_path):
    draw = random.Random(8)
    for _ in range(10):
        forward = diff(tmp_path, random_profile(draw), random_profile(draw))["overlap"]
        first, second = tmp_path / "a", tmp_path / "b"
        assert report("diff", second, first)["overlap"] == pytest.approx(forward)
        assert all(0 <= overlap < 1 for overlap in forward.values())
        sprofd("convert", first, first, first, "-o", second)
        assert list(report("diff", first, second)["overlap"].values()) == pytest.approx([1] * 3)


def test_md5_names_meet_their_plain_ones(tmp_path):
    expected = diff(tmp_path, BEFORE, AFTER)
    first, second = (hashed(tmp_path / name, tmp_path) for name in "ab")
    assert report("diff", first, tmp_path / "b") == report("diff", tmp_path / "a", second) == expected
    assert report("diff", first, second)["overlap"] == expected["overlap"]


def test_proftext_is_compared_by_target_shares_on_either_side(tmp_path):
    result = diff(tmp_path, BEFORE, EXACT)
    assert result["overlap"] == {"functions": None, "lines": None, "targets": 0.75}
    assert moves(result["targets"]) == {"f": (0.75, 0.5), "g": (0.25, 0.5)}
    assert moves(diff(tmp_path, EXACT, BEFORE)["targets"])["f"] == (0.5, 0.75)
    assert diff(tmp_path, EXACT, EXACT)["overlap"]["targets"] == 1


def test_function_whose_number_of_sites_differs_is_reported_and_not_compared(tmp_path):
    result = diff(tmp_path, BEFORE.replace("direct:20", "f:20"), EXACT)
    assert result["targets"] == [] and result["overlap"]["targets"] is None
    assert [(f["name"], f["sites"]) for f in result["not_compared"]] == [("main", {"a": 2, "b": 1})]
    assert "      2       1  100.0%  main" in sprofd("diff", tmp_path / "a", tmp_path / "b").stdout


def test_proftext_reads_the_same_however_it_was_saved(tmp_path):
    expected = diff(tmp_path, BEFORE, EXACT)
    for text in [
        "\ufeff" + EXACT.replace("\n", " \r\n\r\n"),
        EXACT.replace(":ir\n", ""),
        EXACT.replace(":ir\n", ":IR\n:temporal_prof_traces\n1\n1\n5\nmain,f\n").rstrip(),
    ]:
        assert diff(tmp_path, BEFORE, text) == expected


@pytest.mark.parametrize(
    "text, message",
    [
        (EXACT.replace("g.llvm.77:500", "g+500"), "b:19: expected VALUE:COUNT, found 'g+500'"),
        (EXACT[: EXACT.index("g.llvm")], "the file ends where VALUE:COUNT should be"),
        (":ir\nmain\n1\n18446744073709551615\n1\n", "the file ends where a counter should be"),
        (EXACT.replace("\n", "\r"), "a carriage return without a line feed"),
        (":ir\nmain\n1\n1\n1\n", "has no targets of indirect calls"),
    ],
)
def test_useless_proftext_is_refused_with_its_cause(tmp_path, text, message):
    arguments = write(tmp_path / "a", BEFORE), write(tmp_path / "b", text)
    assert message in sprofd("diff", *arguments, status=1).stderr


@needs_x86
def test_sampling_agrees_with_clangs_own_instrumentation(tmp_path):
    binary = build_ledger(tmp_path, flags=["-fprofile-generate"])
    run(binary, DAYS, env=os.environ | {"LLVM_PROFILE_FILE": str(tmp_path / "raw")})
    run("llvm-profdata-19", "merge", "--text", tmp_path / "raw", "-o", tmp_path / "exact")
    for sampled in ledger().profile, ledger(PROBES).profile, hashed(ledger().profile, tmp_path):
        result = report("diff", sampled, tmp_path / "exact")
        assert result["overlap"]["targets"] > 0.99 and result["calls_compared"] == {"a": 1, "b": 1}
    assert "merge --text" in sprofd("diff", ledger().profile, tmp_path / "raw", status=1).stderr


@needs_x86
def test_lines_and_probes_are_compared_by_function():
    overlap = report("diff", ledger().profile, ledger(PROBES).profile)["overlap"]
    assert overlap["lines"] is None and overlap["targets"] > 0.99 and overlap["functions"] > 0.5


@needs_x86
@pytest.mark.parametrize("flags", [(), PROBES], ids=["lines", "probes"])
def test_a_binary_tells_which_promotions_change(tmp_path, flags):
    binary, before = ledger(flags).binary, ledger(flags).profile
    after = write(tmp_path / "after", re.sub(r" withdraw:\d+(?=\s)", " withdraw:1", before.read_text()))
    assert report("diff", before, after)["promotions"] is None
    assert report("diff", "--binary", binary, before, before)["promotions"] == []
    for pair in (before, after), (hashed(before, tmp_path), hashed(after, tmp_path)):
        (change,) = report("diff", "--binary", binary, *pair)["promotions"]
        assert (change["caller"], change["name"], change["promoted_in"]) == ("settle", "withdraw", "a")
    text = sprofd("diff", "--binary", binary, after, before).stdout
    assert f"gained  ledger.c:{line_of('= operations[')} -> withdraw: in A, too small a share" in text
    assert "not fit" not in text


@needs_x86
def test_a_binary_is_refused_with_an_instrumented_profile(tmp_path):
    arguments = "--binary", ledger().binary, write(tmp_path / "exact", EXACT), ledger().profile
    assert "Leave out --binary" in sprofd("diff", *arguments, status=1).stderr


@needs_public_data
def test_llvms_own_proftext_files_are_read():
    for path in (PUBLIC_DATA / "proftext").glob("*.proftext"):
        if "malform" in path.name or "truncate" in path.name:
            assert f"{path.name}:" in sprofd("diff", path, path, status=1).stderr
        else:
            assert report("diff", path, path)["overlap"]["targets"] == 1
