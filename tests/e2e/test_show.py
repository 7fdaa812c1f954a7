"""`sprofd show` in the terminal and as JSON."""

import fcntl
import os
import pty
import struct
import subprocess
import termios
import unicodedata

import pytest
from ledgers import (
    DAYS,
    PROBES,
    SHOWN_NAMES,
    SOURCE,
    build_ledger,
    hashed,
    ledger,
    line_of,
    odd_profile,
    report,
)
from profiles import convert, needs_x86, traced, write
from support import SPROFD, sprofd

PLAIN = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "NO_COLOR")} | {"TERM": "xterm"}

INLINED = """\
outer:1000:10
 1: 10
 2: inner:600
  0: 20
  1: inner:100
   0: 5
 3: 30 first:20 second:10
inner:200:7
 0: 7
"""


def lines_of(program, name, *options, profile=None):
    shown = report("show", "--binary", program.binary, "-f", name, profile or program.profile, *options)
    (function,) = shown["functions"]
    return {line["number"]: line for line in function["lines"]}


def on_terminal(*arguments, columns, **environment):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    with subprocess.Popen([SPROFD, *arguments], stdout=theirs, env=PLAIN | environment) as process:
        os.close(theirs)
        output = b""
        try:
            while piece := os.read(ours, 4096):
                output += piece
        except OSError:
            pass  # A terminal tells its end with an error.
    os.close(ours)
    assert process.returncode == 0
    return output.decode().replace("\r\n", "\n")


def width_of(line):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)


def test_a_functions_samples_are_added_over_all_its_inlined_copies(tmp_path):
    shown = report("show", write(tmp_path / "p", INLINED))
    rows = [(f["name"], f["own"], f["total"], f["calls"]) for f in shown["functions"]]
    assert rows == [("inner", 800, 800, 32), ("outer", 400, 1000, 10)]
    assert shown["samples"] == 1200
    assert [[t["calls"] for t in site["targets"]] for site in shown["sites"]] == [[20, 10]]


def test_a_line_that_comes_again_after_sorted_ones_is_added_to_the_first(tmp_path):
    profile = write(tmp_path / "p", "f:9:1\n 1: 1\n 2: 2\n 2: 3\n 3: 4\ng:1:1\n 1: 1\nf:9:1\n 1: 5\n")
    assert sprofd("convert", profile).stdout == "f:18:2\n 1: 6\n 2: 5\n 3: 4\ng:1:1\n 1: 1\n"


def test_top_cuts_each_list_and_says_so(tmp_path):
    profile = write(tmp_path / "p", INLINED)
    text = sprofd("show", "--top", "1", profile).stdout
    assert " 66.7%   66.7%     32  inner\nand 1 more" in text and "66.7%  first: a candidate" in text
    assert len(report("show", "--top", "1", profile)["functions"]) == 1


def test_without_a_binary_a_function_is_shown_by_offset(tmp_path):
    (function,) = report("show", "-f", "outer", write(tmp_path / "p", INLINED))["functions"]
    assert function["numbering"] == "offsets" and "--binary" in function["note"]
    assert [(line["number"], line["count"]) for line in function["lines"]] == [(1, 10), (2, 20), (3, 30)]


@needs_x86
@pytest.mark.parametrize("flags", [(), PROBES], ids=["lines", "probes"])
def test_source_has_the_true_counts_branches_and_targets(flags):
    interest, settle = (lines_of(ledger(flags), name) for name in ("interest", "settle"))
    for number, line in (interest | settle).items():
        assert line["text"] == SOURCE.splitlines()[number - 1]
    assert interest[line_of("audit_log = day")]["count"] == DAYS
    assert interest[line_of("audit_log = gain")]["count"] == DAYS / 10
    ways = {way["to"]: way["share"] for way in interest[line_of("day % 10")]["branches"]}
    assert ways == {line_of("audit_log = gain"): 0.1, line_of("audit_log = day"): 0.9}
    calls = settle[line_of("= operations[")]["calls"]
    shares = {call["name"]: call["share"] for call in calls}
    assert shares == pytest.approx({"deposit": 0.75, "withdraw": 0.25}, abs=0.01)


@needs_x86
def test_annotated_source_reads_as_source():
    text = sprofd("show", "--binary", ledger().binary, "-f", "inter", ledger().profile).stdout
    assert f"    20 {line_of('audit_log = gain'):7}          audit_log = gain;\n" in text
    assert f" 10.0% to line {line_of('audit_log = gain')}" in text
    assert text.endswith("  }\n")


@needs_x86
@pytest.mark.parametrize(
    "compiler, flags",
    [("gcc", ()), ("gcc", ("-gdwarf-4",)), (None, ("-gdwarf-4",)), (None, ("-gsplit-dwarf",))],
)
def test_the_source_file_is_found_in_any_kind_of_debug_info(compiler, flags):
    lines = lines_of(ledger(flags, compiler), "fees")
    assert lines[line_of("fee += audit_log")]["text"].strip() == "fee += audit_log % 5;"


@needs_x86
def test_cxx_is_demangled_and_found_in_its_header(tmp_path):
    program, script = traced("shapes")
    profile = write(tmp_path / "p", convert(program, script))
    names = [f["demangled"] for f in report("show", profile)["functions"]]
    assert not any(name.startswith("_Z") for name in names)
    files = {
        os.path.basename(function["file"] or "")
        for name in names
        for function in report("show", "--binary", program, "-f", name, profile)["functions"]
    }
    assert {"shapes.cc", "shapes.h"} <= files


@needs_x86
def test_moved_sources_are_found_however_they_were_saved(tmp_path):
    binary = build_ledger(tmp_path)
    arguments = "show", "--binary", binary, "-f", "fees", ledger().profile
    expected = report(*arguments)["functions"][0]["lines"]
    (tmp_path / "ledger.c").unlink()
    os.mkfifo(tmp_path / "ledger.c")
    assert "--source-dir" in report(*arguments)["functions"][0]["note"]
    (tmp_path / "moved").mkdir()
    saved = "\ufeff" + SOURCE.replace(" " * 8, "\t").replace("\n", " \r\n")
    write(tmp_path / "moved" / "ledger.c", saved)
    os.utime(binary, (0, 0))
    (function,) = report(*arguments, "--source-dir", tmp_path / "moved")["functions"]
    assert function["lines"] == expected and "newer than the binary" in function["note"]


@needs_x86
def test_a_binary_restores_md5_names(tmp_path):
    program, profile = ledger(), hashed(ledger().profile, tmp_path)
    assert "--binary restores them" in sprofd("show", profile).stdout
    arguments = "show", "--binary", program.binary
    assert report(*arguments, profile) == report(*arguments, program.profile)
    assert lines_of(program, "interest", profile=profile) == lines_of(program, "interest")


def test_names_are_demangled_as_fully_as_fits(tmp_path):
    names = {
        "_ZN12_GLOBAL__N_13BoxISt6vectorIiSaIiEEElsEi": "Box<>::operator<<",
        "_ZN3BoxIPFviEEptEv": "Box<>::operator->",
        "_ZL4stepi.__uniq.1234": "step(int)",
        "_RNvCs1234_7mycrate3run": "mycrate::run",
        "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
    }
    profile = write(tmp_path / "p", "".join(f"{name}:10:1\n" for name in names))
    text = sprofd("show", profile, env=PLAIN | {"COLUMNS": "43"}).stdout
    assert all(f"  {name}\n" in text for name in names.values())
    full = "(anonymous namespace)::Box<std::vector<int, std::allocator<int> > >::operator<<(int)"
    assert full in sprofd("show", profile, env=PLAIN).stdout


def test_a_name_that_would_demangle_to_gigabytes_stays_mangled(tmp_path):
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    name = "_Z1f1PI1AS0_E" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits[1:])
    (function,) = report("show", write(tmp_path / "p", f"{name}:10:1\n"), timeout=20)["functions"]
    assert function["demangled"] == name


def test_choosing_a_function_by_part_of_its_name_needs_one_match(tmp_path):
    profile = write(tmp_path / "p", INLINED)
    assert report("show", "-f", "nne", profile)["functions"][0]["name"] == "inner"
    assert "'inner' and 'outer'" in sprofd("show", "-f", "er", profile, status=1).stderr
    assert "has no function 'x'" in sprofd("show", "-f", "x", profile, status=1).stderr


def test_odd_names_stay_text_in_every_command(tmp_path):
    profile, other = odd_profile(tmp_path), write(tmp_path / "p", INLINED)
    for command in ["show"], ["promote"], ["diff", other], ["show", "-f", "operator<<"]:
        text = sprofd(*command, profile, env=PLAIN).stdout
        assert "\x1b" not in text and "\x07" not in text
        assert all(name in text for name in SHOWN_NAMES)


@pytest.mark.parametrize("columns", [20, 41, 60, 80])
def test_lines_fit_the_terminal_and_colour_follows_no_color(tmp_path, columns):
    profile = odd_profile(tmp_path)
    other = write(tmp_path / "p", f"{'表' * 90}:10:1\n 1: 9 {'x' * 90}:5 y:4\n")
    for command in ["show", profile], ["show", other], ["diff", profile, other]:
        plain = on_terminal(*command, columns=columns, NO_COLOR="1")
        assert "\x1b" not in plain and max(map(width_of, plain.split("\n"))) <= columns
        assert "\x1b[1m" in on_terminal(*command, columns=columns)


def test_a_page_that_goes_to_a_file_is_announced(tmp_path):
    page, profile = tmp_path / "page.html", write(tmp_path / "p", "main:1:1\n 1: 1\n")
    assert f"wrote {page}" in sprofd("show", "--html", page, profile).stderr
    assert not sprofd("show", "--html", "-", profile).stderr


def test_wrong_usage_and_bad_input_leave_an_old_page_whole(tmp_path):
    page, profile = write(tmp_path / "old.html", "old"), write(tmp_path / "p", "main:1:1\n 1: x\n")
    assert "p:2: expected" in sprofd("show", "--html", page, profile, status=1).stderr
    for options in ["--html", page, "--json"], ["--top", "0"], ["--source-dir", "."], [profile]:
        sprofd("show", *options, profile, status=2)
    assert page.read_text() == "old"


@needs_x86
def test_only_a_binary_tells_that_a_call_is_promoted_and_on_which_line():
    for command in "show", "promote":
        text = sprofd(command, ledger().profile).stdout
        assert "promoted" not in text and "deposit: a candidate for promotion" in text
        assert not report(command, ledger().profile)["targets_checked"]
        assert "deposit: promoted" in sprofd(command, "--binary", ledger().binary, ledger().profile).stdout
    text = sprofd("show", "--binary", ledger().binary, ledger().profile).stdout
    assert f"ledger.c:{line_of('= operations[')} in settle+2: indirect call" in text and "not fit" not in text


@needs_x86
@pytest.mark.parametrize("flags", [(), PROBES], ids=["lines", "probes"])
def test_counts_are_not_put_on_the_lines_of_an_edited_function(tmp_path, flags):
    edit = "    balance += interest", "    if (day == 777)\n        audit_log = fees(day);\n\n    balance += interest"
    arguments = "show", "--binary", build_ledger(tmp_path, edit, flags=flags), ledger(flags).profile
    assert "of the counts in ledger.prof do not fit ledger" in sprofd(*arguments).stdout
    shown = report(*arguments)
    assert 0 < shown["matched"] < 1 and {t["outcome"] for t in shown["sites"][0]["targets"]} == {"unknown"}
    (settle,), (interest,) = (report(*arguments, "-f", name)["functions"] for name in ("settle", "interest"))
    assert "another version" in settle["note"] and not any(line["text"] for line in settle["lines"])
    assert interest["note"] is None and interest["numbering"] == "lines"


@needs_x86
def test_counts_are_not_put_on_the_lines_of_an_unrelated_program():
    arguments = "show", "--binary", traced("machine")[0], ledger().profile
    assert "100% of the counts in ledger.prof do not fit machine" in sprofd(*arguments).stdout
    assert report(*arguments, "-f", "main")["functions"][0]["numbering"] == "offsets"


def test_a_profile_of_timer_samples_says_that_it_is_one(tmp_path):
    profile = write(tmp_path / "p", "main:100:0\n 1: 10\n 2: inner:50\n  0: 5\n")
    for command in ["show"], ["show", "-f", "main"], ["diff", profile]:
        assert "timer samples" in sprofd(*command, profile).stdout
    assert report("show", profile)["from_timer"]
    assert "timer samples" not in sprofd("show", write(tmp_path / "q", INLINED)).stdout


@needs_x86
def test_the_next_step_is_a_build_with_lto_if_calls_need_it(tmp_path):
    program, script = traced("machine")
    profile = write(tmp_path / "p", convert(program, "--raw", script))
    assert f"    sprofd flags --lto {profile}\n" in sprofd("show", "--binary", program, profile).stdout
    assert f"    sprofd flags {ledger().profile}\n" in sprofd("show", ledger().profile).stdout
