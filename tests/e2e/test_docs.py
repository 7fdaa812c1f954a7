"""The manual is true: its commands work, its links lead somewhere, and its messages exist."""

import functools
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from daemons import QUICK, Daemon, needs_cgroups
from pages import (PAGES, anchors, code_blocks, code_spans, holds_settings, is_synopsis, links, name_of, prose,
                   shown_commands)
from support import ROOT, SPROFD, needs_root, run, sprofd

each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)

# A shown command is run if it starts like this, and must otherwise have a row below.
RUN = re.compile(
    r"(sudo )?sprofd (?!run|upload|optimize|doctor --self-test|\w+ --kernel)|(clang|clang\+\+|gcc|llvm-\w+|perf2bolt|merge-fdata|strip)(-19)? "
    r"|(time |LLVM_\w+=\S+ )?\./(app|before|after|shop)\b|perf script |cmake |meson |make shop$|(cd|cp|mkdir|install) [^/]"
)

# The commands that cannot run here, and the file that runs them or else why none does.
NOT_RUN = {
    r"\./setup|make( test| lint)?$": ".ci/run",
    r"sudo dnf": "no test has a distribution with dnf",
    r"make dist|sha256sum|(sudo )?tar -xf|sprofd-\*|docker load": "tests/system/test_downloads.py",
    r"make bench": "it takes many minutes; tests/e2e/test_bench.py has its parts",
    r"make( &&| build/)": "these run the tests themselves",
    r"make deb|sudo (make|apt) install|sudo system(ctl|d-sysusers)|sudo install .* /etc/": "tests/system/test_package.py",
    r"sprofd (run|upload)": "tests/e2e/daemons.py starts it, on a cgroup and folders of its own",
    r"docker build|kubectl apply": "tests/system/test_kubernetes.py does what they would",
    r"sudo sprofd optimize": "tests/e2e/test_optimize.py",
    r"(sudo )?sprofd \w+ --kernel": "only a guest's kernel is sampled; see tests/system/test_kernels.py",
    r"CONFIG_|make LLVM=1": "it takes many minutes; bench/suites/kernel.py does it",
    r"go build": "tests/toolchains/test_go.py",
    r"sudo sprofd doctor --self-test": "tests/e2e/test_doctor.py runs it for less than its minute",
    r"sudo sysctl": "no test may change the host",
    r"perf record -b": "it needs branch hardware",
}

# What pages take the reader to have, beside the files of `stage`.
GIVEN = {
    "optimize.md": """mkdir fast; cp app.prof fast; cat >fast/recipe.json <<END
{"recipe": 1, "compiler": "clang", "profile": "app.prof", "sets_level": true}
END""",
    "bolt.md": "cp app.c app.cc",
    "compilers.md": "mkdir unstripped; cp app unstripped; sed -i s/per_piece/foo/ app.c",
    "convert.md": "for day in monday tuesday today; do cp app.prof $day.prof; done;"
                  "perf record -q -o perf.data -e cpu-clock:u ./app",
    "fleet.md": "cp app server; cp app.c shop.c; mkdir releases; cp app releases",
    "reports.md": "for name in checkout before after; do cp app $name; cp app.prof $name.prof; done;"
                  "clang -O2 $(sprofd flags) -Dper_piece=interest app.c -o ledger;"
                  "sed s/per_piece/interest/g app.prof >ledger.prof",
}


@functools.cache
def options_of(command):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", sprofd(command, "--help").stdout))


def is_run(command):
    return RUN.match(command) and not is_synopsis(command)


@each_page
def test_every_shown_command_is_run_or_accounted_for(page):
    assert not [command for command in shown_commands(page)
                if not (is_run(command) or is_synopsis(command) or re.match("|".join(NOT_RUN), command))]


def test_no_excuse_is_stale():
    commands = [command for page in PAGES for command in shown_commands(page)]
    for pattern, reason in NOT_RUN.items():
        assert any(re.match(pattern, command) for command in commands), pattern
        assert all((ROOT / path).exists() for path in re.findall(r"\S+/\S+", reason))


@each_page
def test_every_mentioned_command_and_option_exists(page):
    for text in [*shown_commands(page), *code_spans(prose(page))]:
        for command, rest in re.findall(r"(?:^|sudo |\(|\| )sprofd (?!help )([a-z]+)((?: (?!-- |\|)[^ ()]+)*)", text):
            assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", rest)) <= options_of(command), text


@each_page
def test_every_shown_setting_is_valid(page, tmp_path):
    for block in filter(holds_settings, code_blocks(page)):
        if not block.startswith("[default]"):  # one of AWS's files
            (tmp_path / "sprofd.conf").write_text(block)
            sprofd("run", "--check", "--config", tmp_path / "sprofd.conf")


class Stage:
    """A folder with a program `app` and its profiles, a daemon that samples it as the service
    `shop`, and a folder of uploads that stands for the bucket."""

    def __init__(self, folder, daemon):
        self.files, self.profiles, self.daemon = folder / "files", folder / "profiles", daemon
        shutil.copytree(ROOT / "examples", self.files / "examples")
        shutil.copy(ROOT / "examples/shop.c", self.files / "app.c")
        self.environment = {
            "PATH": f"{Path(SPROFD).parent}:/usr/lib/llvm-19/bin:{os.environ['PATH']}",
            "HOME": str(folder), "SPROFD_SOCKET": str(daemon.socket),
        }
        self.shell("clang -O2 $(sprofd flags) -Wl,-q app.c -o app", self.files)
        self.service = daemon.spawn(shutil.copy(self.files / "app", daemon.folder), 10**6, unit="shop.service")
        daemon.await_samples("app")
        daemon.stop()
        self.profiles.mkdir()
        self.shell(f"sprofd upload --config {daemon.config} --state-dir {daemon.state} --to {self.profiles}", self.files)
        daemon.start()
        daemon.await_samples("app")
        self.shell("sprofd dump --binary app --format counts -o app.counts; sprofd convert -o app.prof app.counts",
                   self.files)

    def shell(self, script, folder):
        """With no network, and as root already."""
        run("unshare", "--net", "bash", "-exo", "pipefail", "-c", script, cwd=folder, env=self.environment)

    def localized(self, command):
        for shown, here in {r"^sudo ": "", r"s3://\S+": self.profiles, r"\b1234\b": self.service.pid,
                            r"/var/lib/\S+/": "./", "typical-input": 5}.items():
            command = re.sub(shown, str(here), command)
        return command


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with Daemon(QUICK + "[upload]\nservices = shop\nfloor = 0\n") as daemon:
        yield Stage(tmp_path_factory.mktemp("stage"), daemon.start())


@needs_cgroups
@pytest.mark.parametrize("page", [page for page in PAGES if any(map(is_run, shown_commands(page)))],
                         ids=name_of)
def test_the_shown_commands_work_in_the_order_of_their_page(page, stage, tmp_path):
    commands = [stage.localized(command) for command in shown_commands(page) if is_run(command)]
    shutil.copytree(stage.files, tmp_path, dirs_exist_ok=True)
    stage.shell("\n".join([GIVEN.get(name_of(page), ""), *commands]), tmp_path)


@needs_root
def test_the_demo_promotes_calls_and_gives_a_speed_up():
    said = run(sys.executable, "-B", "-m", "examples.demo", cwd=ROOT, env={**os.environ, "SPROFD": SPROFD}).stdout
    assert "PerPiece::cents" in said and re.search(r"Speed-up on another input: \d", said)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in links(page):
        assert path.exists() and (not anchor or anchor in anchors(path)), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert {path for path, _ in links(PAGES[0])} >= set(PAGES[1:])


def test_every_quoted_message_is_in_the_source():
    source = "".join(path.read_text() for path in ROOT.rglob("*.[ch]")
                     if path.relative_to(ROOT).parts[0] not in ("build", "tests"))
    literals = re.findall(r'"(?:[^"\\\n]|\\.)*"', re.sub(r'"(\s*\n\s*| PRI\w+\s+)"', "", source))
    cells = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE)
    messages = [message for cell in cells for message in code_spans(cell)]
    assert len(messages) > 20
    for message in messages:
        pattern = re.compile("%.+".join(map(re.escape, message.split("…"))))
        assert any(map(pattern.search, literals)), message


def test_the_page_of_commands_is_the_generated_one():
    generated = (Path(SPROFD).parent / "share/commands.md").read_text()
    assert (ROOT / "docs/commands.md").read_text() == generated, "run 'make docs'"
