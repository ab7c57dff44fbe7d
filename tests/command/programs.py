"""Small programs with one known fault each."""

import json
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]

KERNEL = """\
from numba import cuda


@cuda.jit
def fill(values):
    i = cuda.grid(1)
    if i < values.size:
        values[i] = 1
"""
LAUNCH = """

def run():
    values = cuda.device_array(1000)
    fill[10, 128](values)
"""
LAUNCHER = "from numba import cuda\nfrom kernels import fill\n" + LAUNCH  # for a KERNEL in kernels.py
CLEAN = KERNEL + LAUNCH
OVERRUN = CLEAN.replace("i < values.size", "i <= values.size")  # an error, out-of-bounds, on line 8
ODD_BLOCK = CLEAN.replace("128", "100")  # a warning, block-size, on line 13
BOTH = OVERRUN.replace("128", "101")
STORE = "values[i] = 1"


def notebook(*cells: str) -> str:
    """A title in Markdown, then the code cells."""
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": "markdown", "source": "# Title"}, *code]})
