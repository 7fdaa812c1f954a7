import json
import os
import re

import pytest
from daemons import ALICE, Daemon, needs_cgroups, program
from support import SPROFD, build, needs_root, run, sprofd


def findings(result):
    return {finding["check"]: finding for finding in json.loads(result.stdout)}


def doctor(tmp_path, *arguments, status=None):
    nowhere = {**os.environ, "SPROFD_SOCKET": str(tmp_path / "socket")}
    return sprofd("doctor", *arguments, env=nowhere, status=status)


@needs_root
def test_a_machine_that_can_sample_passes_with_a_note_on_the_daemon(tmp_path):
    found = findings(doctor(tmp_path, "--json", program("healthy", "-Wl,--build-id"), status=0))
    for check in ("kernel", "privileges", "binary", "debug info"):
        assert found[check]["result"] == "ok"
    assert found["daemon"]["result"] == "warning" and "systemctl" in found["daemon"]["cure"]


def test_each_fault_of_a_binary_or_the_settings_comes_with_its_cure(tmp_path):
    stripped, config = tmp_path / "stripped", tmp_path / "sprofd.conf"
    run("strip", program("healthy", "-Wl,--build-id"), "-o", stripped)
    config.write_text("[budget]\ncpu = 200\n")
    text = doctor(tmp_path, "--config", config, stripped, status=1).stdout
    assert "failure  debug info" in text and "--debug-file" in text and f"{config}:2" in text

    plain = build(tmp_path / "plain", "service.c",
                  flags=["-O2", "-g", "-D_GNU_SOURCE", "-Wl,--build-id=none"])
    found = findings(doctor(tmp_path, "--json", plain))
    assert "--build-id" in found["binary"]["cure"]
    assert "-fdebug-info-for-profiling" in found["debug info"]["detail"] + found["debug info"]["cure"]
    assert "not an ELF file" in doctor(tmp_path, config, status=1).stdout


@needs_cgroups
def test_a_user_without_privilege_fails_unless_a_daemon_samples_for_them():
    with Daemon() as daemon:
        found = findings(daemon.sprofd("doctor", "--json", uid=ALICE, status=1))
        assert found["privileges"]["result"] == "failure" and "sudo" in found["privileges"]["cure"]
        found = findings(daemon.start().sprofd("doctor", "--json", uid=ALICE))
        assert found["privileges"]["result"] == "warning" and found["daemon"]["result"] == "ok"
        assert found["source"]["detail"].startswith(daemon.status()["source"])


@needs_root
@pytest.mark.parametrize("source", ["runahead", "ip"])
def test_the_self_test_finds_the_known_counts(tmp_path, source):
    result = doctor(tmp_path, "--json", "--self-test", "--source", source, "--duration", "3s")
    detail = findings(result)["self-test"]["detail"]
    shares = re.search(rf"{source} samples give (\S+), (\S+) and (\S+)% for a true 57.1, 28.6 and 14.3%, and 0 ",
                       detail)
    assert [float(share) for share in shares.groups()] == pytest.approx([57.1, 28.6, 14.3], abs=6)
    if source == "runahead":
        assert result.returncode == 0, detail


@needs_root
@pytest.mark.parametrize("wrapper, cause", [
    (["setpriv", "--bounding-set=-sys_admin,-perfmon"], "lacks CAP_SYS_ADMIN"),
    (["unshare", "--map-root-user"], "in a user namespace"),
    (["unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$0" "$@"'], "/sys/kernel/btf"),
])
def test_each_refusal_names_its_own_cause(wrapper, cause):
    found = findings(run(*wrapper, SPROFD, "doctor", "--json", status=1))
    assert cause in found.get("privileges", found.get("source"))["detail"]
