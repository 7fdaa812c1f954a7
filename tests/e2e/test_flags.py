"""`sprofd flags`: which compiler a command stands for, and what its flags do to a build."""

import os

import pytest

from profiles import MACHINE, SOURCES, needs_x86, trace, write
from support import build, run, sprofd


def flags_of(compiler, *arguments, **options):
    return sprofd("flags", "--compiler", compiler, *arguments, **options).stdout.split()


@pytest.mark.parametrize("name, compiler", [("gcc-12", "gcc"), ("clang++-19", "clang-19")])
def test_a_command_is_asked_which_compiler_it_is(tmp_path, name, compiler):
    link = tmp_path / "my tools" / "cc"
    link.parent.mkdir()
    link.symlink_to(f"/usr/bin/{name}")
    assert flags_of(link) == flags_of(name) == flags_of(f"env {name}") == flags_of(compiler)


@pytest.mark.parametrize(
    "name, flag",
    [
        ("clang", "-fdebug-info-for-profiling"),
        ("x86_64-linux-gnu-clang++-17", "-fdebug-info-for-profiling"),
        ("GCC", "-g"),
        ("g++-14", "-g"),
        ("rustc", "-Cdebuginfo=1"),
    ],
)
def test_a_compiler_that_is_not_installed_is_known_by_its_name(tmp_path, name, flag):
    assert flag in flags_of(name, env={**os.environ, "PATH": str(tmp_path)})


@pytest.mark.parametrize("command", ["", "ls", "false", "/nowhere/cc"])
def test_a_command_that_is_no_compiler_is_refused(command):
    assert "unknown compiler" in sprofd("flags", "--compiler", command, status=2).stderr


def pretend_compiler(folder, says):
    script = folder / "cc"
    script.write_text(f"#!/bin/sh\necho '{says}'\n")
    script.chmod(0o755)
    return script


@pytest.mark.parametrize(
    "version, first, second",
    [
        ("1.97.1", "-Zdebug-info-for-profiling", "-Zprofile-sample-use"),
        ("1.98.0", "-Zdebuginfo-for-profiling", "-Zprofile-sample-use"),
        ("1.100.0-nightly", "-Zdebuginfo-for-profiling", "-Cprofile-sample-use"),
    ],
)
def test_rustc_gets_its_flags_by_the_names_of_its_version(tmp_path, version, first, second):
    rustc = pretend_compiler(tmp_path, f"rustc {version} (0123abcde 2026-01-01)")
    profile = write(tmp_path / "prof", "main:100:1\n 1: 100\n")
    assert {first, f"{second}={profile}"} <= set(flags_of(rustc, profile))


@pytest.mark.parametrize("compiler", ["clang-19", "rustc"])
@pytest.mark.parametrize("lines, share", [(14000, "999000"), (16000, "990000")])
def test_less_counts_as_hot_where_the_hot_code_would_be_huge(tmp_path, compiler, lines, share):
    profile = write(tmp_path / "profile",
                    "main:9:9\n" + "".join(f" {line}: 9\n" for line in range(lines)))
    assert {flag.split("=")[-1] for flag in flags_of(compiler, profile)
            if "-cutoff-hot=" in flag} == {share}


def test_an_old_clang_gets_no_option_that_it_lacks(tmp_path):
    def flags(major):
        return flags_of(pretend_compiler(tmp_path, f"Ubuntu clang version {major}.0.1-2"))

    assert flags(13) == ["-g", "-fdebug-info-for-profiling"]
    assert "-mllvm" in flags(14) and "-u-plugin-opt" in set(flags(15)) - set(flags(14))


def test_flags_do_not_make_clang_link_a_precompiled_header(tmp_path):
    header = write(tmp_path / "one.h", "int one(void);\n")
    run("clang-19", "-Werror", *flags_of("clang-19"), header, "-o", tmp_path / "one.pch")


def test_lto_is_refused_for_a_compiler_that_it_would_not_turn_it_on_for():
    assert "-flto=thin" in flags_of("clang-19", "--lto")
    assert "--lto is not for" in sprofd("flags", "--compiler", "rustc", "--lto", status=1).stderr


@needs_x86
@pytest.mark.parametrize(
    "option, own, is_warned",
    [
        ("", "-flto=thin", True),
        ("", "-flto=full -fuse-ld=gold", True),
        ("", "-flto=thin -fuse-ld=lld", False),
        ("--lto", "", False),
        ("", "", False),
    ],
)
def test_a_linker_that_missed_the_options_is_warned_of(tmp_path, option, own, is_warned):
    flags = ["-O2", *flags_of("clang-19", *option.split()), *own.split()]
    program = build(tmp_path / "app", *MACHINE, flags=flags)
    said = sprofd("convert", "--binary", program, trace(program)).stderr
    assert ("Add --lto" in said) == is_warned


@needs_x86
@pytest.mark.parametrize("own", ["", "-gsplit-dwarf", "-Dmain=start -nostartfiles -Wl,-e,enter"])
def test_a_large_library_from_gcc_does_not_make_a_program_gccs(tmp_path, own):
    bulk = "".join(f"int unused{i}(int x) {{ return x * {i} / 7; }}\n" for i in range(500))
    enter = "void _exit(int); int start(int, char **);\nvoid enter(void) { start(1, 0); _exit(0); }\n"
    source = write(tmp_path / "bulk.c", bulk + (enter if "enter" in own else ""))
    library = build(tmp_path / "bulk.o", source, flags=["-g", "-c"], compiler="gcc")
    flags = ["-O2", *flags_of("clang-19"), *own.split()]
    program = build(tmp_path / "app", SOURCES / "twins.c", library, flags=flags)
    sprofd("convert", "--binary", program, trace(program), "-o", tmp_path / "profile")
    assert (tmp_path / "profile").read_bytes().count(b"\n 1: ")
