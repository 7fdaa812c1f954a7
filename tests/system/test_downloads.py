"""What `make dist` makes: each download's content, and the program at work where only glibc is."""

import json
import os
import re
import shutil
import ssl

import pytest
from buckets import Gateway, bucket, needs_s3, secret_of  # noqa: F401
from daemons import QUICK, Daemon, cgroup_root, needs_cgroups, program, public_folder
from profiles import clang_remarks
from support import PROGRAMS, needs_program, run
from trees import DIST, VERSION, bare_debian, inside, portable, unpack_archive, unpack_image

pytestmark = [needs_cgroups, needs_s3, *map(needs_program, ["rpm", "umoci", "skopeo"])]
each_machine = pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
each_host = pytest.mark.parametrize("host", ["bullseye", "bookworm", "trixie", "image"], indirect=True)
oldest_host = pytest.mark.parametrize("host", ["bullseye"], indirect=True)

DEBIAN_NAMES = {"x86_64": "amd64", "aarch64": "arm64"}
UNITS = ["sprofd.service", "sprofd.socket", "sprofd-upload.service", "sprofd-upload-final.service", "sprofd-upload.timer"]
GLIBC = re.compile(r"lib(c|m|dl|pthread|resolv)\.so|ld-linux")


class Host:
    """A root with sprofd on its PATH. The tests' public folder is at the same path within it."""

    def __init__(self, root):
        self.root = root
        (root / "etc/hosts").write_text("127.0.0.1 store.test\n")

    def command(self, *arguments):
        shared = public_folder().name
        return inside(self.root, [(shared, shared, False), (cgroup_root(), "/sys/fs/cgroup", True)], "sprofd", *arguments)

    def sprofd(self, *arguments, **options):
        return run(*self.command(*arguments), **options)


@pytest.fixture(scope="module")
def host(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "image":
        return Host(unpack_image(folder)[0])
    root = bare_debian(folder, request.param)
    top = unpack_archive(root / "opt" / "a folder")
    (root / "usr/bin/sprofd").symlink_to("/" / top.relative_to(root) / "bin/sprofd")
    return Host(root)


@pytest.fixture(scope="module")
def shop():
    """A program that starts on the oldest host."""
    return program("shop", f"--sysroot={portable('x86_64')}/sysroot", "-fuse-ld=lld", "-static-libgcc")


@pytest.fixture
def tls_store(tmp_path):
    """A gateway to the bucket that speaks TLS, and its certificate."""
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=store", "-addext",
        "subjectAltName=DNS:store.test,IP:127.0.0.1", "-keyout", tmp_path / "key", "-out", tmp_path / "cert")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with Gateway(tls=context) as gateway:
        yield gateway, tmp_path / "cert"


def by_name(endpoint):
    return endpoint.replace("127.0.0.1", "store.test")


def promoted(profile, tmp_path):
    flags = ["-D_GNU_SOURCE", "-DHANDLER=shop"]
    return clang_remarks(profile, PROGRAMS / "service.c", flags=flags, output=tmp_path / "rebuilt")[0]


@each_host
def test_a_recorded_command_gets_its_call_promoted(host, shop, tmp_path):
    host.sprofd("record", "-o", "/tmp/shop.prof", "--", shop, 500)
    assert promoted(host.root / "tmp/shop.prof", tmp_path) == {"shop"}


@each_host
def test_the_daemons_counts_go_through_a_bucket_and_get_a_call_promoted(host, shop, bucket, tmp_path):
    with Daemon(f"{QUICK}[upload]\nto = {bucket.url}\nservices = shop\nfloor = 0\n") as daemon:
        daemon.command = host.command(*daemon.command[1:-1], f"/sys/fs/cgroup/{daemon.cgroup.name}")
        daemon.start().spawn(shop)
        daemon.await_samples("shop")
        assert daemon.status()["worker_restarts"] == 0
    endpoint = {"AWS_ENDPOINT_URL": by_name(bucket.endpoint)}
    host.sprofd("upload", "--config", daemon.config, "--state-dir", daemon.state, env=bucket.environment("host", **endpoint))
    host.sprofd("dump", "--from", bucket.url, "--service", "shop", "--binary", shop, "-o", "/tmp/fleet.prof",
                env=bucket.environment("reader", **endpoint))
    assert promoted(host.root / "tmp/fleet.prof", tmp_path) == {"shop"}


@oldest_host
@pytest.mark.parametrize("place", ["etc/ssl/certs/ca-certificates.crt", "etc/ssl/ca-bundle.pem",
                                   "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"])
def test_tls_trusts_the_certificates_of_each_family_of_distributions(host, bucket, tls_store, place):
    gateway, certificate = tls_store
    environment = bucket.environment("reader", AWS_ENDPOINT_URL=by_name(gateway.endpoint))
    assert "ca-certificates" in host.sprofd("list", "--from", bucket.url, env=environment, status=1).stderr
    assert not gateway.requests
    (host.root / place).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(certificate, host.root / place)
    try:
        host.sprofd("list", "--from", bucket.url, env=environment)
    finally:
        (host.root / place).unlink()
    assert gateway.requests


@oldest_host
def test_the_hosts_user_database_gives_the_home_folder(host, bucket):
    (host.root / "etc/passwd").write_text("root:x:0:0::/home/chief:/bin/sh\n")
    (host.root / "home/chief/.aws").mkdir(parents=True)
    (host.root / "home/chief/.aws/credentials").write_text(
        f"[default]\naws_access_key_id = reader\naws_secret_access_key = {secret_of('reader')}\n")
    host.sprofd("list", "--from", bucket.url, env={"PATH": os.environ["PATH"], "AWS_ENDPOINT_URL": bucket.endpoint})


def test_a_recorded_command_gets_the_environment_as_it_was(tmp_path):
    sprofd = unpack_archive(tmp_path / "archive") / "bin/sprofd"
    said = run(sprofd, "record", "-o", tmp_path / "env.prof", "--", "/usr/bin/env", env={"ONLY": "this"}, status=None)
    assert said.stdout == "ONLY=this\n"


def test_the_program_alone_starts_and_says_what_s3_needs(bucket, tmp_path):
    alone = shutil.copy(unpack_archive(tmp_path / "archive") / "bin/sprofd", tmp_path)
    assert run(alone, "--version").stdout == f"sprofd {VERSION}\n"
    assert "bin and lib together" in run(alone, "list", "--from", bucket.url, env=bucket.environment(), status=1).stderr


@needs_program("qemu-aarch64")
def test_the_aarch64_archive_reaches_a_bucket_with_glibc_2_31(bucket, tls_store, tmp_path):
    gateway, certificate = tls_store
    run("qemu-aarch64", "-L", portable("aarch64") / "sysroot", unpack_archive(tmp_path / "archive", "aarch64") / "bin/sprofd",
        "list", "--from", bucket.url, env=bucket.environment(AWS_ENDPOINT_URL=gateway.endpoint, AWS_CA_BUNDLE=certificate))
    assert gateway.requests


@each_machine
def test_the_archive_needs_only_glibc_and_has_units_manual_and_licences(machine, tmp_path):
    top = unpack_archive(tmp_path / "archive", machine)
    assert top.name == f"sprofd-{VERSION}-{machine}"
    for file in "bin/sprofd", "lib/sprofd/libcurl.so":
        linking = run("readelf", "--dynamic", "--version-info", top / file).stdout
        assert all(map(GLIBC.match, re.findall(r"NEEDED.*\[(.*)\]", linking)))
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", linking))) <= 31
    assert {unit.name for unit in (top / "lib/systemd/system").iterdir()} == set(UNITS)
    assert "ExecStart=/usr/local/bin/sprofd run" in (top / "lib/systemd/system/sprofd.service").read_text()
    assert (top / "share/man/man1/sprofd-record.1").exists() and (top / "share/doc/sprofd/LICENSE").exists()
    licenses = top / "share/doc/sprofd/licenses"
    sources = {line.split()[0] for line in (licenses / "SOURCES").read_text().splitlines()}
    assert {"curl", "openssl", "systemd", "zydis"} < sources == {file.stem for file in licenses.glob("*.txt")}
    assert {"Apache-2.0", "GPL-3", "LGPL-2.1", "LGPL-3"} < set(os.listdir(licenses / "common-licenses"))


@each_machine
def test_each_download_has_its_checksum(machine):
    checked = run("sha256sum", "--check", "SHA256SUMS", cwd=DIST).stdout
    for name in (f"-{VERSION}-{machine}.tar.gz", f"-{VERSION}-{machine}.oci.tar", f"-{VERSION}-1.{machine}.rpm",
                 f"_{VERSION}_{DEBIAN_NAMES[machine]}.deb"):
        assert f"sprofd{name}: OK" in checked


@each_machine
@pytest.mark.parametrize("transport", ["oci-archive", "docker-archive"])
def test_the_image_is_read_as_podman_and_docker_read_it(machine, transport):
    image = f"{transport}:{DIST}/sprofd-{VERSION}-{machine}.oci.tar:sprofd:{VERSION}"
    config = json.loads(run("skopeo", "inspect", "--config", image).stdout)
    assert (config["architecture"], config["config"]["Entrypoint"]) == (DEBIAN_NAMES[machine], ["sprofd"])


@pytest.mark.parametrize("host", ["image"], indirect=True)
def test_the_image_has_the_usual_certificates(host):
    context = ssl.create_default_context(cafile=host.root / "etc/ssl/certs/ca-certificates.crt")
    assert "Amazon Root CA 1" in str(context.get_ca_certs())


@each_machine
def test_the_rpm_declares_its_files_and_needs(machine):
    def query(*options):
        return run("rpm", "--query", "--package", *options, DIST / f"sprofd-{VERSION}-1.{machine}.rpm").stdout.splitlines()

    assert query("--queryformat", "%{ARCH}") == [machine]
    assert {need for need in query("--requires") if not need.startswith("rpmlib")} == {
        "/bin/sh", "/usr/bin/systemd-sysusers", "glibc >= 2.31"}
    assert query("--configfiles") == ["/etc/sprofd.conf"]
    assert "/usr/share/licenses/sprofd/openssl.txt" in query("--licensefiles")
    assert set(query("--list")) > {"/usr/bin/sprofd", "/usr/lib/sprofd/libcurl.so", "/usr/share/man/man1/sprofd.1.gz",
                                   *(f"/usr/lib/systemd/system/{unit}" for unit in UNITS)}
    assert set(query("--queryformat", "[%{FILEUSERNAME}\n]")) == {"root"}


def test_the_rpms_scripts_stop_the_daemon_only_when_it_is_removed(tmp_path):
    """The root has no systemd, so two scripts note what it would be told."""
    root = bare_debian(tmp_path, "bookworm")
    (root / "run/systemd/system").mkdir(parents=True)
    (root / "bin").symlink_to("usr/bin")
    shutil.copy("/bin/dash", root / "bin/sh")
    for name in "systemctl", "systemd-sysusers":
        (root / "usr/bin" / name).write_text(f'#!/bin/sh\necho {name} "$@" >>/told\n')
        (root / "usr/bin" / name).chmod(0o755)

    def rpm(*arguments):
        (root / "told").write_text("")
        run("rpm", "--root", root, "--dbpath", "/rpm", "--nodeps", *arguments)
        return (root / "told").read_text()

    package = DIST / f"sprofd-{VERSION}-1.x86_64.rpm"
    told = rpm("--install", package)
    assert "systemd-sysusers /usr/lib/sysusers.d/sprofd.conf" in told and not re.search("enable| start", told)
    assert run("chroot", root, "sprofd", "--version").stdout == f"sprofd {VERSION}\n"
    rpm("--verify", "sprofd")
    (root / "etc/sprofd.conf").write_text(QUICK)
    (root / "var/lib/sprofd").mkdir(parents=True)
    told = rpm("--reinstall", package)
    assert "try-restart sprofd.service" in told and "disable" not in told
    assert (root / "etc/sprofd.conf").read_text() == QUICK
    assert "disable --now sprofd.socket sprofd.service" in rpm("--erase", "sprofd")
    assert {path.name for path in root.rglob("sprofd*")} == {"sprofd.conf.rpmsave", "sprofd"}
    assert (root / "var/lib/sprofd").exists()
