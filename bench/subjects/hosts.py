"""Simulated hosts: writes the objects that they would upload; docs/reference/bucket.md has the format."""

import ctypes
import random
import struct
import time
from dataclasses import dataclass
from pathlib import Path

xxhash, zstd = ctypes.CDLL("libxxhash.so.0"), ctypes.CDLL("libzstd.so.1")
xxhash.XXH3_64bits.restype = ctypes.c_uint64
zstd.ZSTD_compress.restype = ctypes.c_size_t


def checksum(data: bytes) -> bytes:
    return struct.pack("<Q", xxhash.XXH3_64bits(data, ctypes.c_size_t(len(data))))


def sealed(magic: bytes, content: bytes, version: int = 1) -> bytes:
    """The envelope of a counts file, and of an object's table."""
    room = ctypes.create_string_buffer(2 * len(content) + 99)
    size = zstd.ZSTD_compress(room, ctypes.c_size_t(len(room)), content, ctypes.c_size_t(len(content)), 3)
    start = magic + struct.pack("<II", version, size) + room.raw[:size]
    return start + checksum(start)


def uleb(*numbers: int) -> bytes:
    encoded = bytearray()
    for number in numbers:
        while number >= 0x80:
            encoded.append(number & 0x7F | 0x80)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


def texts(*words: str) -> bytes:
    return b"".join(word.encode() + b"\0" for word in words)


@dataclass(frozen=True)
class Counts:
    """A counts file, and what it holds."""

    file: bytes
    build_id: str
    path: str
    traces: int
    samples: int
    cpu_ns: int


def timer_counts(build_id: str, path: str, hits: dict[int, int], period_ns: int = 10**6,
                 source: int = 2) -> Counts:
    """Plain timer samples, or with source 1 traces of one instruction: so many at each address."""
    traces, addresses = sum(hits.values()), sorted(hits)
    ranges = b"".join(uleb(at - before, 0, hits[at]) for before, at in zip([0, *addresses], addresses))
    content = (uleb(len(build_id) // 2) + bytes.fromhex(build_id) + uleb(len(path)) + path.encode()
               + uleb(1, source, period_ns, traces, traces * period_ns, len(hits)) + ranges + uleb(0))
    return Counts(sealed(b"\x89sprofd\n", content), build_id, path, traces, traces, traces * period_ns)


def write_upload(folder: Path, counts: Counts, host: str, when: float, service: str = "shop",
                 labels: str = "", executable: bool = True, version: int = 1) -> Path:
    """Writes one upload and its index key into a folder. Returns the upload."""
    day, clock = time.strftime("%Y%m%d %H%M%S", time.gmtime(when)).split()
    key = f"v1/builds/{counts.build_id}/{day}/{clock}-{random.getrandbits(64):016x}"
    index = f"{counts.build_id}-{'exe' if executable else 'lib'}-{Path(counts.path).name}"
    table = (texts(key) + uleb(0) + texts(service, labels, counts.path) + uleb(executable)
             + struct.pack("<QQ", int((when - 60) * 1e9), int(when * 1e9))
             + uleb(counts.traces, counts.samples, len(counts.file)) + checksum(counts.file)
             + uleb(1) + texts(host) + uleb(counts.cpu_ns))
    upload = sealed(b"\x89sprofb\n", table, version) + counts.file
    for name, content in (f"v1/services/{service}/{day}/{index}", b""), (key, upload):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder / key
