"""Small projects, and the ways in which these tests run warplint on them."""

import os
import subprocess
import sys
from pathlib import Path

KERNELS = """\
from numba import cuda


@cuda.jit
def fill(values):
    i = cuda.grid(1)
    if i < values.size:
        values[i] = 1
"""
LAUNCHER = """\
from numba import cuda
from config import THREADS
from kernels import fill


def run():
    fill[10, THREADS](cuda.device_array(1000))
"""
PROJECT = {"pyproject.toml": "", "kernels.py": KERNELS, "config.py": "THREADS = 128\n", "main.py": LAUNCHER}
OVERRUN = KERNELS.replace("i < values", "i <= values") + "\n\nfill[10, 128](cuda.device_array(1000))\n"

# A rule that does what a kernel's name says, in whichever process runs it.
PROBE = '''\
"""A probe."""
import ctypes, os, time
from warplint.rule_api import Rule

def check(subject):
    name = subject.setup.launch.kernel.definition.name
    print("noise from a rule")
    if name == "crash":
        ctypes.string_at(0)
    if name == "stall":
        os.write(2, b"stalling %d\\n" % os.getpid())
        time.sleep(60)
    return []

RULE = Rule("probe", "warning", "performance", check)
'''


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def install(rule):
    """The environment variables under which a module is an installed rule."""
    write(
        {
            "site-packages/probe-1.dist-info/METADATA": "Name: probe\nVersion: 1\n",
            "site-packages/probe-1.dist-info/entry_points.txt": "[warplint.rules]\nprobe = probe\n",
            "site-packages/probe.py": rule,
        }
    )
    return {"PYTHONPATH": os.path.abspath("site-packages"), "PYTHONDONTWRITEBYTECODE": "1"}


def start(*arguments, env={}, python=("-m", "warplint", "check"), **options):  # noqa: B006
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, *python, *arguments], env=os.environ | env, **pipes | options)


def finish(process):
    """The exit code, standard output and standard error."""
    try:
        out, err = process.communicate(timeout=120)
    finally:
        process.kill()
    return process.returncode, out, err


def run(*arguments, **options):
    return finish(start(*arguments, **options))


def found(result):
    return [(each.place.path, each.place.line, each.rule) for each in result.findings]
