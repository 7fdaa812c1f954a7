"""A program with a library and a plug-in of its own, in a folder that all users can read."""

import functools
import re
from pathlib import Path

from daemons import public_folder
from support import PROFILING_FLAGS, build


class Program:
    def __init__(self, folder, flags=PROFILING_FLAGS, library_flags=PROFILING_FLAGS):
        self.folder = Path(public_folder().name) / folder
        self.folder.mkdir()
        shared = [*library_flags, "-fPIC", "-shared", "-Wl,--build-id"]
        self.library = build(self.folder / "libown.so", "whole/library.c", flags=shared)
        self.plugin = build(self.folder / "plugin.so", "whole/library.c",
                            flags=[*shared, "-DWORK=plugin_work"])
        linking = [self.library, "-pthread", "-Wl,--build-id", f"-DFOLDER_{folder}"]
        self.path = build(self.folder / folder, "whole/host.c", flags=[*flags, *linking])


@functools.cache
def program(name="host"):
    return Program(name)


def functions(profile):
    """The total of each function in a text profile."""
    return {name: int(total) for name, total in re.findall(r"^(?!__sprofd)(\w+):(\d+):\d+$", profile, re.M)}


def shares(messages):
    """The percentage of each file in the line on where the time went."""
    line = re.search(r"^sprofd: time: (.*)", messages, re.M)[1]
    return {name: int(share) for share, name in re.findall(r"(\d+)% in ([^,;]+)", line)}
