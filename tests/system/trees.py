"""The downloads in build/dist, and root file systems to run them in."""

import json
import os
import subprocess

from support import ROOT, run

DIST = ROOT / "build" / "dist"
VERSION = os.environ.get("SPROFD_VERSION")
DEVICES = ("null", "zero", "urandom")


def portable(machine):
    """The folder in which that machine's downloads were built."""
    return ROOT / "build" / "portable" / machine


def unpack_archive(folder, machine="x86_64"):
    """Gives the one folder that the archive holds."""
    folder.mkdir(parents=True)
    run("tar", "-xf", DIST / f"sprofd-{VERSION}-{machine}.tar.gz", "-C", folder)
    (top,) = folder.iterdir()
    return top


def unpack_image(folder, machine="x86_64"):
    """Has umoci do what a container engine would. Gives the root, and how to start the container."""
    (folder / "layout").mkdir()
    run("tar", "-xf", DIST / f"sprofd-{VERSION}-{machine}.oci.tar", "-C", folder / "layout")
    run("umoci", "unpack", "--image", f"{folder}/layout:sprofd:{VERSION}", folder / "bundle")
    return folder / "bundle" / "rootfs", json.loads((folder / "bundle" / "config.json").read_text())["process"]


def bare_debian(folder, suite):
    """Gives a root with that release's C library, and no other package."""
    root = folder / "root"
    for name in ("usr/lib", "usr/lib64", "usr/bin", "etc", "proc", "sys", "dev", "tmp"):
        (root / name).mkdir(parents=True)
    for name in ("lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    run("apt-get", "-c", portable("x86_64") / "apt" / "apt.conf", "download", f"libc6/{suite}", cwd=folder)
    files = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", *folder.glob("*.deb")])
    run("tar", "-x", "--keep-directory-symlink", "-C", root, input=files, text=False)
    return root


def inside(root, mounts, *command, read_only=False):
    """The command that runs `command` with `root` as its root. A mount is (source, target, is read-only)."""
    script = [f"mount --bind {root} {root}", f"mount -t proc proc {root}/proc", f"mount -t sysfs -o ro sysfs {root}/sys"]
    for name in DEVICES:
        script.append(f"test -e {root}/dev/{name} || touch {root}/dev/{name}")
    for source, target, is_read_only in [*((f"/dev/{name}", f"/dev/{name}", False) for name in DEVICES), *mounts]:
        script.append(f"test -e {root}{target} || mkdir -p {root}{target}")
        script.append(f"mount --bind {source} {root}{target}")
        script += [f"mount -o remount,bind,ro {root}{target}"] * is_read_only
    script += [f"mount -o remount,bind,ro {root}"] * read_only
    script.append(f'exec chroot {root} "$@"')
    return ["unshare", "--mount", "--uts", "--ipc", "--cgroup", "sh", "-ec", "\n".join(script), "sh", *command]
