"""dump --from gives a service's executable together with its own libraries."""

import re
import shutil

import pytest
from profiles import addresses
from releases import noon
from support import run, sprofd
from whole import functions, program, shares

from bench.subjects.hosts import timer_counts, write_upload

KERNEL = b"[kernel]".hex()


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("llvm-readelf-19", "-n", path).stdout)[1]


def upload(bucket, file, function, samples, days_ago=1, period_ns=10**6, folder="/opt/gone"):
    hits = {addresses(file)[function]: samples}
    counts = timer_counts(build_id(file), f"{folder}/{file.name}", hits, period_ns)
    write_upload(bucket, counts, "host", noon(days_ago), executable=".so" not in file.name)


@pytest.fixture
def bucket(tmp_path):
    host, bucket = program(), tmp_path / "bucket"
    upload(bucket, host.path, "own_work", 1000)
    upload(bucket, host.library, "library_work", 3000)
    for identity, path in ("0123456789", "/usr/lib/libz.so.1"), (KERNEL, "[kernel]"):
        write_upload(bucket, timer_counts(identity, path, {16: 500}), "host", noon(1), executable=False)
    index = next(bucket.rglob(f"{KERNEL}-lib-*"))
    index.rename(index.with_name(f"{KERNEL}-lib-~5bkernel~5d"))
    return bucket


def dump(bucket, *arguments, **options):
    return sprofd("dump", "--from", bucket, "--no-cache", *arguments, **options)


def test_the_library_is_found_in_the_folder_of_builds_or_beside_the_binary(bucket):
    host = program()
    result = dump(bucket, "--service", "shop", "--builds", host.folder)
    assert {"own_work", "library_work"} <= functions(result.stdout).keys()
    assert shares(result.stderr) == {"libown.so": 60, "host": 20, "libz.so.1": 10, "the kernel": 10}
    assert "warning" not in result.stderr and "left out" not in result.stderr
    assert dump(bucket, "--binary", host.path).stdout == result.stdout
    assert "library_work" not in dump(bucket, "--binary", host.path, "--no-libraries").stdout
    assert "own_work" not in dump(bucket, "--binary", host.library).stdout
    assert "[kernel]" not in sprofd("list", "--from", bucket, "--no-cache").stdout


def test_a_library_that_cannot_be_found_is_named_with_its_share(bucket, tmp_path):
    said = dump(bucket, "--binary", shutil.copy(program().path, tmp_path)).stderr
    assert "the profile lacks libown.so, with 60% of the time" in said and "libz" not in said.split("time:")[0]


def test_files_weigh_as_their_time_does_whatever_their_history_and_rate(bucket):
    host = program()

    def ratio():
        totals = functions(dump(bucket, "--binary", host.path).stdout)
        return totals["library_work"] / totals["own_work"]

    before = ratio()
    upload(bucket, host.library, "library_work", 300000, days_ago=9)
    assert ratio() == pytest.approx(before, rel=0.1)
    upload(bucket, host.path, "own_work", 100000, period_ns=10**4)
    assert ratio() == pytest.approx(before / 2, rel=0.1)
