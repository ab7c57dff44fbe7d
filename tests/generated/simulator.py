"""Runs a generated program's kernel in Numba's simulator, in a process that has NUMBA_ENABLE_CUDASIM set."""

import ast

import numpy as np

from .interpreter import Array, Launch


def simulated(source: str, flags: tuple[int, ...]) -> dict[str, dict[tuple[int, ...], int]]:
    """The global arrays at the end, given what they hold at the start of the tests' own run."""
    launch, names = Launch(ast.parse(source), flags), {}
    exec(source, names)
    arrays = {
        name: np.array(list(value.initial.values()), np.int64).reshape(value.shape)
        for name, value in launch.arguments.items()
        if isinstance(value, Array)
    }
    names["kernel"][launch.grid, launch.block](*(launch.arguments | arrays).values())
    return {name: {cell: int(value) for cell, value in np.ndenumerate(array)} for name, array in arrays.items()}
