"""Counts of a guest's kernel, which has no vmlinux. Its /proc/kallsyms names their addresses."""

import base64
import bisect
import io
from collections import Counter

from support import run

COPY_ZEROES = "dd if=/dev/zero of=/dev/null bs=1"


class KernelCounts:
    """`ranges` and `branches` are counters of pairs of functions. Only vfs_read and read_zero are told apart."""

    def __init__(self, guest, path):
        lines = guest.run("grep -A 1 --no-group-separator -E ' (_stext|vfs_read|read_zero)$' /proc/kallsyms")
        starts, _, self.names = zip(*map(str.split, lines.splitlines()))
        stext = 0x11000 if "aarch64" in guest.run("uname -m") else 0x1000
        self.starts = [int(start, 16) - int(starts[0], 16) + stext for start in starts]
        file = base64.b64decode(guest.run(f"base64 {path}"))
        self.content = io.BytesIO(run("zstd", "-d", input=file[16:-8], text=False).stdout)
        _, self.path = (self.content.read(self.number()) for _ in range(2))
        self.ranges, self.branches, self.highest = Counter(), Counter(), 0
        for _ in range(self.number()):
            self.numbers(4)
            self.read_pairs(self.ranges)
            self.read_pairs(self.branches)
            self.numbers(5 * self.number())

    def number(self):
        (byte,) = self.content.read(1)
        return byte if byte < 128 else byte - 128 + (self.number() << 7)

    def numbers(self, count):
        return [self.number() for _ in range(count)]

    def read_pairs(self, pairs):
        first = 0
        for _ in range(self.number()):
            step, zigzag, count = self.numbers(3)
            first += step
            ends = first, (first + (zigzag >> 1 ^ -(zigzag & 1))) % 2**64
            self.highest = max(self.highest, *ends)
            pairs[tuple(self.names[bisect.bisect(self.starts, end) - 1] for end in ends)] += count
