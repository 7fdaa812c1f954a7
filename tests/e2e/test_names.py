"""Names find the right function in the next build, and the compiler agrees."""

import json
import os
import re
from pathlib import Path

import pytest
from profiles import (
    GCC_FLAGS,
    MACHINE,
    SHAPES,
    SOURCES,
    addresses,
    clang_remarks,
    convert,
    llvm_text,
    needs_x86,
    parse,
    profile_of,
    trace,
    traced,
    write,
)
from support import PROFILING_FLAGS, build, needs_program, run, sprofd

pytestmark = needs_x86


def twins(folder, first, second):
    flags = [f'-DFIRST="{first}"', f'-DSECOND="{second}"']
    return build(folder / "twins", SOURCES / "twins.c", flags=PROFILING_FLAGS + flags), flags


def rebuild(program, *sources, flags=()):
    profile = write(Path(f"{program}.prof"), profile_of(program))
    return clang_remarks(profile, *sources, flags=flags, output=f"{program}.next")


def entries(binary, *names):
    listed = json.loads(sprofd("symbols", "--json", binary, *names).stdout)
    return {entry["name"]: entry for entry in listed}


def test_clang_promotes_and_inlines_and_the_next_profile_nests(tmp_path):
    program, flags = twins(tmp_path, "often", "seldom")
    promoted, inlined = rebuild(program, SOURCES / "twins.c", flags=flags)
    assert promoted == {"often", "seldom"} <= inlined

    second = profile_of(Path(f"{program}.next"))
    nested = {name: node for (_, name), node in parse(second)["dispatch"].inlinees.items()}
    assert [max(nested[name].lines.values()) for name in ("often", "seldom")] == [60, 30]
    again = clang_remarks(
        write(tmp_path / "second.prof", second),
        SOURCES / "twins.c",
        flags=flags,
        output=tmp_path / "third",
    )
    assert again[0] == {"often", "seldom"}


def test_virtual_calls_are_promoted_across_units(tmp_path):
    profile = write(tmp_path / "prof", convert(*traced("shapes")))
    flags = ["-flto=thin", "-fuse-ld=lld-19"]
    promoted, _ = clang_remarks(profile, *SHAPES, flags=flags, output=tmp_path / "shapes")
    assert "_ZNK6Square4areaEv" in promoted
    run(tmp_path / "shapes")


def test_name_with_a_suffix_is_stripped_and_gets_its_profile(tmp_path):
    program, flags = twins(tmp_path, "foo.suffix", "other")
    text = profile_of(program)
    assert "foo.suffix" not in text
    assert "foo" in parse(text)["dispatch"].targets
    assert entries(program, "foo")["foo"]["function"] == "foo.suffix"
    assert "foo.suffix" in rebuild(program, SOURCES / "twins.c", flags=flags)[0]

    code = run(
        "clang-19",
        "-O2",
        *flags,
        *sprofd("flags", f"{program}.prof").stdout.split(),
        "-S",
        "-emit-llvm",
        "-o",
        "-",
        SOURCES / "twins.c",
    ).stdout
    node = re.search(r"define .*@foo\.suffix\(.*!prof (!\d+)", code)[1]
    entry_count = int(re.search(rf'{node} = !{{!"function_entry_count", i64 (-?\d+)', code)[1])
    assert entry_count >= 0


def test_inlinee_keeps_its_suffix_because_clang_looks_it_up_so(tmp_path):
    program, flags = twins(tmp_path, "foo.suffix", "other")
    rebuild(program, SOURCES / "twins.c", flags=flags)
    optimized = Path(f"{program}.next")
    assert "foo.suffix" in {name for _, name in parse(profile_of(optimized))["dispatch"].inlinees}
    assert "foo.suffix" in rebuild(optimized, SOURCES / "twins.c", flags=flags)[0]


def test_ambiguous_stripped_name_is_null_and_the_wrong_twin_is_never_promoted(tmp_path):
    program, flags = twins(tmp_path, "foo.b", "foo.a")
    entry = entries(program, "foo")["foo"]
    assert (entry["function"], entry["null_because"]) == (None, "suffixes")
    assert "foo -> null: different functions strip" in sprofd("symbols", program, "foo").stdout
    (site,) = parse(profile_of(program))["dispatch"].sites
    assert site == pytest.approx({"foo.b": 60, "foo.a": 30}, abs=3)

    only_b = re.sub(r" foo\.a:\d+", "", profile_of(program, "--raw"))
    promoted, _ = clang_remarks(
        write(tmp_path / "prof", only_b), SOURCES / "twins.c", flags=flags, output=tmp_path / "next"
    )
    assert promoted == {"foo.b"}


def test_null_target_is_counted_but_not_named_where_llvm_profgen_names_it(tmp_path):
    program, _ = twins(tmp_path, "foo", "foo.a")
    for options in [], ["--raw"]:
        dispatch = parse(profile_of(program, *options))["dispatch"]
        assert dispatch.targets == {"foo.a"}
        assert max(dispatch.lines.values()) >= 90


def test_target_that_the_build_lacks_is_left_alone(tmp_path):
    program, _ = twins(tmp_path, "kept", "removed")
    flags = ['-DFIRST="kept"', '-DSECOND="renamed"']
    assert rebuild(program, SOURCES / "twins.c", flags=flags)[0] == {"kept"}
    run(f"{program}.next")


def test_direct_call_stays_direct(tmp_path):
    program, flags = twins(tmp_path, "often", "seldom")
    assert parse(profile_of(program))["main"].targets == {"dispatch"}
    assert "dispatch" not in rebuild(program, SOURCES / "twins.c", flags=flags)[0]
    main = run("objdump", "--disassemble=main", f"{program}.next").stdout
    assert re.search(r"call .*<dispatch>", main) and not re.search(r"call +\*", main)


def statics(folder, *flags, compiler="clang-19"):
    base = [*(PROFILING_FLAGS if "clang" in compiler else GCC_FLAGS), *flags]
    units = {"left": ["-DFACTOR=3", "-DWITH_MAIN"], "right": ["-DFACTOR=5"]}
    objects = [
        build(
            folder / f"{unit}.o",
            write(folder / f"{unit}.c", f'#include "{SOURCES}/statics.c"\n'),
            flags=[*base, "-c", f"-DUNIT={unit}", *defines],
            compiler=compiler,
        )
        for unit, defines in units.items()
    ]
    return build(folder / "statics", *objects, flags=base, compiler=compiler)


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("clang-19", ""),
        ("clang-19", "-Wl,--discard-all"),
        ("clang-19", "-gline-tables-only"),
        ("clang-19", "-flto -fuse-ld=lld-19"),
        ("clang-19", "-flto=thin -fuse-ld=lld-19"),
        ("gcc", ""),
        ("gcc", "-flto"),
    ],
)
def test_same_named_statics_are_named_only_by_callers_in_their_unit(compiler, flags, tmp_path):
    program = statics(tmp_path, *flags.split(), compiler=compiler)
    functions = parse(profile_of(program))
    assert functions["call_left"].targets == {"helper"}
    assert functions["call_right"].targets == set()
    assert entries(program, "helper")["helper"]["null_because"] == "statics"


def test_unique_names_tell_statics_apart(tmp_path):
    functions = parse(profile_of(statics(tmp_path, "-funique-internal-linkage-names")))
    (target,) = functions["call_right"].targets
    assert re.fullmatch(r"_ZL6helperj\.__uniq\.\d+", target) and target in functions


def test_static_that_thin_lto_renamed_keeps_its_source_name(tmp_path):
    program = build(
        tmp_path / "machine", *MACHINE, flags=[*PROFILING_FLAGS, "-flto=thin", "-fuse-ld=lld-19"]
    )
    assert any(name.startswith("step.llvm.") for name in addresses(program))
    text = profile_of(program)
    assert parse(text)["step"].head >= 70 and ".llvm." not in text


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("clang-19", "-fuse-ld=lld-19 -Wl,--icf=all"),
        ("clang-19", "-fuse-ld=gold -Wl,--icf=all"),
        pytest.param("clang-19", "-fuse-ld=mold -Wl,--icf=all", marks=needs_program("mold")),
        ("gcc", "-fuse-ld=gold -Wl,--icf=all -fno-ipa-icf"),
    ],
)
def test_folded_functions_are_null_and_an_alias_is_not(compiler, flags, tmp_path):
    base = PROFILING_FLAGS if "clang" in compiler else GCC_FLAGS
    program = build(
        tmp_path / "folded",
        SOURCES / "folded.c",
        compiler=compiler,
        flags=[*base, "-ffunction-sections", *flags.split()],
    )
    functions = parse(profile_of(program))
    assert functions["main"].targets == {"original"}
    (survivor,) = {"metres", "grams"} & set(functions)
    assert set(functions[survivor].lines) <= {"1", "2", "3"}
    assert entries(program, survivor)[survivor]["null_because"] == "folded"
    assert entries(program, "nickname")["nickname"]["function"] == "original"


def test_functions_folded_across_units_are_null(tmp_path):
    twin = write(tmp_path / "twin.c", "unsigned ninth(unsigned value) { return value / 9; }\n")
    flags = [*PROFILING_FLAGS, "-ffunction-sections", "-fuse-ld=lld-19", "-Wl,--icf=all"]
    program = build(tmp_path / "folded", SOURCES / "folded.c", twin, flags=flags)
    assert parse(profile_of(program))["main"].targets == set()


def test_resuming_a_coroutine_is_no_call_to_it(tmp_path):
    flags = [*PROFILING_FLAGS, "-std=c++20", "-w"]
    program = build(tmp_path / "coroutine", SOURCES / "coroutine.cc", flags=flags)
    functions = parse(profile_of(program))
    assert "ticks.resume" in addresses(program)
    assert functions["main"].sites == [{"ticks": pytest.approx(1, abs=1)}]
    assert max(count for node in functions["ticks"].walk() for count in node.lines.values()) >= 19


def test_compilers_own_folding_is_null_too(tmp_path):
    source = (SOURCES / "folded.c").read_text()
    source = re.sub(
        r"unsigned (metres|grams)", r"__attribute__((noinline)) static unsigned \1", source
    )
    source = source.replace("metres, grams, ", "nickname, nickname, ").replace(
        "== 42", "== metres(value) + grams(1 - value)"
    )
    program = build(
        tmp_path / "folded", write(tmp_path / "folded.c", source), flags=GCC_FLAGS, compiler="gcc"
    )
    assert parse(profile_of(program))["main"].targets == {"original"}


def test_alias_in_assembly_is_not_folding(tmp_path):
    lines = [f".globl {name}\n.type {name},@function\n{name}:" for name in ("main", "nickname")]
    ending = 'xor %eax,%eax\nret\n.size main,3\n.size nickname,3\n.section .note.GNU-stack,""\n'
    source = write(tmp_path / "main.s", "\n".join([".text", *lines, ending]))
    assert entries(build(tmp_path / "main", source, flags=["-g"], compiler="gcc"), "main")["main"][
        "function"
    ]


@pytest.mark.parametrize("compiler", ["clang++-19", "g++"])
def test_constructors_thunks_lambdas_and_comdat_copies(compiler):
    program, script = traced("shapes", compiler)
    functions = parse(convert(program, script))
    called = set().union(*(function.targets for function in functions.values()))
    assert {
        "_ZN5ShapeC2Ei",
        "_ZNK6Square4areaEv",
        "_ZNK12_GLOBAL__N_16Circle4areaEv",
        "_ZThn16_NK6Square11name_lengthEv",
        "_Z8clamp_toIiET_S0_S0_",
    } <= called & set(functions)
    (closure,) = (name for name in functions if name.startswith("_ZZ4main"))
    assert max(functions[closure].lines.values()) == 10 and closure in called
    assert max(functions["_Z8clamp_toIiET_S0_S0_"].lines.values()) == 70


def test_gccs_clones_and_parts_are_one_function(tmp_path):
    program = build(tmp_path / "clones", SOURCES / "clones.c", flags=GCC_FLAGS, compiler="gcc")
    assert {"by_field.constprop.0.isra.0", "with_cold_part.cold", "with_rest.part.0"} <= set(
        addresses(program)
    )
    text = profile_of(program)
    functions = parse(text)
    assert not re.search(r"\.(isra|constprop|cold|part)", text)
    assert {"by_field", "with_cold_part", "with_rest"} <= functions["main"].targets
    for name in "by_field", "with_cold_part", "with_rest":
        assert functions[name].head == pytest.approx(20, abs=2)
        assert entries(program, name)[name]["function"] == name
    assert functions["with_cold_part"].targets == {"complain"}


def offset_of(line, source, declaration):
    declared = source.read_text().partition(declaration)[0].count("\n") + 1
    return str((line - declared) & 0xFFFF)


def test_lines_of_an_included_body_wrap_around_as_in_the_compiler(tmp_path):
    source = SOURCES / "clones.c"
    lines = parse(profile_of(build(tmp_path / "clones", source)))["included"].lines
    assert lines == {offset_of(line, source, "unsigned included"): 20 for line in (1, 2)}


def test_line_0_is_kept():
    step = parse(convert(*traced("machine")))["step"]
    assert offset_of(0, MACHINE[1], "unsigned step") in step.lines


@pytest.mark.parametrize(
    "compiler, flag", [("clang-19", "-mretpoline"), ("gcc", "-mindirect-branch=thunk")]
)
def test_call_through_a_retpoline_names_the_real_targets(compiler, flag, tmp_path):
    base = PROFILING_FLAGS if "clang" in compiler else GCC_FLAGS
    program = build(tmp_path / "machine", *MACHINE, flags=[*base, flag], compiler=compiler)
    text = profile_of(program)
    (site,) = (site for site in parse(text)["run_machine"].sites if "negate" in site)
    assert site == pytest.approx({"twice": 40, "square": 20, "negate": 10}, abs=4)
    assert "retpoline" not in text and "thunk" not in text


def rustc(output, *flags):
    environment = {**os.environ, "RUSTC_BOOTSTRAP": "1"}
    source = SOURCES / "animals.rs"
    return run(
        "rustc", "-O", "-Ccodegen-units=1", *flags, source, "-o", output, env=environment
    ).stderr


@needs_program("rustc")
def test_rustc_promotes_a_dyn_trait_call(tmp_path):
    program = tmp_path / "animals"
    rustc(program, *sprofd("flags", "--compiler", "rustc").stdout.split())
    result = sprofd("convert", "--binary", program, trace(program), "-o", tmp_path / "prof")
    assert "legacy" not in result.stderr
    flags = sprofd("flags", "--compiler", "rustc", tmp_path / "prof").stdout.split()
    said = rustc(tmp_path / "next", *flags, "-Cremark=pgo-icall-prom")
    assert re.search(r"Promote indirect call to _R\S*3Dog\S*4legs", said)


@needs_program("rustc")
def test_rusts_legacy_names_stay_whole_and_get_a_warning(tmp_path):
    program = tmp_path / "animals"
    rustc(program, "-Cdebuginfo=1", "-Zunstable-options", "-Csymbol-mangling-version=legacy")
    result = sprofd("convert", "--binary", program, trace(program))
    assert "Rust's legacy names" in result.stderr and "--compiler rustc" in result.stderr
    checked = sprofd("doctor", program, status=None)
    assert "Rust's legacy names" in checked.stdout + checked.stderr
    assert any(
        re.fullmatch(r"_ZN.*animals\.\.Dog.*4legs17h\w{16}E", name) for name in parse(result.stdout)
    )


def test_symbols_lists_every_name_and_fails_on_one_that_is_absent():
    program, _ = traced("machine")
    assert entries(program)["step"]["symbols"][0]["unit"].endswith("machine.c")
    result = sprofd("symbols", program, "step", "stop", status=1)
    assert "step -> step" in result.stdout and "has no function stop" in result.stderr


def test_hostile_name_stays_text(tmp_path):
    program, _ = twins(tmp_path, "evil_name_goes_here", "other")
    script = trace(program)
    program.write_bytes(
        program.read_bytes().replace(b"evil_name_goes_here", b"#\x1b[2J\nmain:9:9 x:1 ")
    )
    text = convert(program, script)
    assert "\x1b" not in text + sprofd("symbols", program).stdout + convert(
        program, script, "--format", "order"
    )
    assert llvm_text(write(tmp_path / "prof", text)) == text
    assert parse(text)["main"].head < 9 and len(parse(text)["dispatch"].targets) == 2
