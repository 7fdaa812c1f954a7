"""Checks the direction of every include in the product. Prints each that breaks a rule.

usage: layers.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include its own files, and those of the folders before it.
LAYERS = """base elf machine arch bpf counts collect store fleet symbolmap profile loader promote
            toolchain pipeline optimize report daemon confine cli manual""".split()

# These are no part of the product, and may include anything.
EXEMPT = "bench build examples lint packaging tests".split()

# Headers that only one folder may include, by how their names start.
PRIVATE = {
    "arch/x86/": ("arch/x86", "arch"),
    "arch/arm64/": ("arch/arm64", "arch"),
    "Zydis/": ("arch/x86",),
    "Zycore/": ("arch/x86",),
}

# The interpreter knows no kernel.
FORBIDDEN = {"machine": ("linux/", "asm/", "bpf/", "sys/")}

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def fault_of(source: Path, header: str, is_own: bool) -> str | None:
    """`source` is relative to the root. `is_own` says that the header is in quotes."""
    layer, wanted = source.parts[0], header.split("/")[0]
    for start, folders in PRIVATE.items():
        if header.startswith(start) and source.parent.as_posix() not in folders:
            return f"only the files of {'/ and '.join(folders)}/ may include it"
    if header.startswith(FORBIDDEN.get(layer, ())):
        return f"{layer}/ must not know the kernel"
    if not is_own:
        return None
    if wanted not in LAYERS or ".." in header:
        return "name it from the root, within a folder of lint/layers.py"
    if LAYERS.index(wanted) > LAYERS.index(layer):
        return f"{wanted}/ comes after {layer}/ in lint/layers.py"
    return None


def faults(root: Path) -> Iterator[str]:
    for folder in sorted(root.iterdir()):
        if folder.name in EXEMPT or folder.name.startswith("."):
            continue
        for path in sorted(folder.glob("**/*.[ch]")):
            source = path.relative_to(root)
            if folder.name not in LAYERS:
                yield f"{source}: give {folder.name}/ its place in lint/layers.py"
                break
            for number, line in enumerate(path.read_text().splitlines(), 1):
                match = INCLUDE.match(line)
                if match and (fault := fault_of(source, match[2], match[1] == '"')):
                    yield f"{source}:{number}: includes {match[2]}: {fault}"


def main() -> None:
    found = list(faults(Path(sys.argv[1] if len(sys.argv) > 1 else ".")))
    sys.exit("\n".join(found) or 0)


if __name__ == "__main__":
    main()
