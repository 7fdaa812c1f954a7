"""Debian's source and binary packages, unpacked in the work folder.

They come from the machine's own mirror through a private apt state, so nothing is installed, no
service starts, and root is not needed.
"""

import functools
from pathlib import Path

from bench.lib.harness import Failure, Word, cached, fresh_folder, progress, run

RELEASE = "bookworm"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def mirror() -> str:
    targets = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian",
                  f"Codename: {RELEASE}").stdout.split()
    if not targets:
        raise Failure(f"apt knows no mirror of Debian {RELEASE}; run `sudo apt-get update`")
    return targets[0]


@functools.cache
def apt_get(suite: str = RELEASE) -> list[Word]:
    """The start of an apt-get command whose package lists are private and up to date."""
    state = fresh_folder(f"apt/{suite}")
    (state / "lists" / "partial").mkdir(parents=True)
    (state / "sources.list").write_text(
        "".join(f"{kind} [signed-by={KEYRING}] {mirror()} {suite} main\n"
                for kind in ("deb", "deb-src")))
    command: list[Word] = [
        "apt-get", "-o", f"Dir::Etc::SourceList={state}/sources.list",
        "-o", "Dir::Etc::SourceParts=/dev/null", "-o", f"Dir::State::Lists={state}/lists",
        "-o", f"Dir::Cache={state}", "-o", "Dir::State::Status=/dev/null",
    ]
    run(*command, "update", "--error-on=any")
    return command


def fetch_source(package: str, folder: Path) -> None:
    progress(f"fetching the source of {package}")
    run(*apt_get(), "source", "--download-only", package, cwd=folder)
    run("dpkg-source", "--skip-patches", "-x", *folder.glob("*.dsc"), "tree", cwd=folder)


def source_tree(package: str, prepare: str = "true") -> Path:
    """A package's upstream source, after the shell command `prepare` has run in it."""

    def fetch(folder: Path) -> None:
        fetch_source(package, folder)
        run("sh", "-ec", prepare, cwd=folder / "tree")

    return cached(f"sources/{package}", [prepare], fetch) / "tree"


def pristine_tree(package: str) -> Path:
    """A package's upstream source, for reading only."""
    return cached(f"pristine/{package}", [], functools.partial(fetch_source, package)) / "tree"


def unpacked(*packages: str, suite: str = RELEASE) -> Path:
    """A folder that holds the files of these binary packages, laid out as they are under /."""

    def fetch(folder: Path) -> None:
        progress(f"fetching {', '.join(packages)}")
        run(*apt_get(suite), "download", *packages, cwd=folder)
        for archive in list(folder.glob("*.deb")):
            run("dpkg-deb", "-x", archive, folder / "root")
            archive.unlink()

    return cached(f"packages/{packages[0]}", packages, fetch) / "root"


def first_dependency(package: str, suite: str) -> str:
    """The package that a metapackage stands for now."""
    record = run("apt-cache", *apt_get(suite)[1:], "show", package).stdout
    return record.partition("\nDepends: ")[2].split()[0]
