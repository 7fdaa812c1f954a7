"""Recordings by perf, in each of their forms, give the counts that perf itself reads from them."""

import re
import struct
from pathlib import Path

import pytest
from perf_writer import piped_perf_data
from profiles import MACHINE, addresses, clang_remarks, convert, needs_x86, parse, traced, write
from support import PUBLIC_DATA, needs_program, needs_public_data, run, sprofd

pytestmark = needs_x86


def unsymbolized(binary, recording, **options):
    return convert(binary, recording, "--format", "unsymbolized", **options)


def refusal(*arguments):
    return sprofd("convert", *arguments, status=1).stderr


def perf_script(recording, fields, output):
    return write(
        output,
        run(
            "perf",
            "script",
            "-f",
            "-i",
            recording,
            "--show-mmap-events",
            "--show-task-events",
            "-F",
            fields,
        ).stdout,
    )


def stand_in(path, address, size, file_offset=0x1000, build_id="none"):
    """An ELF file of `nop`s, for a recording whose binary is not at hand."""
    notes = (
        b""
        if build_id == "none"
        else struct.pack("<3I", 4, len(build_id) // 2, 3) + b"GNU\0" + bytes.fromhex(build_id)
    )
    header = (
        b"\x7fELF\2\1\1"
        + bytes(9)
        + struct.pack("<2HI3QI6H", 3, 62, 1, address, 64, 0, 0, 64, 56, 2, 0, 0, 0)
    )
    header += struct.pack("<2I6Q", 1, 5, file_offset, address, address, size, size, 0x1000)
    header += struct.pack("<2I6Q", 4, 4, 176, 0, 0, len(notes), len(notes), 4) + notes
    path.write_bytes(header.ljust(file_offset + size, b"\x90"))
    return path


def perf_record(output, *options):
    """Timer samples of two runs of the machine, in a shell's children."""
    program, _ = traced("machine")
    runs = f"{program} 3000000; {program} 3000000; true"
    result = run(
        "perf",
        "record",
        "-o",
        output,
        "-N",
        "-q",
        "-e",
        "cpu-clock:u",
        "-F",
        "9000",
        *options,
        "--",
        "sh",
        "-c",
        runs,
        status=None,
        text=False,
    )
    if result.returncode:
        pytest.skip(f"perf record is not allowed here: {result.stderr[:80]}")
    return result.stdout


@needs_program("perf")
@pytest.mark.parametrize(
    "options", ["", "-z", "--buildid-mmap", "-e task-clock:u", "-g --sample-cpu"]
)
def test_perf_data_without_branches_equals_its_perf_script(options, tmp_path):
    program, _ = traced("machine")
    perf_record(tmp_path / "perf.data", *options.split())
    ours = unsymbolized(program, tmp_path / "perf.data")
    assert sum(map(int, re.findall(r":(\d+)", ours))) > 50
    event = "event," if "-e" in options.split() else ""  # which tells two events apart
    for fields in ["-F", f"{event}pid,ip"], ["-F", f"{event}ip"], []:
        text = run(
            "perf", "script", "-i", tmp_path / "perf.data", "--show-mmap-events", "-G", *fields
        ).stdout
        assert unsymbolized(program, "-", input=text) == ours


@needs_program("perf")
@pytest.mark.parametrize("options", [[], ["-z"]])
def test_perf_data_is_read_from_a_pipe(options, tmp_path):
    program, _ = traced("machine")
    stream = perf_record("-", *options)
    text = run(
        "perf", "script", "-i", "-", "--show-mmap-events", "-F", "pid,ip", input=stream, text=False
    ).stdout
    assert unsymbolized(program, "-", input=stream, text=False) == unsymbolized(
        program, "-", input=text, text=False
    )


@needs_program("perf")
def test_timer_samples_give_a_profile_with_calls_or_flags_that_infer_them(tmp_path):
    program, _ = traced("machine")
    perf_record(tmp_path / "perf.data")
    profile = write(tmp_path / "prof", convert(program, tmp_path / "perf.data"))
    assert "step" in parse(profile.read_text())["run_machine"].targets
    shown = sprofd("show", "--binary", program, "--function", "run_machine", profile).stdout
    assert "timer samples" in shown and "% to line" not in shown
    assert "use-profi" not in sprofd("flags", "--compiler", "rustc", profile).stdout
    raw = write(tmp_path / "raw", convert(program, tmp_path / "perf.data", "--raw"))
    assert "use-profi" in sprofd("flags", "--compiler", "rustc", raw).stdout
    clang_remarks(profile, *MACHINE, output=tmp_path / "next")
    assert "BOLT needs branches" in refusal(
        "--binary", program, tmp_path / "perf.data", "--format", "bolt", "--raw"
    )


@needs_program("perf")
def test_recording_knows_its_binary_by_build_id(tmp_path):
    program, _ = traced("machine")
    recording, renamed = tmp_path / "perf.data", tmp_path / "renamed"
    perf_record(recording)
    renamed.write_bytes(program.read_bytes())
    assert convert(renamed, recording) == convert(program, recording)
    assert "is another build" in refusal("--binary", traced("machine", "gcc")[0], recording)
    recording.write_bytes(recording.read_bytes()[:3000])
    assert "the recording is truncated" in refusal("--binary", program, recording)


@needs_program("perf")
def test_branch_stacks_are_put_in_the_order_of_time_as_perf_puts_them():
    program, script = traced("machine")
    stream = piped_perf_data(script)
    command = "perf", "script", "-i", "-", "--show-mmap-events", "-F", "pid,ip,brstack"
    for form in stream, run(*command, input=stream, text=False).stdout:
        assert convert(program, "-", input=form, text=False).decode() == convert(program, script)


def test_where_nothing_matches_the_recordings_files_are_listed():
    program, script = traced("machine")
    for options in ["--binary", traced("shapes")[0]], []:
        assert re.search(rf"branch records, in .*{program} \(\d+%\)", refusal(*options, script))


def test_kernel_reversed_and_impossible_records_are_dropped_and_counted(tmp_path):
    program, script = traced("machine")
    at = addresses(program)
    twice, square = at["twice"], at["square"]
    records = [
        (twice + 1, square),
        (square, twice),  # ends within an instruction
        (square, square),  # square to square is fine
        (0xFFFFFFFF81000000, twice),  # over the return of twice
        (0, 0),
        (twice, twice),
        (twice, square),
    ]  # reversed
    line = " ".join(f"0x{start:x}/0x{end:x}/P/-/-/0" for start, end in records)
    result = sprofd("convert", "--binary", program, "--format", "unsymbolized", "-", input=line)
    assert "dropped 1 kernel and 1 empty records, and 1 reversed and 2 impossible" in result.stderr
    assert result.stdout.startswith(f"1\n{square - 0x1000:x}-{square - 0x1000:x}:1\n")


def test_how_text_was_saved_changes_nothing(tmp_path):
    program, script = traced("machine")
    for text in script.read_text(), unsymbolized(program, script):
        shouted = re.sub(
            r"\b(0x)?[0-9a-f]+\b(?![^\n]*MMAP)(?=[-:/(])", lambda found: found[0].upper(), text
        )
        untidy = "\ufeff\n" + shouted.replace("\n", "  \r\n\r\n")
        assert convert(program, "-", input=untidy) == convert(program, "-", input=text)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("\n 0x1/0x2/P/-/-/0 0x3/0xzz/P\n", ":2: expected a branch record"),
        ("PERF_RECORD_MMAP2 1/1: [0x1000(0x10\n", ":1: expected PID/TID"),
        ("PERF_RECORD_EXIT\na 1 cpu-clock:\n\t 1100 main (a)\n", "again with -G"),
        ("2\n100-110:1\n", ":2: the file ends after 1 of 2 ranges"),
        ("1\n100-110:1\n1\n100-110:1\n", ":4: expected HEX->HEX:COUNT"),
        ("99999999999\n100-110:1\n", ":1: more than the limit"),
        ("[main:1 @ foo]\n  1\n  100-110:1\n  0\n", ":1: context-sensitive"),
        ("0\n0\n", "no sample fell in any function"),
        ("1\n900000-900010:5\n0\n", "no sample fell in any function"),
    ],
)
def test_bad_text_gets_line_and_cause_and_no_empty_profile(text, cause, tmp_path):
    bad, output = write(tmp_path / "bad", text), tmp_path / "output"
    assert cause in refusal("--binary", traced("machine")[0], bad, "-o", output)
    assert not output.exists()


@needs_public_data
@pytest.mark.parametrize(
    "name, binary, address, ranges, branches",
    [
        ("artificial-branch", "any", 0x400000, 3, 3),
        ("invalid-range", "noinline-cs-pseudoprobe.perfbin", 0x201000, 4, 4),
        ("inline-cs-noprobe", "inline-cs-noprobe.perfbin", 0x400000, 3, 2),
        ("noprobe.mmap", "noprobe.perfbin", 0x400000, 7, 6),
    ],
)
def test_public_perf_script_is_read_as_llvm_profgen_reads_it(
    name, binary, address, ranges, branches, tmp_path
):
    program = stand_in(tmp_path / binary, address, 0x1000, file_offset=0)
    text = unsymbolized(program, PUBLIC_DATA / "perfscript" / f"{name}.perfscript")
    assert (len(re.findall(r"\w-\w", text)), text.count("->")) == (ranges, branches)


@needs_public_data
def test_public_perf_script_of_two_processes_adds_up(tmp_path):
    script = PUBLIC_DATA / "perfscript" / "multi-process-nocs-noprobe.perfscript"
    text = unsymbolized(stand_in(tmp_path / f"{script.stem}.perfbin", 0x1000, 0x1000), script)
    assert sum(map(int, re.findall(r"->\w+:(\d+)", text))) == script.read_text().count("/0x")


@needs_public_data
@needs_program("perf")
@pytest.mark.parametrize(
    "name, samples, records",
    [
        ("perf.data.branch-4.14", 13, 416),
        ("perf.data.raw_callgraph_branch-3.4", 513, 8208),
        ("perf-kernel.data", 24, 1445),
        ("perf.data.singleprocess-3.8", 13, 0),
    ],
)
def test_public_perf_data_is_read_as_perf_reads_it(name, samples, records, tmp_path):
    recording = PUBLIC_DATA / "perfdata" / name
    script = perf_script(recording, "pid,brstack" if records else "pid,ip", tmp_path / "script")
    held, held_by_script = (refusal(form).partition(" holds ")[2] for form in (recording, script))
    assert (
        held.startswith(f"{samples} samples with {records} branch records")
        and held == held_by_script
    )

    ids = dict(
        line.split()[::-1]
        for line in run("perf", "buildid-list", "-f", "-i", recording).stdout.splitlines()
        if len(line.split()) == 2
    )
    for path in re.findall(r" (/\S+) \(", held)[:2]:
        binary = stand_in(tmp_path / Path(path).name, 0x10000, 1 << 27, 0, ids.get(path, "none"))
        assert unsymbolized(binary, recording) == unsymbolized(binary, script)
