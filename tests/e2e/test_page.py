"""The pages of `show --html` and `diff --html`, as a user works them in Chromium and in Firefox."""

import functools
import re
import shlex

import pytest
from browsers import DOWN, ENTER, RIGHT, TAB, go, is_wholly_in_view, metrics, page_opener, place_of, started_browser
from ledgers import SHOWN_NAMES, SOURCE, build_ledger, ledger, line_of, odd_profile, report
from profiles import needs_x86, write
from support import sprofd

from bench.subjects import large_profile

NAMES = "#function-rows .name"
NESTED = "outer:750:1\n 1: middle:300\n  1: inner:150\n   1: 5\nother:250:1\n 1: 5\n"
TIMER = "main:100:0\n 1: 10\n 2: inner:50\n  0: 5\n"


@pytest.fixture(name="show")
def show_opener(open_page):
    return functools.partial(open_page, "show")


@pytest.fixture(name="show_metrics")
def metrics_opener(show):
    return functools.partial(show, "--binary", metrics().binary, metrics().cached)


def widths(page):
    boxes = "[...document.querySelectorAll('.box')]"
    return dict(page.evaluate(f"{boxes}.map((box) => [box.textContent, box.offsetWidth])"))


def source_row(page, text):
    (row,) = [row for row in page.texts("#source tr") if text in row]
    return row


@needs_x86
def test_functions_can_be_sorted_and_searched(show):
    page = show(ledger().profile)
    functions = report("show", ledger().profile)["functions"]
    names = [function["name"] for function in functions]
    assert page.texts(NAMES) == names and page.texts("#source-name") == names[:1]
    page.click("th button", "Function")
    assert page.texts(NAMES) == sorted(names)
    page.click("th button", "Function")
    assert page.texts(NAMES) == sorted(names, reverse=True)
    page.click("th button", "Total")
    assert page.texts(NAMES)[0] == max(functions, key=lambda function: function["total"])["name"]
    page.type("body", "/FEE")
    assert page.texts(NAMES) == page.texts(".box.found") == ["fees"]
    share = functions[names.index("fees")]["share"]
    assert page.texts("#flame-status") == [f"{share:.1%} of the counts match"]


def test_flame_graph_is_to_scale_and_zooms_in_and_out(show, tmp_path):
    page = show(write(tmp_path / "p", NESTED))
    whole = widths(page)
    shares = {name: width / whole["All counts"] for name, width in whole.items()}
    expected = {"All counts": 1, "outer": 0.75, "middle": 0.3, "inner": 0.15, "other": 0.25}
    assert shares == pytest.approx(expected, abs=0.002)
    page.click(".box", "middle")
    zoomed = widths(page)
    assert "other" not in zoomed and zoomed["middle"] == whole["All counts"]
    assert zoomed["inner"] == pytest.approx(zoomed["middle"] / 2, abs=1)
    assert page.texts("#source-name") == ["middle"]
    page.click("#flame-reset")
    assert widths(page) == whole


@needs_x86
def test_source_shows_heat_and_branches_and_links_lead_on_and_back(show):
    page = show("--binary", ledger().binary, ledger().profile)
    page.click(NAMES, "settle")
    page.click("#source a", "interest")
    assert set(page.texts("#source code")) <= set(SOURCE.splitlines())
    ways = f"90.0% → {line_of('audit_log = day')}10.0% → {line_of('audit_log = gain')}"
    assert source_row(page, "day % 10").endswith(ways)
    heat = """Number([...document.querySelectorAll("#source tr")]
              .find((row) => row.textContent.includes(arguments[0])).style.getPropertyValue("--share"))"""
    assert 0 < page.evaluate(heat, "audit_log = gain") < page.evaluate(heat, "audit_log = day") == 1
    go(page, "back")
    assert page.texts("#source-name") == ["settle"]


@needs_x86
def test_site_shows_targets_with_verdicts_and_leads_to_its_line(show):
    page = show("--binary", ledger().binary, ledger().profile)
    page.click("#sites-tab")
    (site,) = report("promote", "--binary", ledger().binary, ledger().profile)["sites"]
    assert page.texts(".target .name") == ["deposit", "withdraw"]
    assert page.texts(".target .meter") == [f"{t['calls'] / site['calls']:.1%}" for t in site["targets"]]
    assert len(page.texts(".verdict.good")) == sum(t["promoted"] for t in site["targets"]) > 0
    page.click(".site-head a")
    assert "= operations[" in page.texts("#source tr.chosen")[0]


def test_odd_names_stay_text(show, tmp_path):
    page = show(odd_profile(tmp_path))
    assert page.texts(NAMES) == SHOWN_NAMES
    for index, name in enumerate(SHOWN_NAMES):
        page.click(f"#function-rows tr:nth-child({index + 1}) td")
        assert page.texts("#source-name")[0].startswith(name)
    page.click("#sites-tab")
    page.click(".site .more", "2 more targets")
    assert page.texts(".site:first-child .target .name") == SHOWN_NAMES
    assert page.evaluate("document.title") == "<b>odd.prof – sprofd"
    assert len(page.texts("body script")) == 3 and not page.texts("img, h1 b")


@pytest.mark.parametrize(
    "text",
    [
        "idle:0:0\n",
        "deep:9:1\n" + "".join(f"{' ' * depth}1: deep:9\n" for depth in range(1, 1001)),
        f"huge:{2**64 - 1}:1\n 1: {2**64 - 1} a:{2**64 - 1} b:{2**64 - 1}\n 2: a:{2**64 - 1}\n",
    ],
    ids=["no samples", "deepest nesting", "greatest counts"],
)
def test_extreme_profiles_open(show, tmp_path, text):
    page = show(write(tmp_path / "p", text))
    assert text.split(":")[0] in page.texts(NAMES) and "NaN" not in page.texts("main")[0]


def test_fifty_thousand_functions_make_few_elements_and_all_can_be_reached(show, tmp_path):
    page = show(large_profile.write(tmp_path / "p", 50_000))
    assert page.texts("#functions-tab") == ["Functions 50,000"]
    assert page.evaluate("document.querySelectorAll('*').length") < 10_000
    rows = len(page.texts(NAMES))
    page.evaluate("document.getElementById('functions').scrollTop = 1e6")
    page.settle()
    assert len(page.texts(NAMES)) > rows
    before = set(widths(page))
    page.click(".box.rest", " more")
    assert "All counts" in widths(page) and set(widths(page)) != before
    page.type("#search", "le49999")
    page.click(NAMES)
    assert page.texts("#source-name") == ["module44::Component4999::handle49999"]


@needs_x86
def test_going_back_and_forward_restores_the_scrolled_lines(show_metrics):
    page = show_metrics(link="#function=main")
    top = "document.getElementById('source').scrollTop"
    opened = page.evaluate(top)
    page.evaluate("[...document.querySelectorAll('#source a')].find((a) => a.text == 'publish').scrollIntoView()")
    page.settle()
    scrolled = page.evaluate(top)
    page.click("#source a", "publish")
    assert page.texts("#source-name") == ["publish"] and scrolled != opened
    go(page, "back")
    assert page.texts("#source-name") == ["main"] and page.evaluate(top) == scrolled
    go(page, "forward")
    assert page.texts("#source-name") == ["publish"]


def test_going_back_undoes_one_zoom_or_tab_at_a_time(show, tmp_path):
    page = show(write(tmp_path / "p", NESTED))
    seen = []
    for name in "outer", "middle":
        seen.append(widths(page))
        page.click(".box", name)
    page.click("#sites-tab")
    go(page, "back")
    assert page.texts("[aria-selected=true]") == ["Functions 4"] and widths(page) not in seen
    for earlier in reversed(seen):
        go(page, "back")
        assert widths(page) == earlier


@needs_x86
def test_every_label_differs_and_is_found_and_sorted_as_it_is_shown(show_metrics):
    page = show_metrics()
    page.click("th button", "Function")
    page.evaluate("document.getElementById('functions').extendTo(1e6)")
    shown = page.texts(NAMES)
    assert len(set(shown)) == len(shown) > 150 and sum(map(len, shown)) < 60 * len(shown)
    assert {"weigh(unsigned int)", "weigh(std::string const&)"} < set(shown)
    in_order = "arguments[0].toSorted(new Intl.Collator('en', {numeric: true}).compare)"
    assert page.evaluate(in_order, shown) == shown
    search = """arguments[0].filter((label) => {
        Object.assign(document.getElementById("search"), { value: label }).dispatchEvent(new Event("input"));
        return ![...document.querySelectorAll(arguments[1])].some((name) => name.textContent === label);
    })"""
    assert page.evaluate(search, [label for label in shown if "\u2026" in label][:20], NAMES) == []
    page = show_metrics()
    page.type("#search", "Histogram<>::add")
    assert sorted(page.texts(NAMES)) == ["Histogram<double, 16>::add", "Histogram<unsigned int, 16>::add"]


def test_labels_keep_just_what_tells_namesakes_apart(show, tmp_path):
    names = {
        "_ZN3BoxISt6vectorIiSaIiEEE3getEv": "Box<std::vector<int, \u2026>>::get",
        "_ZN3BoxISt6vectorIlSaIlEEE3getEv": "Box<std::vector<long, \u2026>>::get",
        "_ZN3BoxIiE3setEi": "Box<>::set",
        "_ZN1AltEi": "A::operator<(int)",
        "_ZN1AltEl": "A::operator<(long)",
        "_ZN1A4sizeEv": "A::size()",
        "_ZNK1A4sizeEv": "A::size() const",
        "_ZN1AD0Ev": "A::~A #1",
        "_ZN1AD2Ev": "A::~A #2",
        "_ZNSt17_Function_handlerIFvvE5FlushE9_M_invokeERKSt9_Any_data": "Flush via std::function",
        "_ZNSt3__110__function6__funcI4SaveNS_9allocatorIS2_EEFvvEEclEv": "Save via std::function",
    }
    page = show(write(tmp_path / "p", "".join(f"{name}:{99 - i}:1\n" for i, name in enumerate(names))))
    assert page.texts(NAMES) == list(names.values())


@needs_x86
def test_link_leads_to_the_same_function_zoom_and_tab_in_another_recording(show, show_metrics):
    page = show_metrics()
    page.click(".box", "publish")
    page.click(".box", "operator()")
    page.click(NAMES, "Histogram<double")
    page.click("#sites-tab")
    page.type("#search", "serve")
    panes = "#source-name, .box.above, [aria-selected=true], .site .place"
    link, expected = page.evaluate("location.hash"), page.texts(panes)
    page = show("--binary", metrics().binary, metrics().slow, link=link)
    assert page.texts(panes) == expected and "publish" in expected
    page = show(ledger().profile, link=link + "&sort=constructor&line=x")
    assert "not on this page" in page.texts("#advice li")[0] and page.texts("#source tr")


@needs_x86
def test_call_through_std_function_is_shown_at_the_users_own_line(show_metrics):
    page = show_metrics(link="#tab=sites")
    assert page.texts(".site .place")[:2] == [
        f"{place_of('observer(request)')} in publish",
        f"{place_of('backend.serve')} in main",
    ]
    targets = [f"main::$_{number} via std::function" for number in range(3)]
    assert sorted(page.texts(".site:first-child .target .name")) == targets
    page.click(".site .place")
    assert page.texts("#source tr.chosen code")[0].strip() == "observer(request);"
    assert sorted(page.texts("#source tr.chosen .rival")) == [f"33.3% {name}" for name in targets]
    page.click(".target .name", "$_1")
    assert "times.add" in page.texts("#source")[0]
    assert page.texts(".callers .place")[0] == f"{place_of('observer(request)')} in publish"


@needs_x86
@pytest.mark.parametrize("width", [900, 390])
def test_narrow_window_keeps_target_names_and_the_chosen_line_in_view(show_metrics, width):
    page = show_metrics(width=width)
    page.click("#sites-tab")
    page.click(".site .place")
    assert is_wholly_in_view(page, ".site:first-child .target:nth-last-child(3) .name")
    assert is_wholly_in_view(page, "#source tr.chosen")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@needs_x86
def test_keyboard_reaches_everything_in_a_few_keys(show_metrics):
    page = show_metrics()
    focus = "document.activeElement.id"
    page.press(TAB + ENTER)
    assert page.evaluate(focus) == "source"
    page.press("l" + DOWN * 2 + ENTER)
    assert page.texts("#source-name") == page.texts(NAMES)[1:2]
    page.press(TAB)
    assert page.texts("#source-pane :focus")
    second = page.evaluate("[...document.querySelectorAll('.box')].filter((box) => box.offsetTop == 20)[1].textContent")
    page.press("t" + DOWN * 2 + RIGHT + ENTER)
    assert page.texts(".box.chosen")[0].endswith(second) and page.texts(".box:focus") == page.texts(".box.chosen")[:1]
    page.press("/cache::" + ENTER + "s")
    assert page.texts("#source-name") == ["Cache::serve"] and page.evaluate(focus) == "source"
    stops = "[...document.querySelectorAll('*')].filter((e) => e.tabIndex >= 0 && !e.closest('#source')).length"
    assert page.evaluate(stops) < 15


@needs_x86
def test_page_gives_the_next_command_and_claims_no_promotion_without_a_binary(show, tmp_path):
    profile = write(tmp_path / "it's.prof", ledger().profile.read_text())
    page = show(profile, link="#tab=sites")
    assert not re.search("promoted", page.texts("header")[0] + page.texts("main")[0])
    assert re.fullmatch(r"offset \+\d+ in settle", page.texts(".site .place")[0])
    with_binary, flags = map(shlex.split, page.texts("#advice li:not(.warn) code"))
    assert with_binary == ["sprofd", "show", "--binary", "PROGRAM", "--html", str(tmp_path / "page.html"), str(profile)]
    assert flags[0] == "sprofd" and "-fprofile-sample-use" in sprofd(*flags[1:]).stdout


@needs_x86
def test_page_warns_of_an_edited_build_and_of_timer_samples(show, tmp_path):
    edited = build_ledger(tmp_path, ("    balance = operations[", "\n\n    balance = operations["))
    page = show("--binary", edited, ledger().profile, link="#function=settle")
    assert "do not fit ledger" in page.texts("#advice .warn")[0]
    assert "another version" in page.texts("#source-facts")[0] and not page.texts("#source code")
    page = show(write(tmp_path / "p", TIMER))
    assert "timer samples" in page.texts("#facts")[0] and not page.texts("#facts .good")


@needs_x86
def test_diff_shows_what_grew_and_shrank_and_which_promotions_changed(open_page):
    page = open_page("diff", "--binary", metrics().binary, metrics().cached, metrics().slow, width=390)
    assert page.texts("#grew .name")[0] == "Disk::serve" == page.texts("#source-name")[0]
    changes = dict(zip(page.texts("#promotions .change > div > .name"), page.texts("#promotions .verdict")))
    assert changes == {"Disk::serve": "gained", "Cache::serve": "lost"}
    assert "\u00d7" in source_row(page, "block % 7")
    page.click("#promotions .place", place_of("backend.serve"))
    assert "backend.serve" in page.texts("#source tr.chosen")[0] and is_wholly_in_view(page, "#source tr.chosen")
    page.type("#search", "cache::serve")
    assert page.texts("#shrank .name") == ["Cache::serve"] and not page.texts("#grew .name")


def test_diff_without_a_binary_says_what_it_cannot_tell_and_keeps_names_as_text(open_page, tmp_path):
    page = open_page("diff", write(tmp_path / "p", NESTED), odd_profile(tmp_path))
    assert "add --binary" in page.texts("#promotions")[0]
    page.click("#grew .more")
    assert page.texts("#grew .name") == SHOWN_NAMES and not page.texts("img, h1 b")
    assert set(page.texts("#shrank .name")) == {"outer", "middle", "inner", "other"}
    page = open_page("diff", tmp_path / "p", tmp_path / "p")
    assert not page.texts(".change") and "100.0% overlap" in page.texts("#facts")[0]
