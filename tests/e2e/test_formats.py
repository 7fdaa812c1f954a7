"""Each output format is accepted by its real consumer, and profiles merge as LLVM merges them."""

import json
import os
import pty
import random
import re
import resource
import shutil
import signal
from pathlib import Path

import pytest
from profiles import (
    MACHINE,
    SOURCES,
    addresses,
    clang_remarks,
    convert,
    llvm_text,
    needs_x86,
    parse,
    profile_of,
    traced,
    write,
)
from support import (
    PROFILING_FLAGS,
    PUBLIC_DATA,
    build,
    needs_program,
    needs_public_data,
    run,
    sprofd,
)

TWINS = [SOURCES / "twins.c"]
TWIN_NAMES = ['-DFIRST="often"', '-DSECOND="seldom"']
SMALL = "main:30:1\n 1: 5 helper:4\n 2.3: helper:25\n  1: 4\n"


def random_profile(seed):
    seeded = random.Random(seed)
    names = ["f", "g", "operator new", "a::b", "_Z1h.__uniq.7"]

    def count():
        return seeded.choice([0, 1, 1, seeded.randrange(1000), seeded.randrange(1 << 40)])

    def body(depth):
        for _ in range(seeded.randrange(1, 6)):
            offset = seeded.choice([0, 1, 2, 65535])
            start = f"{' ' * depth}{offset}{seeded.choice(['', '.1', '.70000'])}:"
            if depth < 4 and seeded.random() < 0.3:
                yield f"{start} {seeded.choice(names)}:{count()}"
                yield from body(depth + 1)
            else:
                targets = (f" {seeded.choice(names)}:{count()}" for _ in range(seeded.randrange(3)))
                yield f"{start} {count()}{''.join(targets)}"

    lines = (
        line for _ in range(6) for line in [f"{seeded.choice(names)}:{count()}:{count()}", *body(1)]
    )
    return "\n".join(lines) + "\n"


def merged(*arguments, **options):
    return sprofd("convert", *arguments, **options).stdout


def refusal(*arguments, **options):
    return sprofd("convert", *arguments, status=1, **options).stderr


def test_random_profiles_merge_as_in_llvm_and_in_any_order(tmp_path):
    paths = [write(tmp_path / f"{seed}.prof", random_profile(seed)) for seed in range(12)]
    words = [f"--weighted-input={1 + seed % 3},{path}" for seed, path in enumerate(paths)]
    assert merged(*words) == llvm_text(*words)
    for format in "text", "extbinary", "gcc", "pprof", "order":
        orders = words, random.Random(1).sample(words, len(words))
        assert len({merged("--format", format, *order, text=False) for order in orders}) == 1


def test_merging_saturates(tmp_path):
    most = 2**64 - 1
    path = write(tmp_path / "big", f"f:{most - 1}:2\n 1: {most // 2} g:{most}\n")
    assert merged(path, "-w", f"2,{path}") == f"f:{most}:6\n 1: {most} g:{most}\n"


@pytest.mark.parametrize("seed", range(4))
def test_extbinary_round_trips_through_llvm_with_the_same_summary(seed, tmp_path):
    text, ours, theirs = (
        write(tmp_path / "text", random_profile(seed)),
        tmp_path / "a",
        tmp_path / "b",
    )
    merged(text, "--format", "extbinary", "-o", ours)
    compression = ["--compress-all-sections"] * (seed % 2)
    run("llvm-profdata-19", "merge", "--sample", "--extbinary", *compression, text, "-o", theirs)
    assert llvm_text(ours) == merged(theirs) == llvm_text(text)
    show = "llvm-profdata-19", "show", "--sample", "--detailed-summary", "--function=none"
    assert run(*show, ours).stdout == run(*show, theirs).stdout


def test_md5_names_equal_llvms_and_merge_only_with_their_kind(tmp_path):
    text, ours, theirs = write(tmp_path / "text", SMALL), tmp_path / "a", tmp_path / "b"
    merged(text, "--format", "extbinary", "--md5", "-o", ours)
    run("llvm-profdata-19", "merge", "--sample", "--extbinary", "--use-md5", text, "-o", theirs)
    assert b"helper" not in ours.read_bytes()
    merged(ours, theirs, "--format", "extbinary", "-o", tmp_path / "sum")
    assert llvm_text(tmp_path / "sum") == llvm_text(theirs, theirs)
    assert "only the MD5 hashes" in refusal(ours)
    assert "MD5 names cannot be merged" in refusal(ours, text)
    assert "MD5 names cannot be merged" in refusal(text, ours)


@needs_x86
@pytest.mark.parametrize("options", [[], ["--md5"]])
def test_clang_promotes_with_extbinary(options, tmp_path):
    program = build(tmp_path / "twins", *TWINS, flags=PROFILING_FLAGS + TWIN_NAMES)
    profile_of(program, "--format", "extbinary", *options, "-o", tmp_path / "prof")
    promoted, _ = clang_remarks(
        tmp_path / "prof", *TWINS, flags=TWIN_NAMES, output=tmp_path / "next"
    )
    assert promoted == {"often", "seldom"}


@needs_x86
def test_symbol_list_makes_a_function_that_never_ran_cold(tmp_path):
    convert(*traced("machine"), "--format", "extbinary", "-o", tmp_path / "first")
    merged(tmp_path / "first", "--format", "extbinary", "-o", tmp_path / "prof")
    flags = sprofd("flags", tmp_path / "prof").stdout.split()
    code = run("clang-19", "-O2", *flags, "-S", "-emit-llvm", "-o", "-", MACHINE[2]).stdout
    node = re.search(r"define .*@never_called\(.*!prof (!\d+)", code)[1]
    assert f'{node} = !{{!"function_entry_count", i64 0}}' in code


@needs_x86
def test_flow_sensitive_discriminators_are_marked_and_asked_for_again(tmp_path):
    flags = [*PROFILING_FLAGS, "-mllvm", "-enable-fs-discriminator"]
    profile_of(
        build(tmp_path / "machine", *MACHINE, flags=flags),
        "--format",
        "extbinary",
        "-o",
        tmp_path / "prof",
    )
    sections = run(
        "llvm-profdata-19", "show", "--sample", "--show-sec-info-only", tmp_path / "prof"
    )
    assert "fs-discriminator" in sections.stdout
    assert "-mllvm -enable-fs-discriminator" in sprofd("flags", tmp_path / "prof").stdout


@needs_x86
def test_gcc_accepts_its_format_and_promotes(tmp_path):
    first_flags = sprofd("flags", "--compiler", "gcc").stdout.split()
    program = build(tmp_path / "twins", *TWINS, flags=["-O2", *first_flags], compiler="gcc")
    profile_of(program, "--format", "gcc", "-o", tmp_path / "afdo")
    flags = sprofd("flags", tmp_path / "afdo").stdout.split()
    assert f"-fauto-profile={tmp_path}/afdo" in flags
    run("gcc", "-O2", *flags, "-fdump-tree-optimized=code", *TWINS, "-o", "next", cwd=tmp_path)
    dispatch = (
        (tmp_path / "code")
        .read_text()
        .partition(";; Function dispatch")[2]
        .partition(";; Function")[0]
    )
    assert re.search(r"== first\b", dispatch)
    run(tmp_path / "next")


def test_gcc_is_given_no_target_that_it_would_cut_to_a_twins_name(tmp_path):
    with_twin = write(tmp_path / "a", "f:9:1\n 1: 9 g.a:7 h:2\ng.a:7:7\n 0: 7\n")
    without = write(tmp_path / "b", "f:9:1\n 1.1: 5\n 1.2: 9 h:2\ng.a:7:7\n 0: 7\n")
    assert len({merged(path, "--format", "gcc", text=False) for path in (with_twin, without)}) == 1


@needs_x86
@needs_program("llvm-bolt-19")
def test_bolt_optimizes_with_its_format(tmp_path):
    program = build(tmp_path / "machine", *MACHINE, flags=["-O2", "-Wl,-q"])
    profile_of(program, "--format", "bolt", "-o", tmp_path / "lines")
    perf2bolt = Path(shutil.which("llvm-bolt-19")).resolve().with_name("perf2bolt")
    said = run(perf2bolt, "--pa", "-p", "lines", "-o", "fdata", program, cwd=tmp_path).stdout
    options = "-data=fdata -reorder-blocks=ext-tsp -reorder-functions=cdsort"
    options += " -print-only=negate -print-cfg"
    said += run("llvm-bolt-19", program, "-o", "bolted", *options.split(), cwd=tmp_path).stdout
    assert float(re.search(r"mismatching .* \((.*)%\)", said)[1]) < 2  # those in the start-up code
    assert re.search(r"Exec Count +: 1[01]\n", said)
    run(tmp_path / "bolted")


@needs_x86
def test_linker_follows_the_order_of_symbols(tmp_path):
    flags = ["-O2", "-ffunction-sections", "-fuse-ld=lld", "-B/usr/lib/llvm-19/bin"]
    source = SOURCES / "clones.c"
    order = profile_of(
        build(tmp_path / "first", source, flags=[*flags, "-g"], compiler="gcc"), "--format", "order"
    )
    names = [name for name in order.split() if re.match("main|by_field|with_|included", name)]
    assert (
        names.index("main") < names.index("included")
        and "by_field.constprop.0.isra.0" in names
        and ".cold" not in order
    )
    option = f"-Wl,--symbol-ordering-file={write(tmp_path / 'order', order)}"
    placed = addresses(build(tmp_path / "next", source, flags=[*flags, option], compiler="gcc"))
    assert sorted(names, key=placed.get) == names


@needs_program("go")
def test_pprof_shows_lines_and_inlined_calls(tmp_path):
    text = write(tmp_path / "text", SMALL.replace("helper", "_Z6helperi"))
    merged(text, "--format", "pprof", "-o", tmp_path / "pb.gz")
    top = run(
        "go", "tool", "pprof", "-top", tmp_path / "pb.gz", env={**os.environ, "HOME": tmp_path}
    ).stdout
    assert re.search(r" 5 .* 9 +100% +main\n +4 .* 4 .* helper \(inline\)", top)


@needs_x86
def test_any_mix_of_inputs_merges(tmp_path):
    program, script = traced("machine")
    files = [script]
    for format in "counts", "unsymbolized", "text", "extbinary":
        files.append(tmp_path / format)
        convert(program, script, "--format", format, "-o", files[-1])
    assert convert(program, *files) == convert(program, *files[::-1])
    assert parse(convert(program, *files)) == parse(convert(program, "-w", f"5,{script}"))
    assert merged(tmp_path / "counts") == convert(program, script)
    assert "holds addresses, and a profile has none" in refusal(
        tmp_path / "text", "--format", "bolt"
    )


MALFORMED = {
    "bad_discriminator_value": 2,
    "bad_fn_header": 1,
    "bad_line_values": 2,
    "bad_sample_line": 3,
    "bad_samples": 2,
}


@needs_public_data
def test_public_profiles_are_read_as_llvm_reads_them(tmp_path):
    paths = sorted((PUBLIC_DATA / "sample").iterdir())
    assert {path.stem for path in paths} > {*MALFORMED}
    for path in paths:
        if path.stem in MALFORMED:
            assert f"{path}:{MALFORMED[path.stem]}: " in refusal(path)
            continue
        run("llvm-profdata-19", "merge", "--sample", "--extbinary", path, "-o", tmp_path / "binary")
        for form in path, tmp_path / "binary":
            assert merged(form) == llvm_text(path, "--convert-sample-profile-layout=nest"), path
    for path in (PUBLIC_DATA / "proftext").iterdir():
        assert f"sprofd: {path}" in refusal(path)


def test_first_name_is_not_taken_for_a_formats_magic():
    text = "PERFILE2:5:1\n 1: 5\n"
    assert merged("-", input=text) == text


def test_how_a_profile_was_saved_changes_nothing(tmp_path):
    untidy = "\ufeff# made by hand\n\n" + SMALL.replace("\n", " \t\r\n\r\n").rstrip()
    (tmp_path / "untidy").write_bytes(untidy.encode())
    assert merged(tmp_path / "untidy") == merged("-", input=SMALL) == SMALL


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "the file is empty"),
        (SMALL.encode("utf-16"), "text in UTF-16"),
        (SMALL.replace("\n", "\r").encode(), ":1: a carriage return without a line feed"),
        (b"f:1:1\n\t1: 1\n", ":2: the line is indented with a tab"),
        (b"f:1:1\n 1:10\n", ":2: expected"),
        (b"f:1:1\n 65536.1: 1\n", ":2: expected"),
        (b"f:1:1\n 1: 18446744073709551616\n", ":2: expected"),
        (b"f:1:1\n 1: 1\0\n", ":2: a zero byte"),
        (
            b"f:1:1\n" + b"".join(b" " * depth + b"1: f:1\n" for depth in range(1, 1100)),
            ":1002: the profile is past the limits",
        ),
        (b"f:1:1\n 1: 1" + b" g:1" * (5 << 20), ":2: the line is longer than the limit"),
        (b"\x7fELF\0", "Name a binary with --binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_profile_gets_its_cause_and_leaves_the_output_whole(content, cause, tmp_path):
    (tmp_path / "bad").write_bytes(content)
    output = write(tmp_path / "output", SMALL)
    said = refusal(output, tmp_path / "bad", "-o", output)
    assert f"{tmp_path}/bad" in said and cause in said
    assert output.read_text() == SMALL and len(list(tmp_path.iterdir())) == 2


def test_full_disk_leaves_the_output_whole(tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    large, output = write(tmp_path / "large", random_profile(1)), write(tmp_path / "output", SMALL)
    assert "File too large" in refusal(large, "-o", output, preexec_fn=limit_files)
    assert output.read_text() == SMALL
    assert "Free some space" in refusal(large, "-o", "/dev/full")


def test_binary_format_never_goes_to_a_terminal(tmp_path):
    ours, theirs = pty.openpty()
    with open(ours), open(theirs):
        assert "not for a terminal" in refusal(
            write(tmp_path / "text", SMALL), "--format", "gcc", "-o", os.ttyname(theirs)
        )


def test_flags_keep_like_calls_on_their_own_lines_and_pass_werror_when_linking(tmp_path):
    source = write(
        tmp_path / "twins.c",
        "int (*first)(int), (*second)(int);\n"
        "int main(int count, char **arguments) {\n"
        "    int result;\n"
        "    if (count > 1)\n"
        "        result = first(count);\n"
        "    else\n"
        "        result = second(count);\n"
        "    return result + 1;\n"
        "}\n",
    )
    flags = ["-O2", "-Werror", *sprofd("flags").stdout.split()]
    assert run("clang-19", "-O2", "-S", "-o", "-", source).stdout.count("call") == 1
    assert run("clang-19", *flags, "-S", "-o", "-", source).stdout.count("callq") == 2
    run("clang-19", *flags, "-c", source, "-o", tmp_path / "twins.o")
    run("clang-19", *flags, tmp_path / "twins.o", "-o", tmp_path / "twins")


def test_flags_suit_the_compiler_and_the_profile(tmp_path):
    plain = sprofd("flags").stdout.split()
    assert {"-g", "-fdebug-info-for-profiling"} <= set(plain)
    write(tmp_path / "a b.prof", SMALL)
    flags = json.loads(sprofd("flags", "--json", "a b.prof", cwd=tmp_path).stdout)["flags"]
    use = f"-fprofile-sample-use={tmp_path}/a b.prof"
    only_first = {flag for flag in plain if "fold" in flag or "speculate" in flag}
    assert use in flags and set(plain) - set(flags) == only_first != set()
    assert f"'{use}'" in sprofd("flags", tmp_path / "a b.prof").stdout
    assert (
        "--format gcc"
        in sprofd("flags", "--compiler", "GCC", tmp_path / "a b.prof", status=1).stderr
    )
    assert "unknown compiler" in sprofd("flags", "--compiler", "icc", status=2).stderr
