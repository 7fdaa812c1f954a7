"""How long reports take beside converting the same counts, and how long their pages take to open."""

import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.lib.browser import chromium
from bench.lib.harness import SPROFD, Word, cached, fresh_folder, progress, run, selected, start
from bench.lib.tables import print_table
from bench.lib.timing import ratios, shuffled_rounds, spread
from bench.subjects import large_profile
from bench.suites import convert

FUNCTIONS = 50_000
ROUNDS = 3
OPENINGS = 7


@dataclass(frozen=True)
class Case:
    """Two profiles, `0.prof` and `1.prof`, and the options that name their build, if any.

    With a build, `counts` are the files that `1.prof` was made from.
    """

    folder: Path
    build: tuple[Word, ...] = ()
    counts: tuple[Word, ...] = ()


def made_up() -> Case:
    def fill(folder: Path) -> None:
        for seed in 0, 1:
            large_profile.write(folder / f"{seed}.prof", FUNCTIONS, seed)

    return Case(cached("reports/made-up", [Path(large_profile.__file__), str(FUNCTIONS)], fill))


def write_every_function(subject: convert.Subject, seed: int, path: Path) -> None:
    """Unsymbolized counts in which all of each function ran."""
    headers = run("llvm-readelf-19", "-lW", subject.binary).stdout
    base = int(re.findall(r"LOAD +\S+ (\S+) .* R E ", headers)[0], 16) & -4096
    symbols = run("llvm-nm-19", "-S", subject.debug_file or subject.binary).stdout
    draw = random.Random(seed)
    ranges = [
        f"{int(low, 16) - base:x}-{int(low, 16) - base + int(size, 16) - 1:x}:{draw.randint(1, 99)}"
        for low, size in re.findall(r"^(\w+) (0*[1-9a-f]\w*) [tTW] ", symbols, re.MULTILINE)
    ]
    path.write_text("\n".join([str(len(ranges)), *ranges, "0\n"]))


def of_binary(name: str) -> Case:
    """Random walks give the calls, and every function has samples."""
    subject = convert.SUBJECTS[name]()
    walks = convert.make_inputs(name, subject) / "counts"

    def fill(folder: Path) -> None:
        for seed in 0, 1:
            write_every_function(subject, seed, folder / "all")
            run(*subject.sprofd("--raw", walks, folder / "all", "-o", folder / f"{seed}.prof"))

    debug: list[Word] = ["--debug-file", subject.debug_file] if subject.debug_file else []
    folder = cached(f"reports/{name}", [walks], fill)
    return Case(folder, ("--binary", subject.binary, *debug), (walks, folder / "all"))


CASES: dict[str, Callable[[], Case]] = {
    "small": lambda: of_binary("small"),
    "made-up": made_up,
    "libjvm": lambda: of_binary("libjvm"),
}


def commands_of(case: Case, hottest: str, pages: Path) -> dict[str, list[Word]]:
    first, second = case.folder / "0.prof", case.folder / "1.prof"
    commands: dict[str, list[Word]] = {
        "show": ["show", *case.build, second],
        "show --function": ["show", *case.build, "--function", hottest, second],
        "show --html": ["show", *case.build, "--html", pages / "show.html", second],
        "diff": ["diff", *case.build, first, second],
        "diff --html": ["diff", *case.build, "--html", pages / "diff.html", first, second],
    }
    if case.build:
        commands["check"] = ["check", *case.build, second]
        commands["promote"] = ["promote", *case.build, second]
        # Without --raw, it would drop the made-up ranges that cover whole functions.
        commands["convert"] = ["convert", "--raw", *case.build, *case.counts, "-o", pages / "out"]
    return commands


def measure_case(name: str, case: Case) -> tuple[list[list[str]], list[list[str]]]:
    progress(f"timing {name}")
    pages, profile = fresh_folder("reports/pages"), case.folder / "1.prof"
    functions = json.loads(run(SPROFD, "show", "--json", profile).stdout)["functions"]
    commands = commands_of(case, functions[0]["name"], pages)
    usages = shuffled_rounds(
        list(commands), ROUNDS, lambda key, _: convert.measure_alone([SPROFD, *commands[key]])
    )
    seconds = {command: [usage.cpu_seconds for usage in runs] for command, runs in usages.items()}
    label = [name, f"{len(functions):,}"]
    rows = [
        [
            *label,
            f"{profile.stat().st_size / convert.MIB:.1f}",
            command,
            f"{spread(seconds[command]):.3f}",
            f"{spread(ratios(seconds[command], seconds['convert'])):.2f}" if case.build else "",
            f"{spread(usage.peak_bytes / convert.MIB for usage in runs).median:.0f}",
        ]
        for command, runs in usages.items()
    ]
    with chromium() as browser:
        return rows, [
            [
                *label,
                page.stem,
                f"{page.stat().st_size / convert.MIB:.1f}",
                f"{spread(browser.open(page) for _ in range(OPENINGS)):.2f}",
            ]
            for page in (pages / "show.html", pages / "diff.html")
        ]


def main() -> None:
    results = [measure_case(name, make()) for name, make in selected(CASES).items()]
    print_table(
        "Reports",
        ["Profile", "Functions", "Profile, MiB", "Command", "CPU s", "Times convert's", "Peak MiB"],
        [row for rows, _ in results for row in rows],
    )
    print_table(
        "Opening a page in headless Chromium, up to its first frame",
        ["Profile", "Functions", "Page", "MiB", "Seconds"],
        [opening for _, openings in results for opening in openings],
    )


if __name__ == "__main__":
    start(main)
