"""The recipe for Kubernetes, with no cluster and no container engine: the DaemonSet's containers run
in namespaces of their own, from the downloaded image or from what the Containerfile's commands make."""

import json
import re
import shutil
import subprocess

import pytest
from buckets import bucket, needs_s3, secret_of  # noqa: F401
from daemons import Daemon, cgroup_root, needs_cgroups, program
from roles import ROLE, TOKEN, token_service
from support import ROOT, needs_program, run, sprofd
from trees import VERSION, inside, unpack_image

yaml = pytest.importorskip("yaml", reason="python3-yaml is not installed")
pytestmark = [needs_cgroups, needs_s3, needs_program("mmdebstrap"), needs_program("umoci")]

RECIPE = ROOT / "examples" / "kubernetes"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def build_image(root):
    """Follows the Containerfile, and gives the entry point."""
    text = (RECIPE / "Containerfile").read_text().replace("\\\n", "")
    for instruction, rest in re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE):
        if instruction == "FROM":
            assert rest == "debian:12-slim"
            mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Release: bookworm").stdout.split()[0]
            run("mmdebstrap", "--quiet", "--variant=apt", "bookworm", root, mirror, timeout=900)
        elif instruction == "COPY":
            pattern, folder = rest.split()
            (source,) = ROOT.glob(pattern)
            shutil.copy(source, f"{root}{folder}")
        elif instruction == "RUN":
            run(*inside(root, [], "sh", "-c", rest), timeout=900)
        else:
            assert instruction == "ENTRYPOINT"
            return json.loads(rest)


def unpack_download(folder):
    """With the two programs by which this test does a container engine's part."""
    root, process = unpack_image(folder)
    for file in "/usr/bin/env", "/usr/bin/setpriv", "/usr/lib/x86_64-linux-gnu/libcap-ng.so.0":
        shutil.copy(file, f"{root}{file}")
    return root, process["args"]


@pytest.fixture(params=["download", "containerfile"])
def image(request, tmp_path_factory):
    """The image's tree and its entry point. On a disk, making it takes several times as long."""
    folder = tmp_path_factory.mktemp("image")
    run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    try:
        yield unpack_download(folder) if request.param == "download" else (folder, build_image(folder))
    finally:
        run("umount", "--lazy", folder)


class Pod:
    def __init__(self, image, folder):
        self.root, self.entry_point = image
        objects = {each["kind"]: each for each in yaml.safe_load_all((RECIPE / "daemonset.yaml").read_text())}
        self.spec = objects["DaemonSet"]["spec"]["template"]["spec"]
        assert self.spec["hostPID"]
        self.volumes = {volume["name"]: folder / volume["name"] for volume in self.spec["volumes"]}
        for path in self.volumes.values():
            path.mkdir()
        self.volumes["cgroups"] = cgroup_root()
        for name, content in objects["ConfigMap"]["data"].items():
            (self.volumes["config"] / name).write_text(content)
        (self.volumes["identity"] / "token").write_text(TOKEN)

    def container(self, container, **overrides):
        """The command that starts it."""
        variables = {each["name"]: each.get("value", "node-1") for each in container.get("env", [])} | overrides
        arguments = [re.sub(r"\$\((\w+)\)", lambda match: variables[match[1]], word) for word in container["args"]]
        mounts = [(self.volumes[each["name"]], each["mountPath"], each.get("readOnly", False))
                  for each in container["volumeMounts"]]
        assert container["image"] == f"sprofd:{VERSION}"
        security = container["securityContext"]
        assert security["capabilities"]["drop"] == ["ALL"]
        kept = "".join(f",+{name.lower()}" for name in security["capabilities"].get("add", []))
        return inside(self.root, mounts, "setpriv", f"--bounding-set=-all{kept}", "env", "-i", f"PATH={PATH}",
                      *(f"{name}={value}" for name, value in variables.items()), *self.entry_point, *arguments,
                      read_only=security["readOnlyRootFilesystem"])


def test_the_pod_samples_a_container_and_uploads_as_a_role(image, bucket, tmp_path):
    pod = Pod(image, tmp_path)
    settings = pod.volumes["config"] / "sprofd.conf"
    settings.write_text(settings.read_text().replace("s3://profiles/prod", bucket.url) + "floor = 0\n[budget]\ncpu = 10%\n")
    (sample,), (upload,) = pod.spec["containers"], pod.spec["initContainers"]
    with token_service("host", secret_of("host")) as token_url, Daemon() as node:
        node.command = [*pod.container(sample), "--cgroup", f"/sys/fs/cgroup/{node.cgroup.name}"]
        node.socket = pod.volumes["run"] / "sprofd.sock"
        uploader = subprocess.Popen(
            pod.container(upload, AWS_ROLE_ARN=ROLE, AWS_ENDPOINT_URL_STS=token_url, AWS_ENDPOINT_URL=bucket.endpoint),
            stderr=subprocess.PIPE, text=True)
        try:
            node.start()
            node.spawn("unshare", "--pid", "--fork", "--kill-child", program("shop"), unit="cri-containerd-1.scope")
            node.await_samples("shop")
            node.stop()
        finally:
            uploader.terminate()
            said = uploader.communicate(timeout=120)[1]
    assert uploader.returncode == 0, said
    profile = sprofd("dump", "--from", bucket.url, "--service", "shop", "--binary", program("shop"),
                     env=bucket.environment("reader")).stdout
    assert re.search(r"^shop:\d+", profile, re.MULTILINE)
