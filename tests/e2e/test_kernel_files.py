"""Profiles of vmlinux and of modules. Here an ordinary program is linked as each, and its trace is
moved to where a kernel would run it. tests/system samples real kernels."""

import json
import re
import struct

import pytest
from profiles import MACHINE, addresses, convert, llvm_text, needs_x86, parse, profgen, trace, write
from support import PROFILING_FLAGS, build, run, sprofd

pytestmark = needs_x86

LINKED_AT, SLIDE, MODULES_AT = 0xFFFFFFFF81000000, 0x2A400000, 0xFFFFFFFFC0123000
FLOW_SENSITIVE = ["-mllvm", "-enable-fs-discriminator"]
LINKING = ["-fuse-ld=lld", "-Wl,--build-id,-z,separate-code"]
MODULE_MARK = '.section .gnu.linkonce.this_module, "aw"\n.quad 0\n.section .note.GNU-stack, ""\n'
OWN_FUNCTIONS = ("main", "twice", "square")


def mapping(name, start, size, offset=0):
    return f"    0 PERF_RECORD_MMAP -1/0: [{start:#x}({size:#x}) @ {offset:#x}]: x {name}\n"


def vmlinux_mapping(start):
    return mapping("[kernel.kallsyms]_text", start, 0x1000000, start)


def moved_samples(program, script, distance):
    """The samples with ELF addresses of the program, plus `distance`. Others become a user's."""
    text = script.read_text()
    start, size, offset = (int(each, 0) for each in re.search(
        rf"\[(\w+)\((\w+)\) @ (\w+) .*{program.name}\n", text).groups())

    def moved(found):
        address = int(found[2], 16)
        is_own = 0 <= address - start < size
        return f"{found[1]}{address - start + offset + distance if is_own else address:x}"

    samples = (line.split(None, 1) for line in text.splitlines() if "MMAP" not in line)
    return "".join(f"  {re.sub(r'(^|0x)([0-9a-f]{6,})', moved, rest)}\n" for _, rest in samples)


def code_start(binary):
    return int(re.search(r"LOAD +\S+ (\S+) .* R E", run("readelf", "-lW", binary).stdout)[1], 16)


def linked_high(output, *sources, flags=PROFILING_FLAGS):
    return build(output, *sources, flags=[*flags, *LINKING, f"-Wl,--image-base={LINKED_AT:#x}"])


def kernel_with_trace(folder, flags):
    program = build(folder / "machine", *MACHINE, flags=[*flags, *LINKING])
    vmlinux, script = linked_high(folder / "vmlinux", *MACHINE, flags=flags), trace(program)
    samples = moved_samples(program, script, LINKED_AT + SLIDE)
    return program, script, vmlinux, write(folder / "kernel.script",
                                           vmlinux_mapping(code_start(vmlinux) + SLIDE) + samples)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return kernel_with_trace(tmp_path_factory.mktemp("kernel"), [*PROFILING_FLAGS, *FLOW_SENSITIVE])


def link_module(file, flags):
    objects = [build(file.with_name(f"{source.stem}.o"), source, flags=[*flags, "-c", "-gz"])
               for source in [*MACHINE, write(file.with_name("mark.s"), MODULE_MARK)]]
    run("ld.lld", "-r", "--build-id", *objects, "-o", file)
    return file


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    folder = tmp_path_factory.mktemp("module")
    file = link_module(folder / "some-driver.ko", PROFILING_FLAGS)
    program = build(folder / "machine", file, flags=LINKING)
    script, distance = trace(program), addresses(file)["main"] - addresses(program)["main"]
    size = int(re.search(r"^\.text +(\d+)", run("size", "-A", file).stdout, re.M)[1])
    samples = moved_samples(program, script, MODULES_AT + distance)
    return program, script, file, mapping("[some_driver]", MODULES_AT, size) + samples


def test_raw_equals_llvm_profgen(kernel, tmp_path):
    _, _, vmlinux, script = kernel
    expected = llvm_text(profgen(vmlinux, f"--perfscript={script}", tmp_path, "--kernel"))
    assert set(OWN_FUNCTIONS) <= set(parse(expected))
    assert convert(vmlinux, "--raw", script) == expected


def test_the_profile_is_that_of_the_same_code_in_a_program(kernel):
    program, own_script, vmlinux, script = kernel
    assert convert(vmlinux, script) == convert(program, own_script)


def test_the_default_format_keeps_flow_sensitivity_and_calls_no_function_cold(kernel, tmp_path):
    _, _, vmlinux, script = kernel
    result = sprofd("convert", "--binary", vmlinux, script, "-o", "kernel.prof", cwd=tmp_path)
    assert "dropped" not in result.stderr and "warning" not in result.stderr
    shown = run("llvm-profdata-19", "show", "--sample", "--show-sec-info-only", tmp_path / "kernel.prof")
    assert "fs-discriminator" in shown.stdout
    assert not re.search(r"ProfileSymbolListSection.*Size: [1-9]", shown.stdout)


def test_counts_hold_no_runtime_address(kernel, tmp_path):
    _, _, vmlinux, script = kernel
    elsewhere = re.sub("ffffffffab4", "ffffffff9c2", script.read_text())
    assert elsewhere != script.read_text()
    counts = [convert(vmlinux, "-", "--format", "unsymbolized", input=text)
              for text in (script.read_text(), elsewhere)]
    assert counts[0] == counts[1]


@pytest.mark.parametrize("symbol, offset", [("_text", 0), ("_stext", 0x10000)])
def test_perf_may_place_an_arm64_kernel_by_either_symbol(symbol, offset, tmp_path):
    source = write(tmp_path / "head.s", ".globl _start\n_start: .skip 0x10000\nnop\nnop\nret\n")
    vmlinux = linked_high(tmp_path / "vmlinux", source,
                          flags=["--target=aarch64-linux-gnu", "-nostdlib", "-static"])
    text = code_start(vmlinux) + SLIDE
    script = mapping(f"[kernel.kallsyms]{symbol}", text + offset, 0x20000, text + offset)
    ranges = convert(vmlinux, "-", "--raw", "--format", "unsymbolized",
                     input=script + f"  {text + 0x10004:x}\n")
    assert "10004-10004:1" in ranges


def test_a_kernel_without_the_option_for_autofdo_gets_a_warning(tmp_path):
    _, _, vmlinux, script = kernel_with_trace(tmp_path, PROFILING_FLAGS)
    result = sprofd("convert", "--binary", vmlinux, script, "-o", tmp_path / "kernel.prof")
    assert "without CONFIG_AUTOFDO_CLANG" in result.stderr


def test_a_recording_without_the_kernels_mapping_is_refused(kernel):
    _, _, vmlinux, script = kernel
    samples = script.read_text().split("\n", 1)[1]
    assert "--show-mmap-events" in sprofd("convert", "--binary", vmlinux, "-", input=samples, status=1).stderr


def test_a_module_gives_the_profile_of_the_program_that_is_linked_from_it(module):
    program, own_script, file, script = module
    expected = convert(program, "--raw", own_script)
    assert set(OWN_FUNCTIONS) <= set(parse(expected))
    assert convert(file, "--raw", "-", input=script) == expected


@pytest.mark.parametrize("name", ["vmlinux", "driver.ko"])
def test_a_call_through_the_kernels_thunk_can_be_promoted(name, tmp_path):
    """The thunk's symbol has no type and no size, and a module lacks it. A return is no site."""
    flags = [*PROFILING_FLAGS, "-mretpoline-external-thunk", "-mfunction-return=thunk-extern"]
    thunk = write(tmp_path / "thunk.s", ".globl __x86_indirect_thunk_r11, __pi_alias, __x86_return_thunk\n"
                  "__pi_alias: __x86_indirect_thunk_r11: jmp *%r11\n__x86_return_thunk: ret\n"
                  '.section .note.GNU-stack, ""\n')
    if name == "vmlinux":
        linked_high(tmp_path / name, *MACHINE, thunk, flags=flags)
    else:
        link_module(tmp_path / name, flags)
    program = build(tmp_path / "machine", *MACHINE)
    profile = write(tmp_path / "profile", convert(program, trace(program)))
    expected = sprofd("promote", "--binary", program, profile).stdout
    assert "indirect call" in expected
    assert sprofd("promote", "--binary", tmp_path / name, profile).stdout == expected


def test_targets_in_other_units_are_promoted_by_a_link_that_reads_no_profile(tmp_path):
    """That is how the kernel's build does full LTO."""
    flags = [*PROFILING_FLAGS, *FLOW_SENSITIVE, "-flto=full"]
    _, _, vmlinux, script = kernel_with_trace(tmp_path, flags)
    sprofd("convert", "--binary", vmlinux, script, "-o", tmp_path / "profile")
    objects = [build(tmp_path / f"{source.stem}.o", source,
                     flags=[*flags, f"-fprofile-sample-use={tmp_path}/profile", "-c"]) for source in MACHINE]
    said = run("clang-19", *flags, *LINKING, "-Rpass=pgo-icall-prom", *objects, "-o", tmp_path / "rebuilt")
    plan = json.loads(sprofd("promote", "--json", "--binary", vmlinux, tmp_path / "profile").stdout)
    planned = {target["name"] for site in plan["sites"] for target in site["targets"] if target["promoted"]}
    assert "make LLVM=1" in sprofd("show", "--binary", vmlinux, tmp_path / "profile").stdout
    assert planned and planned == set(re.findall(r"Promote indirect call to (\w+)", said.stdout + said.stderr))


def test_the_samples_of_another_module_do_not_count(module):
    _, _, file, script = module
    other = script.replace("[some_driver]", "[some_driver2]")
    assert "no sample in" in sprofd("convert", "--binary", file, "-", input=other, status=1).stderr


def test_a_module_whose_relocation_points_outside_is_refused(module, tmp_path):
    _, _, file, script = module
    at = int(re.search(r"'\.rela\.text' at offset (\w+)", run("readelf", "-r", file).stdout)[1], 0)
    damaged = bytearray(file.read_bytes())
    struct.pack_into("<Q", damaged, at, 1 << 40)
    (tmp_path / file.name).write_bytes(damaged)
    result = sprofd("convert", "--binary", tmp_path / file.name, "-", input=script, status=1)
    assert "a relocation lies outside" in result.stderr


PATCHED = """
    .globl main
    .type main, @function
main:       call main       # becomes a no-op, as the call for ftrace does
key:        .byte 0x0f, 0x1f, 0x44, 0, 0  # becomes a jump
skipped:    inc %eax
disabled:   jmp last        # becomes a no-op
thunked:    call main       # becomes a shorter call, and a no-op
last:       ret
    .size main, . - main
"""


def test_ranges_are_fitted_to_instructions_that_the_kernel_has_rewritten(tmp_path):
    vmlinux = linked_high(tmp_path / "vmlinux", write(tmp_path / "patched.s", PATCHED), flags=[])
    at, start = addresses(vmlinux), code_start(vmlinux)
    ran = [(at["last"], at["main"]), (at["key"], at["disabled"]), (at["thunked"], at["last"]),
           (at["last"], at["thunked"] + 2), (at["last"], at["main"])]
    line = " ".join(f"{source:#x}/{target:#x}/P/-/-/0" for source, target in reversed(ran))
    result = sprofd("convert", "--binary", vmlinux, "--format", "unsymbolized", "-",
                    input=f"{vmlinux_mapping(start)} {at['main']:x} {line}\n")
    names = {address - start: name for name, address in at.items()}
    pairs = {(names[int(first, 16)], sign, names[int(second, 16)])
             for first, sign, second in re.findall(r"(\w+)(->?)(\w+):", result.stdout)}
    assert {pair for pair in pairs if pair[1] == "-"} == {
        (name, "-", name) for name in ("main", "key", "disabled", "thunked", "last")}
    assert ("disabled", "->", "thunked") in pairs
    assert "impossible" not in result.stderr
