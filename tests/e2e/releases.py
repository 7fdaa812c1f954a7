"""Builds of one program, and simulated counts of them, for the fleet's tests."""

import functools
import re
import sys
import time
from pathlib import Path

from daemons import public_folder
from support import PROFILING_FLAGS, ROOT, build, run, sprofd

sys.path.append(str(ROOT))

from bench.subjects.hosts import timer_counts

DAY = 86400
NOW = time.time()


def noon(days_ago):
    return (NOW // DAY - days_ago + 0.5) * DAY


class Release:
    """A build of service.c in a file called `name`, whose hot function is `handler`."""

    def __init__(self, handler, name="shop", *flags):
        self.handler, self.path = handler, Path(public_folder().name) / "releases" / handler / name
        self.path.parent.mkdir(parents=True)
        flags = [*PROFILING_FLAGS, "-D_GNU_SOURCE", f"-DHANDLER={handler}", "-Wl,--build-id", *flags]
        build(self.path, "service.c", flags=flags)
        self.id = re.search(r"Build ID: (\w+)", run("llvm-readelf-19", "-n", self.path).stdout)[1]
        symbols = re.findall(r"(\w+) T (\w+)", run("llvm-nm-19", self.path).stdout)
        self.addresses = {symbol: int(address, 16) for address, symbol in symbols}

    def counts(self, in_handler=0, in_main=0, **options):
        hits = {self.addresses[self.handler]: in_handler, self.addresses["main"]: in_main}
        hits = {address: count for address, count in hits.items() if count}
        return timer_counts(self.id, f"/nonexistent/{self.path.name}", hits, **options)

    def hits(self, url, *arguments, **options):
        """The weighed samples that dump gives of the handler, and of main."""
        text = sprofd("dump", "--from", url, "--binary", self.path, "--format", "unsymbolized",
                      *arguments, **options).stdout
        ranges = {int(at, 16): int(count) for at, count in re.findall(r"(\w+)-\w+:(\d+)", text)}
        page = min(self.addresses.values()) & -4096
        return tuple(ranges.get(self.addresses[name] - page, 0) for name in (self.handler, "main"))


release = functools.cache(Release)


def totals(profile):
    """Each function's total in a text profile."""
    return {name: int(total) for name, total in re.findall(r"^(?!__sprofd)(\w+):(\d+):", profile, re.M)}
