"""What `list` tells of each service: whether it is worth optimizing, and what to do next."""

import json
import os
import re
import shlex
import shutil
from dataclasses import replace

import pytest
from daemons import ALICE, daemon, needs_cgroups, program, shared_daemon, wait_until  # noqa: F401
from releases import noon, release
from support import build, needs_program, run, sprofd

from bench.subjects.hosts import timer_counts, write_upload  # isort: skip

KERNEL = b"[kernel]".hex()


def services(*arguments):
    return {row["service"]: row for row in json.loads(sprofd("list", "--json", "--by-service", *arguments).stdout)}


def upload(bucket, service, binary, samples, days=1):
    build_id = re.search(r"Build ID: (\w+)", run("llvm-readelf-19", "-n", binary).stdout)[1]
    write_upload(bucket, timer_counts(build_id, str(binary), {0x1000: samples}), "host", noon(days), service)


def upload_kernel(bucket, service, samples):
    counts = replace(timer_counts(KERNEL, "kernel", {1: samples}), samples=0)
    write_upload(bucket, counts, "host", noon(1), service, executable=False)


def test_each_service_gets_the_step_that_its_time_and_its_build_call_for(tmp_path):
    shop, bucket = release("one"), tmp_path / "bucket"
    plain = build(tmp_path / "plain", "service.c", flags=["-O2", "-D_GNU_SOURCE", "-Wl,--build-id"])
    write_upload(bucket, replace(shop.counts(900), path=str(shop.path)), "host", noon(1), "ready")
    write_upload(bucket, release("two").counts(800), "host", noon(1), "elsewhere")
    for service, binary, samples in [("plain", plain, 700), ("proxy", shop.path, 100), ("young", shop.path, 50),
                                     ("minor", shop.path, 5)]:
        upload(bucket, service, binary, samples)
    upload_kernel(bucket, "ready", 300)
    upload_kernel(bucket, "proxy", 900)

    rows = services("--from", bucket)
    assert [(name, row["cpu_seconds"], row["kernel_share"], row.get("profilable")) for name, row in rows.items()] == [
        ("ready", 1.2, 0.25, True), ("proxy", 1, 0.9, True), ("elsewhere", 0.8, 0, None),
        ("plain", 0.7, 0, False), ("young", 0.05, 0, True), ("minor", 0.005, 0, None)]
    assert rows["proxy"]["next_step"] == "little to gain: 90% of the time is in the kernel"
    assert "--binary FILE" in rows["elsewhere"]["next_step"]
    assert "$(sprofd flags)" in rows["plain"]["next_step"]
    assert rows["young"]["next_step"] == "let it run about 2 times as long"
    assert ": enough" in sprofd(*shlex.split(rows["ready"]["next_step"])[1:], cwd=tmp_path).stderr

    table = sprofd("list", "--from", bucket).stdout
    assert re.search(r"^ +1.2 s +25% +75% +yes +no sign +yes +ready +sprofd dump", table, re.M)
    assert "and 1 with under 1% of the time" in table and "BUILD ID" in table
    assert "BUILD ID" not in sprofd("list", "--from", bucket, "--by-service").stdout
    assert services("--from", bucket, "--service", "minor")["minor"]["profilable"]


def test_a_fleets_service_is_judged_by_its_newest_build(tmp_path):
    write_upload(tmp_path, release("one").counts(5000), "host", noon(2))
    write_upload(tmp_path, release("two").counts(20), "host", noon(1))
    assert services("--from", tmp_path)["shop"]["time_factor"] == 5


@pytest.mark.parametrize("compiler, strips", [("clang-19", False), ("clang-19", True),
                                              pytest.param("gcc-12", False, marks=needs_program("gcc-12"))])
def test_a_build_with_a_profile_is_told_from_one_without(tmp_path, compiler, strips):
    profile = tmp_path / "profile"
    sprofd("convert", "--format", "gcc-12" if "gcc" in compiler else "text", "-o", profile, "-", input="main:9:1\n 2: 9\n")
    for name, arguments in ("first", []), ("second", [profile]):
        flags = shlex.split(sprofd("flags", "--compiler", compiler, *arguments).stdout)
        flags += ["-O2", "-D_GNU_SOURCE", "-Wl,--build-id", f"-DHANDLER={name}", *["-s"] * strips]
        upload(tmp_path / "bucket", name, build(tmp_path / name, "service.c", flags=flags, compiler=compiler), 500)
    rows = services("--from", tmp_path / "bucket")
    assert (rows["first"]["shows_profile"], rows["second"]["shows_profile"]) == (False, True)


@needs_cgroups
def test_the_daemons_services_are_listed_to_those_who_may_see_them(daemon):
    def rows(**options):
        listed = json.loads(daemon.sprofd("list", "--json", "--by-service", **options).stdout)
        return {row["service"]: row for row in listed}

    daemon.spawn(program("worthy"), unit="worthy.service")
    daemon.spawn(os.path.realpath(shutil.which("dd")), "if=/dev/urandom", "of=/dev/null", "bs=1M", uid=ALICE)
    wait_until(lambda: (found := rows()).get("worthy", {}).get("enough") and found.get("dd", {}).get("cpu_seconds", 0) > 0.2)
    worthy, copier = rows()["worthy"], rows()["dd"]
    assert worthy["profilable"] and worthy["own_share"] > 0.8 and worthy["program"] == str(program("worthy"))
    assert ": enough" in daemon.sprofd(*shlex.split(worthy["next_step"])[1:]).stderr
    assert copier["kernel_share"] > 0.8 and copier["next_step"].startswith("little to gain")
    assert list(rows(uid=ALICE)) == ["dd"]
