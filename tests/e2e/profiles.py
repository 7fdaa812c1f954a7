"""What the tests of conversion share: exact traces without privilege, and reading profiles."""

import functools
import platform
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from support import PROFILING_FLAGS, PROGRAMS, ROOT, build, run, sprofd

SOURCES = PROGRAMS / "convert"
MACHINE = [SOURCES / name for name in ("machine_main.c", "machine.c", "operations.c")]
SHAPES = [SOURCES / name for name in ("shapes_main.cc", "shapes.cc")]
VERDICT_MARKS = ("__sprofd_traces", "__sprofd_timer_samples")
GCC_FLAGS = ["-O2", "-g"]

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the tracer steps x86-64")

_shared_folder = tempfile.TemporaryDirectory(prefix="sprofd-test-")


@functools.cache
def tracer():
    flags = ["-O1", "-iquote", ROOT, "-lZydis"]
    sources = SOURCES / "tracer.c", ROOT / "arch" / "x86" / "flow.c"
    return build(Path(_shared_folder.name) / "tracer", *sources, flags=flags)


def trace(program, *arguments, output=None):
    """Runs the program, and gives a file of all its taken branches as `perf script` prints them."""
    output = output or Path(f"{program}.script")
    run(tracer(), output, program, *arguments)
    return output


def traced(name, compiler=None):
    """The plain build of "machine" or "shapes", and its trace. Tests must not change either."""
    return _traced(name, compiler or {"machine": "clang-19", "shapes": "clang++-19"}[name])


@functools.cache
def _traced(name, compiler):
    folder = Path(_shared_folder.name) / f"{name}-{compiler}"
    folder.mkdir()
    sources = {"machine": MACHINE, "shapes": SHAPES}[name]
    flags = PROFILING_FLAGS if "clang" in compiler else GCC_FLAGS
    program = build(folder / name, *sources, flags=flags, compiler=compiler)
    return program, trace(program)


def convert(binary, *arguments, **options):
    """Gives text, whatever compiled the binary, unless the arguments name a format."""
    format = [] if "--format" in arguments else ["--format", "text"]
    return sprofd("convert", "--binary", binary, *format, *arguments, **options).stdout


def profile_of(program, *options):
    return convert(program, trace(program), *options)


def write(path, text):
    path.write_text(text)
    return path


def llvm_text(*paths):
    """The profiles as llvm-profdata reads, merges and sorts them."""
    return run("llvm-profdata-19", "merge", "--sample", "--text", *paths, "-o", "-").stdout


def profgen(binary, option, folder, *more):
    output = folder / "profgen.out"
    run("llvm-profgen-19", f"--binary={binary}", option, "--format=text", "-o", output, *more)
    return output


def assert_raw_equals_profgen(binary, script, folder):
    counts = write(folder / "counts.txt", convert(binary, script, "--format", "unsymbolized"))
    expected = llvm_text(profgen(binary, f"--unsymbolized-profile={counts}", folder))
    assert convert(binary, "--raw", counts) == expected
    assert convert(binary, "--raw", script) == expected
    return parse(expected)


@dataclass
class Function:
    total: int
    head: int = 0
    checksum: int = 0
    lines: dict = field(default_factory=dict)  # location -> count
    calls: dict = field(default_factory=dict)  # location -> {target: count}
    inlinees: dict = field(default_factory=dict)  # (location, name) -> Function
    nested: dict = field(default_factory=dict)  # as `calls`, for targets that became inlinees

    def walk(self):
        yield self
        for inlinee in self.inlinees.values():
            yield from inlinee.walk()

    @property
    def sites(self):
        """The flat and nested targets of each call site, inlined ones included."""
        return [
            node.calls.get(location, {}) | node.nested.get(location, {})
            for node in self.walk()
            for location in node.calls | node.nested
        ]

    @property
    def targets(self):
        return {name for site in self.sites for name in site}


def note_nested_targets(functions):
    """Unlike a call that the compiler inlined, these keep their line and their function."""
    for node in (node for function in functions.values() for node in function.walk()):
        for (location, name), inlinee in node.inlinees.items():
            if name in functions and node.lines.get(location) and inlinee.lines:
                node.nested.setdefault(location, {})[name] = next(iter(inlinee.lines.values()))


def parse(text):
    functions, open_nodes = {}, []
    for line in text.splitlines():
        depth = len(line) - len(line.lstrip())
        del open_nodes[depth:]
        if not depth:
            name, total, head = line.rsplit(":", 2)
            functions[name] = Function(int(total), int(head))
            open_nodes.append(functions[name])
            continue
        location, rest = line.strip().split(": ", 1)
        node = open_nodes[-1]
        if location == "!CFGChecksum":
            node.checksum = int(rest)
        elif rest[0].isdigit():
            count, _, targets = rest.partition(" ")
            node.lines[location] = int(count)
            if targets:
                pairs = re.findall(r"(.+?):(\d+)(?: |$)", targets)
                node.calls[location] = {name: int(count) for name, count in pairs}
        else:
            name, total = rest.rsplit(":", 1)
            open_nodes.append(node.inlinees.setdefault((location, name), Function(int(total))))
    note_nested_targets(functions)
    return {name: function for name, function in functions.items() if name not in VERDICT_MARKS}


def addresses(binary):
    """The address of each symbol."""
    rows = (line.split() for line in run("nm", "--defined-only", binary).stdout.splitlines())
    return {row[2]: int(row[0], 16) for row in rows}


def clang_remarks(profile, *sources, flags=(), output):
    """Builds with the profile, and gives the promoted targets and the inlined functions."""
    remarks = ["-Rpass=pgo-icall-prom|sample-profile-inline|inline", "-fno-caret-diagnostics"]
    compiler = "clang++-19" if str(sources[0]).endswith(".cc") else "clang-19"
    use = sprofd("flags", profile).stdout.split()
    result = run(compiler, "-O2", *use, *remarks, *flags, *sources, "-o", output)
    said = result.stderr + result.stdout  # lld's remarks go to standard output
    assert "warning" not in said
    promoted = set(re.findall(r"Promote indirect call to (\S+)", said))
    return promoted, set(re.findall(r"'(\S+)' inlined into", said))
