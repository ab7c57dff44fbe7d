"""Reads probes.txt: short kernel bodies, each with what the two compilers and warplint make of it."""

import textwrap
from dataclasses import dataclass, field
from pathlib import Path

import warplint
from warplint.frontend.dialects import NUMBA_CUDA, NUMBA_MLIR

FILE = Path(__file__).with_name("probes.txt")
COMPILERS = (NUMBA_CUDA, NUMBA_MLIR)
RULES = ["non-constant-shape", "unsupported-in-kernel"]
COMPILES, REPORTED, MISSED = ".", "x", "-"
PROGRAM = """\
import cmath, itertools, math, os, random, time

import numba
import numpy as np
from numba import cuda

N = 8
SHAPE = (4, 8)
{above}

@cuda.jit
def kernel(a, m, ints, n, x):
    i = cuda.grid(1)
{body}

kernel[1, 8](np.ones(8, np.float32), np.ones((8, 8), np.float32), np.ones(8, np.int32), 4, 0.5)
"""


@dataclass
class Probe:
    line: int = 0
    marks: str = ""  # one for each compiler
    above: list[str] = field(default_factory=list)
    body: list[str] = field(default_factory=list)

    @property
    def program(self) -> str:
        return PROGRAM.format(above="\n".join(self.above), body=textwrap.indent("\n".join(self.body), "    "))


def read_probes() -> list[Probe]:
    probes = []
    for number, line in enumerate(FILE.read_text().splitlines(), 1):
        if line and not line.startswith("#"):
            if line[0] != " ":
                probes.append(Probe(number, line[:2]))
            (probes[-1].above if line[3] == "^" else probes[-1].body).append(line[5:])
    return probes


def in_dialect(program: str, dialect: str) -> str:
    return program.replace("from numba import cuda", f"from {dialect.removesuffix('.cuda')} import cuda")


def is_reported(program: str) -> bool:
    result = warplint.check(sources={"program.py": program}, settings={"select": RULES}, isolated=True, cache=False)
    assert result.kernels and not result.errors, result.errors
    return bool(result.findings)
