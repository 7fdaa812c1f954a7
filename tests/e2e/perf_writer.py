"""Writes a trace as the perf.data that a machine with branch hardware would have recorded."""

import re
import struct

MMAP2, SAMPLE, ATTRIBUTES, FINISHED_ROUND = 10, 9, 64, 68
IP, TID, TIME, READ, CALLCHAIN, PERIOD, BRANCH_STACK = (1 << bit for bit in (0, 1, 2, 4, 5, 8, 11))
READ_ID = 4
ANY_USER_BRANCH, HARDWARE_INDEX = 9, 1 << 17
SAMPLE_ID_ALL, IN_USER_MODE = 1 << 18, 2


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def event():
    fields = IP | TID | TIME | READ | CALLCHAIN | PERIOD | BRANCH_STACK
    start = struct.pack("<IIQQQQQ", 0, 128, 0, 1000, fields, READ_ID, SAMPLE_ID_ALL)
    attributes = start.ljust(72, b"\0") + struct.pack("<Q", ANY_USER_BRANCH | HARDWARE_INDEX)
    return record(ATTRIBUTES, attributes.ljust(128, b"\0") + struct.pack("<Q", 7))


def mapping(line, time):
    fields = re.search(r"(\d+): \[(\w+)\((\w+)\) @ (\w+) .*\]: \S+ (.*)", line).groups()
    pid, start, size, offset = (int(field, 0) for field in fields[:4])
    path = fields[4].encode() + bytes(8 - len(fields[4]) % 8)
    body = struct.pack("<IIQQQ24xII", pid, pid, start, size, offset, 5, 2) + path
    return record(MMAP2, body + struct.pack("<IIQ", pid, pid, time), IN_USER_MODE)


def sample(line, time):
    pid, ip, *branches = line.split()
    body = struct.pack("<QIIQQ", int(ip, 16), int(pid), int(pid), time, 1000)
    body += struct.pack("<6Q", time * 1000, 7, 1, int(ip, 16), len(branches), 0)
    for branch in branches:
        body += struct.pack("<3Q", *(int(end, 16) for end in branch.split("/")[:2]), 0)
    return record(SAMPLE, body, IN_USER_MODE)


def piped_perf_data(script):
    """The mappings come a round after the first samples, as if from another CPU's buffer."""
    lines = list(enumerate(script.read_text().splitlines(), 1))
    mappings = [mapping(line, time) for time, line in lines if "MMAP" in line]
    samples = [sample(line, time) for time, line in lines if "MMAP" not in line]
    end_of_round = record(FINISHED_ROUND, b"")
    records = [event(), *samples[:3], end_of_round, *mappings, end_of_round, *samples[3:]]
    return b"PERFILE2" + struct.pack("<Q", 16) + b"".join(records)
