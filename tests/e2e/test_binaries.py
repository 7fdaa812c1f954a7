"""However it is linked and wherever its debug info lies, a program gives its twin's profile."""

import functools
import http.server
import os
import re
import shutil
import threading

import pytest
from profiles import (
    GCC_FLAGS,
    MACHINE,
    SOURCES,
    convert,
    needs_x86,
    parse,
    profile_of,
    trace,
    traced,
    write,
)
from support import PROFILING_FLAGS, build, needs_program, run, sprofd

pytestmark = needs_x86

OURS = ("run_machine", "step", "checksum", "twice", "square", "negate")


@pytest.fixture(autouse=True)
def no_debug_servers(monkeypatch):
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)


def machine_part(text):
    """Without what the C library's start-up code and the dynamic loader add."""
    return {name: function for name, function in parse(text).items() if name in OURS}


def shape_of(functions):
    """Which lines ran and what they called. Where samples begin and end moves counts by a few."""
    return {
        name: [
            (
                {at for at, count in node.lines.items() if count},
                {at: set(site) for at, site in node.calls.items()},
            )
            for node in function.walk()
        ]
        for name, function in functions.items()
    }


def assert_is_twin(text, compiler="clang-19", times=1):
    found, plain = machine_part(text), machine_part(convert(*traced("machine", compiler)))
    assert set(found) == set(OURS)
    assert shape_of(found) == shape_of(plain)
    for name in OURS:
        assert found[name].total == pytest.approx(plain[name].total * times, rel=0.05)


def build_machine(folder, flags, compiler="clang-19", name="machine"):
    """Compiles each unit by itself, within `folder`, so that .dwo files land there."""
    base = PROFILING_FLAGS if "clang" in compiler else GCC_FLAGS
    run(compiler, "-w", *base, *flags.split(), "-c", *MACHINE, cwd=folder)
    objects = [f"{source.stem}.o" for source in MACHINE]
    run(compiler, "-w", *base, *flags.split(), *objects, "-o", name, cwd=folder)
    return folder / name


@pytest.mark.parametrize(
    "flags",
    [
        "-no-pie",
        "-static",
        "-static-pie",
        "-Wl,-z,noseparate-code",
        "-Wl,--build-id=none",
        "-Wl,--discard-all",
        "-fuse-ld=gold -ffunction-sections -Wl,--gc-sections",
        "-fuse-ld=gold -ffunction-sections -Wl,--gc-sections -gdwarf-4",
        "-fuse-ld=lld-19 -ffunction-sections -Wl,--gc-sections",
        "-fuse-ld=lld-19 -no-pie -Wl,--no-rosegment",
        pytest.param(
            "-fuse-ld=mold -ffunction-sections -Wl,--gc-sections", marks=needs_program("mold")
        ),
        "-ffunction-sections -Wl,--gc-sections -gdwarf-4",
        "-gdwarf-4 -fdebug-ranges-base-address",
        "-gdwarf64",
        "-gline-tables-only",
        "-gz=zlib",
        "-fuse-ld=lld-19 -Wl,--compress-debug-sections=zstd",
        "-Wl,--compress-debug-sections=zlib-gnu",
        "-gsplit-dwarf",
        "-gsplit-dwarf -ffunction-sections",
        "-gsplit-dwarf=single",
        "-gsplit-dwarf -gdwarf-4 -ffunction-sections",
    ],
)
def test_clang_build_gives_its_plain_twins_profile(flags, tmp_path):
    assert_is_twin(profile_of(build_machine(tmp_path, flags)))


@pytest.mark.parametrize(
    "flags",
    [
        "-gdwarf-2",
        "-gdwarf-3",
        "-gdwarf-4",
        "-gsplit-dwarf",
        "-gsplit-dwarf -gdwarf-4",
        "-gsplit-dwarf -fdebug-types-section",
        "-ffunction-sections -Wl,--gc-sections",
    ],
)
def test_gcc_build_gives_its_plain_twins_profile(flags, tmp_path):
    assert_is_twin(profile_of(build_machine(tmp_path, flags, "gcc")), "gcc")


@pytest.mark.parametrize("flags", ["", "-gsplit-dwarf"])
def test_a_unit_may_have_more_names_than_two_bytes_can_index(flags, tmp_path):
    names = ", ".join(f"name_{i}" for i in range(1 << 16))
    write(tmp_path / "names.h", f"__attribute__((used)) static enum {{ {names} }} named;\n")
    machine = build_machine(tmp_path, f"-g -include names.h {flags}")
    assert "DW_FORM_strx3" in run("readelf", "--debug-dump=abbrev", machine).stdout
    assert_is_twin(profile_of(machine))


def test_dwarf_2_to_5_mix_in_one_file(tmp_path):
    sources = [*MACHINE, write(tmp_path / "spare.c", "int spare(int a) { return a + 1; }\n")]
    objects = [
        build(
            tmp_path / f"{version}.o",
            source,
            flags=[*GCC_FLAGS, "-c", f"-gdwarf-{version}"],
            compiler="gcc",
        )
        for version, source in zip((5, 2, 4, 3), sources)
    ]
    assert_is_twin(
        profile_of(build(tmp_path / "machine", *objects, compiler="gcc", flags=[])), "gcc"
    )


@pytest.mark.parametrize("flags", ["-gdwarf-5", "-gdwarf-4", "-gdwarf-5 -fdebug-macro"])
def test_dwp_stands_in_for_the_dwo_files(flags, tmp_path):
    program = build_machine(tmp_path, f"-gsplit-dwarf -ffunction-sections {flags}")
    run("llvm-dwp-19", "-e", program, "-o", f"{program}.dwp")
    for part in tmp_path.glob("*.dwo"):
        part.unlink()
    assert_is_twin(profile_of(program))


def test_missing_or_stale_dwo_is_named(tmp_path):
    program = build_machine(tmp_path, "-gsplit-dwarf")
    script = trace(program)
    shutil.move(tmp_path / "machine_main.dwo", tmp_path / "kept")
    assert "machine_main.dwo, which cannot be found" in refusal(program, script)
    shutil.copy(tmp_path / "machine.dwo", tmp_path / "machine_main.dwo")
    assert "machine_main.dwo, which belongs to another build" in refusal(program, script)


def test_several_executable_segments(tmp_path):
    script = write(
        tmp_path / "far.ld",
        "SECTIONS { .far 0x900000 : { operations.o(.text) } } INSERT AFTER .bss;\n",
    )
    program = build_machine(tmp_path, f"-Wl,-T,{script}")
    assert run("readelf", "-lW", program).stdout.count("R E") == 2
    assert_is_twin(profile_of(program))


def test_path_through_a_symlink_and_with_spaces(tmp_path):
    program = shutil.copy(traced("machine")[0], tmp_path / "my machine 1.0")
    link = tmp_path / "current"
    link.symlink_to(program)
    assert_is_twin(convert(link, trace(link)))


def test_two_processes_at_different_load_addresses(tmp_path):
    program, script = traced("machine")
    first = script.read_text()
    (pid,) = set(re.findall(r"(?m)^ *(\d+) ", first))
    second = re.sub(rf"\b{pid}\b", "7", first)
    # A little further, so that the two mappings overlap and only the pid tells them apart.
    second = re.sub(r"0x[0-9a-f]{12}\b", lambda found: hex(int(found[0], 16) + 0x100), second)
    lines = sorted((first + second).splitlines(True), key=lambda line: "MMAP" not in line)
    assert_is_twin(convert(program, write(tmp_path / "script", "".join(lines))), times=2)


def test_shared_library_mapped_twice(tmp_path):
    flags = [
        *PROFILING_FLAGS,
        "-shared",
        "-fPIC",
        "-fno-semantic-interposition",
        "-Wl,-Bsymbolic",
        "-nostdlib",
        "-Wl,--defsym=abort=twice",
    ]
    library = build(tmp_path / "libmachine.so", *MACHINE[1:], flags=flags)
    script = trace(
        build(tmp_path / "two_loads", SOURCES / "two_loads.c", flags=["-D_GNU_SOURCE"]), library
    )
    assert script.read_text().count("libmachine.so") == 2
    assert_is_twin(convert(library, script), times=2)


@pytest.mark.parametrize(
    "compiler, flags", [("gcc", "-flto"), ("clang-19", "-flto -fuse-ld=lld-19")]
)
def test_references_across_units_under_lto(compiler, flags, tmp_path):
    functions = parse(profile_of(build_machine(tmp_path, flags, compiler), "--raw"))
    inlined = {
        name: node for node in functions["step"].walk() for (_, name), node in node.inlinees.items()
    }
    assert {"square", "mix"} <= set(inlined)
    assert {int(at.split(".")[0]) for at in inlined["square"].lines} <= {1, 2}


def refusal(binary, *arguments, **options):
    return sprofd("convert", "--binary", binary, *arguments, status=1, **options).stderr


def strip_into(folder, debug_file, *, program=None, link=False):
    """A stripped copy of the machine, whose debug info goes to `debug_file`."""
    program = program or traced("machine")[0]
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug_file)
    options = [f"--add-gnu-debuglink={debug_file}"] if link else []
    run("objcopy", "--strip-all", *options, program, folder / "machine")
    return folder / "machine"


def build_id(program):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]


@pytest.mark.parametrize("place", ["machine.debug", ".debug/machine.debug"])
def test_debuglink_leads_to_the_debug_file(place, tmp_path):
    stripped = strip_into(tmp_path, tmp_path / place, link=True)
    assert convert(stripped, traced("machine")[1]) == convert(*traced("machine"))


def test_debuglink_without_a_build_id_is_checked_by_its_checksum(tmp_path):
    program = build_machine(tmp_path, "-Wl,--build-id=none", name="whole")
    stripped = strip_into(tmp_path, tmp_path / "machine.debug", program=program, link=True)
    assert_is_twin(profile_of(stripped))
    assert_is_twin(profile_of(stripped, "--debug-file", program))
    with open(tmp_path / "machine.debug", "ab") as debug_file:
        debug_file.write(b"\0")
    assert "machine.debug belongs to another build" in refusal(stripped, trace(stripped))


def test_build_id_folder_holds_the_debug_file(tmp_path):
    program, script = traced("machine")
    name = build_id(program)
    stripped = strip_into(
        tmp_path, tmp_path / "debug" / ".build-id" / name[:2] / f"{name[2:]}.debug"
    )
    environment = {**os.environ, "SPROFD_DEBUG_DIRS": f"{tmp_path}/none:{tmp_path}/debug"}
    assert convert(stripped, script, env=environment) == convert(program, script)


def test_debuginfod_serves_the_debug_file(tmp_path):
    program, script = traced("machine")
    stripped = strip_into(tmp_path, tmp_path / "buildid" / build_id(program) / "debuginfo")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            environment = {
                **os.environ,
                "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
                "no_proxy": "127.0.0.1",
            }
            assert convert(stripped, script, env=environment) == convert(program, script)
        finally:
            server.shutdown()


@needs_program("dwz")
@pytest.mark.parametrize("name, compiler", [("machine", "gcc"), ("shapes", "g++")])
def test_dwz_moves_entries_to_a_shared_file(name, compiler, tmp_path):
    program, script = traced(name, compiler)
    copies = [shutil.copy(program, tmp_path / copy) for copy in (name, "other")]
    run("dwz", "-m", tmp_path / "shared.debug", "-M", "shared.debug", *copies)
    assert convert(copies[0], script) == convert(program, script)
    (tmp_path / "shared.debug").unlink()
    assert "shared.debug, which cannot be found" in refusal(copies[0], script)


def test_debug_file_of_another_build_is_refused(tmp_path):
    stripped = strip_into(tmp_path, tmp_path / "machine.debug", link=True)
    script, other = traced("machine")[1], traced("machine", "gcc")[0]
    said = refusal(stripped, script, "--debug-file", other)
    assert "belongs to another build" in said and build_id(other) in said
    shutil.copy(other, tmp_path / "machine.debug")
    assert "machine.debug belongs to another build" in refusal(stripped, script)


def test_counts_of_another_build_are_refused(tmp_path):
    convert(*traced("machine"), "--format", "counts", "-o", tmp_path / "counts")
    other = traced("machine", "gcc")[0]
    assert f"{other} is build {build_id(other)}" in refusal(other, tmp_path / "counts")


def test_stripped_binary_tells_how_to_finish_elsewhere(tmp_path):
    program, script = traced("machine")
    stripped = strip_into(tmp_path, tmp_path / "elsewhere" / "debug")
    said = refusal(stripped, script)
    assert "has no debug info" in said and "--format counts -o machine.counts" in said
    convert(stripped, script, "--format", "counts", "-o", tmp_path / "machine.counts")
    assert convert(program, tmp_path / "machine.counts") == convert(program, script)


def test_functions_known_only_to_the_symbol_table_are_targets(tmp_path):
    bare = build(tmp_path / "operations.o", MACHINE[2], flags=["-O2", "-c"])
    program = build(tmp_path / "machine", *MACHINE[:2], bare)
    result = sprofd("convert", "--binary", program, trace(program))
    functions = parse(result.stdout)
    assert {"twice", "square", "negate"} <= functions["run_machine"].targets
    assert functions["negate"].lines == {"0": 10}
    assert "negate" not in profile_of(program, "--raw")


@pytest.mark.parametrize(
    "flags, status, cause",
    [
        ("-g", 0, "warning: .* seems built without -fdebug-info-for-profiling"),
        ("-gline-tables-only", 1, "built without -fdebug-info-for-profiling"),
        ("-g0", 1, "has no debug info"),
    ],
)
def test_build_with_the_wrong_flags_gets_cause_and_cure(flags, status, cause, tmp_path):
    program = build(tmp_path / "machine", *MACHINE, flags=["-O2", *flags.split()])
    said = sprofd("convert", "--binary", program, trace(program), status=status).stderr
    assert re.search(cause, said) and "sprofd flags" in said


def test_truncated_binary_is_refused(tmp_path):
    program, script = traced("machine")
    cut = tmp_path / "machine"
    cut.write_bytes(program.read_bytes()[:9000])
    assert "the ELF file is truncated" in refusal(cut, script)


@pytest.mark.parametrize("section", ["info", "abbrev", "line", "rnglists"])
def test_damaged_debug_info_is_refused(section, tmp_path):
    program, script = traced("machine")
    (tmp_path / "junk").write_bytes(b"\x40\0\0\0" + b"\x7e" * 9)
    run(
        "objcopy",
        f"--update-section=.debug_{section}={tmp_path}/junk",
        program,
        tmp_path / "machine",
    )
    assert "cannot read the debug info" in refusal(tmp_path / "machine", script)


def test_entries_nested_past_the_limit_are_refused(tmp_path):
    body = "{ volatile int inner = 0;" * 1100 + "}" * 1100
    source = write(tmp_path / "deep.c", f"int main(void) {body}\n")
    program = build(tmp_path / "deep", source, flags=["-g", "-fbracket-depth=2000"])
    assert "nested more than 1000 deep" in refusal(program, trace(program))
