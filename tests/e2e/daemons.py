"""A real daemon for tests, which samples only a cgroup that is made for it."""

import array
import contextlib
import functools
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from support import PROFILING_FLAGS, SPROFD, build, run

ALICE, BOB = 61001, 61002
QUICK = "[budget]\ncpu = 10%\n"


def cgroup_root():
    mounts = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
    return next((Path(mount[1]) for mount in mounts if mount[2] == "cgroup2"), None)


needs_cgroups = pytest.mark.skipif(
    os.geteuid() != 0 or not cgroup_root() or not os.access(cgroup_root(), os.W_OK),
    reason="the daemon's tests need root and a cgroup v2 hierarchy that can be written",
)


def wait_until(condition, seconds=30):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


@functools.cache
def public_folder():
    """A folder that all users can read, with a copy of sprofd. It goes when the tests end."""
    folder = tempfile.TemporaryDirectory(prefix="sprofd-test-")
    os.chmod(folder.name, 0o755)
    shutil.copy(SPROFD, folder.name)
    return folder


@functools.cache
def program(name, *flags):
    """A build of service.c whose file and hot function are both called `name`."""
    path = Path(public_folder().name) / name
    defines = ["-D_GNU_SOURCE", f"-DHANDLER={name}"]
    return build(path, "service.c", flags=[*PROFILING_FLAGS, *defines, *flags])


def as_user(uid, groups=()):
    return {"user": uid, "group": uid, "extra_groups": list(groups)} if uid else {}


@contextlib.contextmanager
def acting_as(uid):
    os.setegid(uid)
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)


def descendants(pid):
    """Yields the name and pid of each."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            yield Path(f"/proc/{child}/comm").read_text().strip(), int(child)
            yield from descendants(child)


class Daemon:
    """As a context manager, it ends all that it started and checks that the daemon ends well."""

    def __init__(self, settings=QUICK):
        self.folder = Path(tempfile.mkdtemp(dir=public_folder().name))
        self.folder.chmod(0o755)
        self.state, self.socket = self.folder / "state", self.folder / "socket"
        self.config, self.log = self.folder / "sprofd.conf", self.folder / "log"
        self.config.write_text(settings)
        self.cgroup = cgroup_root() / f"sprofd_test_{self.folder.name}.slice"
        self.cgroup.mkdir()
        self.command = [SPROFD, "run", "--config", self.config, "--state-dir", self.state]
        self.command += ["--socket", self.socket, "--cgroup", self.cgroup]
        self.process = None
        self.children = []

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        try:
            self.end_children()
            if self.process:
                self.stop()
        finally:
            if self.process:
                self.kill()
            print(self.log.read_text() if self.log.exists() else "")
            wait_until(lambda: "populated 0" in (self.cgroup / "cgroup.events").read_text())
            for folder, _, _ in os.walk(self.cgroup, topdown=False):
                os.rmdir(folder)

    def start(self, *wrapper):
        with self.log.open("a") as log:
            self.process = subprocess.Popen([*wrapper, *self.command], stderr=log)
        wait_until(self._is_sampling, 60)
        return self

    def _is_sampling(self):
        assert self.process.poll() is None, self.log.read_text()
        answer = self.sprofd("status", "--json", status=None)
        return answer.returncode == 0 and json.loads(answer.stdout)["sampling"]

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0, self.log.read_text()
        self.process = None
        assert "Sanitizer" not in self.log.read_text() and "runtime error" not in self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def reload(self, settings):
        self.config.write_text(settings)
        before = self.log.read_text().count("settings")
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.log.read_text().count("settings") > before)

    def pid_of(self, name):
        return wait_until(lambda: dict(descendants(self.process.pid)).get(f"sprofd-{name}"))

    def spawn(self, *command, uid=0, unit="job.scope", **options):
        """Starts a command in a cgroup that the daemon samples."""
        (self.cgroup / unit).mkdir(exist_ok=True)
        with open(self.cgroup / unit / "cgroup.procs", "wb", buffering=0) as procs:
            child = subprocess.Popen(
                [str(word) if isinstance(word, int) else word for word in command],
                preexec_fn=lambda: procs.write(b"0"), **as_user(uid), **options,
            )
        self.children.append(child)
        return child

    def end_children(self):
        while self.children:
            child = self.children.pop()
            child.kill()
            child.wait()

    def client(self, *arguments, uid=0, groups=()):
        """The command and options with which a user runs sprofd against this daemon."""
        command = [f"{public_folder().name}/sprofd", *map(str, arguments)]
        environment = {**os.environ, "SPROFD_SOCKET": str(self.socket)}
        return command, {"env": environment, "cwd": self.folder, **as_user(uid, groups)}

    def sprofd(self, *arguments, uid=0, groups=(), **options):
        command, user = self.client(*arguments, uid=uid, groups=groups)
        return run(*command, **user, **options)

    def status(self, **options):
        return json.loads(self.sprofd("status", "--json", **options).stdout)

    def builds(self, *arguments, **options):
        """What `list` shows, by file name."""
        rows = json.loads(self.sprofd("list", "--json", *arguments, **options).stdout)
        return {Path(row["path"]).name: row for row in reversed(rows)}

    def samples(self, name):
        return self.builds().get(name, {}).get("samples", 0)

    def await_samples(self, name):
        """Waits until the file has a few thousand samples more than now."""
        wanted = self.samples(name) + 3000
        wait_until(lambda: self.samples(name) >= wanted)

    def connect(self, uid=0):
        connection = socket.socket(socket.AF_UNIX)
        with acting_as(uid):
            connection.connect(str(self.socket))
        connection.settimeout(30)
        return connection

    def call(self, method, uid=0, fd=None, more=True, **parameters):
        """All replies to one Varlink call."""
        with self.connect(uid) as connection:
            send_call(connection, method, fd=fd, more=more, **parameters)
            return list(replies(connection))


def send_bytes(connection, data, fds):
    rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", fds))]
    connection.sendmsg([data], rights if fds else [])


def send_call(connection, method, fd=None, more=True, **parameters):
    name = method if "." in method else f"io.sprofd.{method}"
    text = json.dumps({"method": name, "parameters": parameters, "more": more})
    send_bytes(connection, text.encode() + b"\0", [] if fd is None else [fd])


def replies(connection):
    """Yields replies up to the last of a call, or until the daemon closes the connection."""
    pending = b""
    with contextlib.suppress(ConnectionResetError):
        while data := connection.recv(1 << 16):
            *whole, pending = (pending + data).split(b"\0")
            for reply in map(json.loads, whole):
                yield reply
                if not reply.get("continues"):
                    return


@contextlib.contextmanager
def hanging_file(daemon, file, operation):
    """Gives a path to a copy of `file` on which the daemon's `operation` hangs, and a function
    that waits until it does. The mount is in a namespace of its own."""
    server = build(daemon.folder / "hanging_fs", "hanging_fs.c", flags=["-lfuse3"])
    mount = tempfile.mkdtemp(dir=daemon.folder)
    command = ["unshare", "--mount", server, file, operation, mount]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            path = Path(f"/proc/{process.pid}/root{mount}/program")
            wait_until(path.exists)
            os.set_blocking(process.stdout.fileno(), False)
            yield path, lambda: wait_until(process.stdout.readline)
        finally:
            process.kill()


needs_fuse = pytest.mark.skipif(
    not os.access("/dev/fuse", os.W_OK) or not Path("/usr/include/fuse3").is_dir(),
    reason="needs /dev/fuse and libfuse3-dev",
)


@pytest.fixture(scope="module")
def shared_daemon():
    with Daemon(QUICK + "[access]\ngroup = daemon\n") as running:
        yield running.start()


@pytest.fixture
def daemon(shared_daemon):
    """A daemon that a module's tests share. Each test's processes end with it."""
    yield shared_daemon
    shared_daemon.end_children()
