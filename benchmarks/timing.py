"""Runs a command and measures it, for the benchmarks. It needs a Unix."""

import compileall
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # workers included
    megabytes: float  # the peak of the largest process


def program(name: str) -> str:
    """The command of that name in this Python's environment."""
    return str(Path(sys.executable).with_name(name))


def compile_warplint() -> None:
    """An installed peer has its bytecode, and an editable warplint may not."""
    for package in ("warplint", "warplint_rules"):
        spec = find_spec(package)
        for folder in (spec and spec.submodule_search_locations) or ():
            compileall.compile_dir(folder, quiet=1)


def measure(command: Sequence[str], folder: Path, worst_status: int = 1) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if not 0 <= process.returncode <= worst_status:
        raise subprocess.CalledProcessError(process.returncode, command)
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit)


def best(costs: Sequence[Cost]) -> Cost:
    """The least time, since noise only adds to it, and the most memory."""
    seconds, cpu_seconds, megabytes = zip(*costs, strict=True)
    return Cost(min(seconds), min(cpu_seconds), max(megabytes))
