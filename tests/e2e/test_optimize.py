"""sprofd optimize, on a small project that is built by make."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from daemons import ALICE, public_folder, wait_until
from support import PROGRAMS, SPROFD, needs_program, needs_root, run, sprofd

pytestmark = needs_root

TURNS = "15000"
MAKEFILE = """CFLAGS ?= -O2
app: main.o steps.o
\t$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@
clean:
\trm -f app *.o
"""
BUILD = "make clean && make CC=clang-19"


@pytest.fixture
def project(monkeypatch):
    for name in "CFLAGS", "CXXFLAGS", "LDFLAGS", "MAKEFLAGS":
        monkeypatch.delenv(name, raising=False)
    folder = Path(tempfile.mkdtemp(prefix="my project ", dir=public_folder().name))
    shutil.copytree(PROGRAMS / "project", folder, dirs_exist_ok=True)
    (folder / "Makefile").write_text(MAKEFILE)
    return folder


def command(*options, build=BUILD, time="1s", workload=("./app", TURNS)):
    return ["optimize", "--build", build, "--binary", "app", "--time", time, "-o", "out", *options,
            "--", *workload]


def optimize(project, *options, status=0, env=None, **more):
    return sprofd(*command(*options, **more), cwd=project, status=status, env=env)


def code_of(binary):
    return run("llvm-objdump-19", "-d", "--no-leading-addr", binary).stdout.split("\n", 3)[3]


def test_the_search_proves_its_winner_and_flags_replays_the_recipe(project):
    check = "case $CFLAGS in *-O3*) exit 3; esac"
    report = json.loads(optimize(project, "--json", "--check", check, time="5m",
                                 build=f"echo >>builds; {BUILD}").stdout)
    trials = {trial["recipe"]: trial for trial in report["trials"]}
    assert list(trials)[:4] == ["baseline", "no profile", "profile", "profile + LTO"]
    assert report["faster"] and "LTO" in report["winner"] and report["proof"]["low"] > 1
    assert [trial["dropped"] for name, trial in trials.items() if "BOLT" in name] == [None, None]
    assert len((project / "builds").read_text()) == len(trials) - 1  # BOLT's two share one
    assert all(trial["dropped"] for name, trial in trials.items() if "-O3" in name)

    out = project / "out"
    assert run(out / "app", TURNS).stdout == run(project / "app", TURNS).stdout
    assert report["winner"] in (out / "results.txt").read_text()
    moved = shutil.move(out, tempfile.mkdtemp(dir=public_folder().name))
    replay = sprofd("flags", f"{moved}/recipe.json")
    assert replay.stdout == sprofd("flags", moved).stdout
    flags = {"CFLAGS": replay.stdout.strip(), "LDFLAGS": replay.stdout.strip()}
    run("sh", "-c", BUILD, cwd=project, env=os.environ | flags)
    if "BOLT" in report["winner"]:
        line = replay.stderr.split("then run: ")[1].replace("BINARY", "app")
        run("sh", "-c", line, cwd=project)
        assert run(project / "app.bolted", TURNS).stdout == run(project / "app", TURNS).stdout
    else:
        assert code_of(project / "app") == code_of(f"{moved}/app")


def test_a_variant_that_hangs_leaves_time_for_bolt(project):
    build = f'case "$CFLAGS" in *-O3*|*-accurate*|*-fsplit*) sleep 600; esac; {BUILD}'
    report = json.loads(optimize(project, "--json", build=build, time="20s").stdout)
    trials = {trial["recipe"].split(" + ")[-1]: trial for trial in report["trials"]}
    assert "split functions" not in trials
    assert "-O3" not in trials or "BOLT" in trials


def test_bolt_takes_a_computed_goto_and_a_tiny_function_of_another_unit(project):
    (project / "steps.c").write_text("int next(int value) { return value + 1; }\n")
    (project / "main.c").write_text("""
        int next(int); volatile int sink;
        __attribute__((noinline)) static void interpret(int turns) {
            static void *const ops[] = {&&even, &&odd};
            even: sink = next(turns);
            odd: if (--turns) goto *ops[turns & 1];
        }
        int main(int count, char **words) { interpret(count * 10000000); return next(sink) < 0; }
    """)
    check = "case $CFLAGS in *-flto*) exit 3; esac"
    report = json.loads(optimize(project, "--json", "--check", check, time="5m").stdout)
    assert [trial["dropped"] for trial in report["trials"] if "BOLT" in trial["recipe"]] == [None]
    assert any("in function interpret" in log.read_text() for log in project.glob("out/logs/*"))


def test_a_recipe_that_fails_its_check_is_dropped_and_no_faster_is_the_answer(project):
    result = optimize(project, "--check", 'test -z "$CFLAGS"')
    assert "dropped: the check: exited with status 1" in result.stdout
    assert "No faster" in result.stdout
    assert (project / "out" / "app").read_bytes() == (project / "app").read_bytes()
    assert sprofd("flags", project / "out").stdout.strip() == ""


def test_a_recipe_that_does_not_build_is_dropped(project):
    result = optimize(project, build=f'case "$CFLAGS" in *sample-use*) exit 2; esac; {BUILD}')
    assert "dropped: the build: exited with status 2" in result.stdout


@pytest.mark.parametrize("build", [
    f"{BUILD} CFLAGS=-O2", f"{BUILD} CFLAGS='-O2 -g'", "make CC=clang-19",
])
def test_flags_that_have_no_effect_are_noticed_and_an_earlier_result_stays(project, build):
    (project / "out").mkdir()
    (project / "out" / "app").write_text("earlier")
    assert "the flags had no effect" in optimize(project, build=build, status=1).stderr
    assert (project / "out" / "app").read_text() == "earlier"


@pytest.mark.parametrize("options, more, cause", [
    ([], {"build": "echo broken; false"}, "the build: exited with status 1"),
    ([], {"build": "true"}, "Give --binary the path"),
    (["--check", "false"], {}, "the baseline: the check"),
    ([], {"workload": ["false"]}, "the baseline: false: exited"),
    (["--profile", "Makefile"], {}, "Makefile:1"),
])
def test_a_broken_start_names_its_cause(project, options, more, cause):
    assert cause in optimize(project, *options, status=1, **more).stderr


def test_gcc_is_recognized_and_a_library_of_the_project_is_kept_with_the_program(project):
    build = ("gcc ${CFLAGS:--O2} -fPIC -shared steps.c -o libsteps.so && "
             "gcc ${CFLAGS:--O2} main.c -L. -lsteps '-Wl,-rpath,$ORIGIN' -o app && echo $CFLAGS")
    optimize(project, build=build)
    assert "-fauto-profile=" in (project / "out" / "logs" / "03.log").read_text()
    expected = run(project / "app", "9").stdout
    (project / "libsteps.so").unlink()
    assert run(project / "out" / "app", "9").stdout == expected


@needs_program("cargo")
def test_a_release_that_cargo_would_strip_is_searched(project):
    (project / "Cargo.toml").write_text(
        '[package]\nname = "app"\nversion = "1.0.0"\n[[bin]]\nname = "app"\npath = "main.rs"\n')
    (project / "main.rs").write_text(
        "fn main() { for turn in 0..100_000_000u64 { std::hint::black_box(turn); } }")
    build = "cargo clean && cargo build --release --offline && cp target/release/app ."
    optimize(project, build=build)
    assert "3app4main" in (project / "out" / "sprofd.prof").read_text()


def test_under_sudo_nothing_is_built_or_run_as_root(project):
    os.chown(project, ALICE, ALICE)
    note = "id -u >>users; id -ru >>users"
    workload = "sh", "-c", f"{note}; ./app {TURNS}"
    sudo = os.environ | {"SUDO_UID": str(ALICE), "SUDO_GID": str(ALICE)}
    optimize(project, "--check", note, build=f"{note}; {BUILD}", workload=workload, env=sudo)
    assert set((project / "users").read_text().split()) == {str(ALICE)}
    made = [project / "app", project / "out", *(project / "out").rglob("*")]
    assert {path.stat().st_uid for path in made} == {ALICE}


def test_a_given_profile_needs_no_privilege(project):
    run("sh", "-c", f"{BUILD} CFLAGS='-O2 -g -fdebug-info-for-profiling'", cwd=project)
    sprofd("record", "-o", "prod.prof", "--", "./app", TURNS, cwd=project)
    os.chown(project, ALICE, ALICE)
    user = {"cwd": project, "user": ALICE, "group": ALICE}
    copy = f"{public_folder().name}/sprofd"
    assert "sudo" in run(copy, *command(), status=1, **user).stderr
    assert "no profile" not in run(copy, *command("--profile", "prod.prof"), **user).stdout
    assert (project / "out" / "sprofd.prof").read_text() == (project / "prod.prof").read_text()


def test_ctrl_c_ends_the_build_and_keeps_the_best_so_far(project):
    build = f'case "$CFLAGS" in *flto*) echo $$ >stuck; sleep 600; esac; {BUILD}'
    with subprocess.Popen([SPROFD, *command(build=build, time="1h")], cwd=project, text=True,
                          stdout=subprocess.PIPE) as search:
        wait_until(lambda: (project / "stuck").exists() and (project / "stuck").read_text(), 120)
        search.send_signal(signal.SIGINT)
        assert "no gain is proven" in search.communicate(timeout=30)[0] and search.returncode == 0
    assert not Path(f"/proc/{(project / 'stuck').read_text().strip()}").exists()
    assert run(project / "out" / "app", "9").stdout == run(project / "app", "9").stdout


RECIPE = '{"recipe": 1, "compiler": "clang", "version": "19.1",\n "profile": "a.prof", "lto": true,\n "variants": ["-O3", "merged code"]}\n'


def test_a_recipe_gives_its_flags_however_it_was_saved(tmp_path):
    (tmp_path / "a.prof").write_text("main:10:1\n 1: 10\n")
    (tmp_path / "recipe.json").write_text(RECIPE)
    flags = sprofd("flags", tmp_path / "recipe.json").stdout
    assert {"-flto=thin", "-O3", f"-fprofile-sample-use={tmp_path}/a.prof"} <= set(flags.split())
    assert "tail-merge" not in flags
    (tmp_path / "SAVED.JSON").write_bytes(b"\xef\xbb\xbf" + RECIPE.replace("\n", " \r\n\r\n").encode())
    assert sprofd("flags", tmp_path / "SAVED.JSON").stdout == flags


@pytest.mark.parametrize("old, new, cause", [
    ('"recipe": 1', '"recipe": 2', "newer sprofd"), ("-O3", "-Ofast", "no variant '-Ofast'"),
    ('"lto"', '"ltoo"', "ltoo"), ("true,", "true", "recipe.json:3"), ("a.prof", "b.prof", "b.prof"),
])
def test_a_bad_recipe_names_its_fault(tmp_path, old, new, cause):
    (tmp_path / "a.prof").write_text("main:10:1\n 1: 10\n")
    (tmp_path / "recipe.json").write_text(RECIPE.replace(old, new))
    assert cause in sprofd("flags", tmp_path, status=1).stderr
