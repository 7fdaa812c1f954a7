"""One verdict on "enough", wherever it is given."""

import json
import re

import pytest
from profiles import llvm_text, write
from releases import noon, release
from support import PROFILING_FLAGS, build, needs_root, sprofd

from bench.subjects.hosts import timer_counts, write_upload  # isort: skip


def counts_of(hits):
    """Timer samples in successive blocks from the handler on, so many at each."""
    shop = release("one")
    return timer_counts(shop.id, str(shop.path), {shop.addresses["one"] + 32 * block: count for block, count in enumerate(hits)})


def profile_from(folder, hits, *options):
    path = folder / f"{sum(hits)}.counts"
    path.write_bytes(counts_of(hits).file)
    sprofd("convert", "-o", path.with_suffix(".prof"), *options, path)
    return path.with_suffix(".prof")


def checked(profile, binary=None):
    return json.loads(sprofd("check", "--json", "--min-matched", 1, "--binary", binary or release("one").path, profile).stdout)


def factor_in(text):
    return int(found[1]) if (found := re.search(r"sample about (\d+) times as long", text)) else 1


@pytest.mark.parametrize("hits, factor", [([1000], 1), ([25], 4), ([1000, 1], 1), ([92, 2, 2, 2, 2], 2)])
def test_every_command_gives_the_same_verdict(tmp_path, hits, factor):
    bucket, profile, page = tmp_path / "bucket", tmp_path / "profile", tmp_path / "page.html"
    write_upload(bucket, counts_of(hits), "host", noon(1))
    said = sprofd("dump", "--from", bucket, "--binary", release("one").path, "-o", profile).stderr
    assert factor_in(said) == factor and (": enough" in said) == (factor == 1)
    report = checked(profile)
    assert (report["time_factor"], report["enough"], report["from_timer"]) == (factor, factor == 1, True)
    assert factor_in(sprofd("show", profile).stdout) == factor
    sprofd("show", "--html", page, profile)
    assert f'"isEnough":{int(factor == 1)}' in page.read_text()
    [row] = json.loads(sprofd("list", "--from", bucket, "--json").stdout)
    [service] = json.loads(sprofd("list", "--from", bucket, "--json", "--by-service").stdout)
    assert (row["enough"], service["enough"], service["time_factor"]) == (factor == 1, factor == 1, factor)


@pytest.mark.parametrize("options", ["--format extbinary", "--format extbinary --md5", "--format gcc-12"])
def test_every_format_for_a_compiler_keeps_the_verdict(tmp_path, options):
    profile = tmp_path / "converted"
    sprofd("convert", *options.split(), "-o", profile, profile_from(tmp_path, [25]))
    shown = sprofd("show", profile).stdout
    assert factor_in(shown) == 4 and "timer samples" in shown and "__sprofd" not in shown


def test_merged_recordings_add_up_but_a_weight_on_counts_adds_nothing(tmp_path):
    first, second = profile_from(tmp_path, [40]), profile_from(tmp_path, [60])
    assert [checked(profile)["time_factor"] for profile in (first, second)] == [3, 2]
    assert checked(write(tmp_path / "by_llvm", llvm_text(first, second)))["enough"]
    for inputs, factor in [((first, second), 1), ((second, first), 1),
                           (("-w", f"50,{first.with_suffix('.counts')}"), 3)]:
        assert checked(write(tmp_path / "merged", sprofd("convert", *inputs).stdout))["time_factor"] == factor


def test_a_profile_without_a_mark_is_judged_by_its_counts_also_beside_a_small_marked_one(tmp_path):
    few, many = (write(tmp_path / str(count), f"one:9:1\n 2: {count}\n") for count in (2, 10**9))
    assert [checked(profile)["enough"] for profile in (few, many)] == [False, True]
    merged = checked(write(tmp_path / "merged", sprofd("convert", many, profile_from(tmp_path, [25])).stdout))
    assert merged["enough"] and not merged["from_timer"]


def test_a_trace_that_ends_at_once_is_no_timer_sample(tmp_path):
    shop, counts = release("one"), tmp_path / "counts"
    counts.write_bytes(timer_counts(shop.id, str(shop.path), {shop.addresses["one"]: 1}, source=1).file)
    assert not checked(write(tmp_path / "profile", sprofd("convert", counts).stdout))["from_timer"]


@needs_root
@pytest.mark.parametrize("source", ["runahead", "ip"])
def test_check_repeats_what_record_said(tmp_path, source):
    binary = build(tmp_path / "service", "service.c", flags=[*PROFILING_FLAGS, "-D_GNU_SOURCE"])
    factors = []
    for overhead in 0.05, 20:
        said = sprofd("record", "--source", source, "--overhead", overhead, "-o", tmp_path / "p", "--", binary, 500).stderr
        report = checked(tmp_path / "p", binary)
        assert (report["time_factor"], report["from_timer"]) == (factor_in(said), source == "ip")
        factors.append(report["time_factor"])
    assert factors[0] > 1 == factors[1]
    assert ("__sprofd" in (tmp_path / "p").read_text()) == (source == "ip")
