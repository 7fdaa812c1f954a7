"""What the tests of the pages share: both browsers, and a C++ program with two exact profiles."""

import functools
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from profiles import convert, trace, write
from support import PROGRAMS, ROOT, build, needs_program, sprofd

sys.path.insert(0, str(ROOT))
from bench.lib.browser import FIREFOX, chromium, firefox

SOURCE = PROGRAMS / "reports" / "metrics.cc"
TAB, ENTER, RIGHT, DOWN = "\ue004", "\ue007", "\ue014", "\ue015"

BROWSERS = [
    pytest.param(chromium, id="chromium", marks=[needs_program("chromium"), needs_program("chromedriver")]),
    pytest.param(
        firefox, id="firefox", marks=pytest.mark.skipif(not FIREFOX.exists(), reason="run `make firefox`")
    ),
]

# The page's policy refuses every load, so one that it tried would be among the errors.
ERROR_LOG = """<script>
var errors = [];
for (const type of ["error", "securitypolicyviolation"])
  addEventListener(type, (event) => errors.push(event.message ?? event.blockedURI));
</script>"""

_folder = tempfile.TemporaryDirectory(prefix="sprofd-test-")


@dataclass(frozen=True)
class Metrics:
    """In the first profile nearly all requests go to the cache, and in the second to the disk."""

    binary: Path
    cached: Path
    slow: Path


@functools.cache
def metrics():
    binary = build(Path(_folder.name) / "metrics", SOURCE)
    profiles = (
        write(binary.with_name(f"{name}.prof"), convert(binary, trace(binary, 70, percent)))
        for name, percent in (("cached", 3), ("slow", 100))
    )
    return Metrics(binary, *profiles)


def place_of(text):
    (number,) = [n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line]
    return f"{SOURCE.name}:{number}"


@pytest.fixture(name="browser", scope="module", params=BROWSERS)
def started_browser(request):
    with request.param() as browser:
        yield browser


@pytest.fixture(name="open_page")
def page_opener(browser, tmp_path):
    """Runs a command with --html, and opens its page. No window is as narrow as a frame can be."""

    def open_page(command, *arguments, link="", width=None):
        page = tmp_path / "page.html"
        sprofd(command, "--html", page, *arguments)
        page.write_text(page.read_text().replace("<style>", ERROR_LOG + "<style>", 1))
        if width:
            frame = f'<body style="margin:0"><iframe src="page.html" width={width} height=740 frameborder=0>'
            browser.open(write(tmp_path / "frame.html", frame))
            browser.call("/frame", {"id": 0})
            browser.settle()
        else:
            browser.open(page, link)
        return browser

    yield open_page
    assert browser.evaluate("errors") == []


def go(page, direction):
    page.call(f"/{direction}", {})
    page.settle()


def is_wholly_in_view(page, selector):
    """Whether there are such elements, and no edge of the window or of a pane cuts their sides."""
    return page.evaluate(
        """(([...found]) => found.length > 0 && found.every((element) => {
             const box = element.getBoundingClientRect(), pane = element.closest(".scroll").getBoundingClientRect();
             return box.left >= pane.left && box.right <= Math.min(pane.right, innerWidth) &&
                    box.top < Math.min(pane.bottom, innerHeight) && box.bottom > Math.max(pane.top, 0) &&
                    element.scrollWidth <= element.clientWidth + 1;
           }))(document.querySelectorAll(arguments[0]))""",
        selector,
    )
