"""Runs a numba-cuda script: `python launcher.py SCRIPT`. numba-cuda 0.30 needs a name that NumPy 2.5 lacks."""

import runpy
import sys

import numpy as np

if __name__ == "__main__":
    vars(np).setdefault("row_stack", np.vstack)
    runpy.run_path(sys.argv[1], run_name="__main__")
