"""What the tests of reports share: one program, its exact profile, and edited builds of it."""

import functools
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from profiles import convert, trace, write
from support import PROGRAMS, run, sprofd

SOURCE = (PROGRAMS / "reports" / "ledger.c").read_text()
DAYS = 200
PROBES = ("-fpseudo-probe-for-profiling",)

# Names that would be markup, script, escape codes or a format if they were taken for anything.
ODD_NAMES = [
    "_ZlsRSoRK5Money",
    "</script><script>document.title='taken'</script>",
    "<img src=x onerror=\"document.title='taken'\">",
    "<!--<script>",
    "red\x1b[31m\x1b]0;title\x07",
    "back\\slash\"quote%s%n@SCRIPT@",
    "表示\u2028é",
]
SHOWN_NAMES = [
    "operator<<",
    *(name.replace("\x1b", "\\x1b").replace("\x07", "\\x07") for name in ODD_NAMES[1:]),
]

_folder = tempfile.TemporaryDirectory(prefix="sprofd-test-")


@dataclass(frozen=True)
class Ledger:
    binary: Path
    profile: Path


def line_of(text):
    (number,) = [n for n, line in enumerate(SOURCE.splitlines(), 1) if text in line]
    return number


def build_ledger(folder, *edits, flags=(), profile=None, compiler=None):
    """Each edit is a pair of texts, of which the second replaces the first."""
    source = SOURCE
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    wanted = ["--compiler", "gcc"] if compiler == "gcc" else [profile] if profile else []
    all_flags = ["-O2", *json.loads(sprofd("flags", "--json", *wanted).stdout)["flags"], *flags]
    write(folder / "ledger.c", source)
    # With probes, the names of statics depend on the path that the compiler is given.
    run(compiler or "clang-19", *all_flags, "ledger.c", "-o", "ledger", cwd=folder)
    return folder / "ledger"


@functools.cache
def ledger(flags=(), compiler=None):
    """The unedited build and its profile. Tests must not change either."""
    folder = Path(tempfile.mkdtemp(dir=_folder.name))
    binary = build_ledger(folder, flags=flags, compiler=compiler)
    text = convert(binary, "--raw", trace(binary, DAYS))
    return Ledger(binary, write(folder / "ledger.prof", text))


def hashed(profile, folder):
    output = folder / f"{profile.stem}.md5"
    sprofd("convert", "--format", "extbinary", "--md5", "-o", output, profile)
    return output


def odd_profile(folder):
    """Each odd name is a function, an inlinee and a call target."""
    targets = " ".join(f"{name}:{100 - i}" for i, name in enumerate(ODD_NAMES))
    text = "".join(
        f"{name}:{9000 - i}:5\n 1: 700 {targets}\n 2: {name}:500\n  1: 50\n"
        for i, name in enumerate(ODD_NAMES)
    )
    return write(folder / "<b>odd.prof", text)


def report(*arguments, **options):
    return json.loads(sprofd(*arguments, "--json", **options).stdout)
