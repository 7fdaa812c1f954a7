"""What the end-to-end tests share: running sprofd, building programs, and reasons to skip."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
SPROFD = os.environ.get("SPROFD", str(ROOT / "build" / "sprofd"))
PUBLIC_DATA = Path(os.environ.get("SPROFD_PUBLIC_DATA", "/nonexistent"))
PROFILING_FLAGS = ["-O2", "-g", "-fdebug-info-for-profiling"]

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="sampling needs root")
needs_public_data = pytest.mark.skipif(
    not PUBLIC_DATA.is_dir(), reason="PUBLIC_DATA names no folder of public test data"
)


def needs_program(name):
    return pytest.mark.skipif(not shutil.which(name), reason=f"{name} is not installed")


def run(*command, status=0, **options):
    """Runs a command to its end and checks its exit status, unless that is None."""
    options = {"capture_output": True, "text": True, "timeout": 300, **options}
    result = subprocess.run([str(word) for word in command], **options)
    assert status is None or result.returncode == status, f"{command}: {result.stderr}"
    return result


def sprofd(*arguments, **options):
    return run(SPROFD, *arguments, **options)


def build(output, *sources, flags=PROFILING_FLAGS, compiler=None):
    """Compiles sources, named within tests/programs or by absolute path. Returns `output`."""
    is_cxx = any(str(source).endswith(".cc") for source in sources)
    compiler = compiler or ("clang++-19" if is_cxx else "clang-19")
    run(compiler, *(PROGRAMS / source for source in sources), *flags, "-o", output)
    return output
