"""Runs a labelled program in Numba's simulator, and prints how its result was judged: `simulation.py FIXED [BEFORE]`.

The judge is the program's entry in references.py, or else its own checks, or else what BEFORE computes.
"""

import contextlib
import inspect
import io
import os
import runpy
import sys
from pathlib import Path

import numpy as np
from references import REFERENCES

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"

from numba.cuda.simulator.kernel import FakeCUDAKernel  # noqa: E402

launches = []
_call = FakeCUDAKernel.__call__


def _recorded(kernel, *arguments, **keywords):
    if kernel._device:  # the simulator itself passes no keywords on, and Numba does
        return _call(kernel, *inspect.signature(kernel.fn).bind(*arguments, **keywords).args)

    def values():
        copies = (np.array(each.copy_to_host() if hasattr(each, "copy_to_host") else each) for each in arguments)
        return dict(zip(inspect.signature(kernel.fn).parameters, (each[()] for each in copies), strict=True))

    before = values()
    _call(kernel, *arguments)
    launches.append((before, values()))


def _forall(kernel, count, tpb=0, **_):
    """The simulator's own has blocks of one thread, which hides a missing guard."""
    return kernel[-(-count // (tpb or 64)), tpb or 64]


def run(program):
    """The arguments before and after each launch, and what the program printed."""
    launches.clear()
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(str(program), run_name="__main__")
    assert launches
    return list(launches), printed.getvalue()


def judge(program, before=None):
    try:
        seen, printed = run(program)
    except (AttributeError, ImportError) as error:
        # It has no warp operations and no bare `grid`, and knows nothing of CuPy.
        if any(sign in str(error) for sign in ("FakeCUDAModule", "from 'numba.cuda'", "named 'cupy")):
            return "the simulator cannot run it"
        raise
    assert "False" not in printed
    if program.stem in REFERENCES:
        output, reference = REFERENCES[program.stem]
        for arguments, results in seen:
            expected = reference(*(arguments[name] for name in inspect.signature(reference).parameters))
            np.testing.assert_allclose(results[output], expected, rtol=1e-4, atol=1e-6)
        return "right by a NumPy reference"
    if "matches: True" in printed or "assert " in program.read_text():
        return "right by its own check"
    if before:
        np.testing.assert_equal([results for _, results in seen], [results for _, results in run(before)[0]])
        return "the same as before"
    return "runs, but nothing says what is right"


if __name__ == "__main__":
    FakeCUDAKernel.__call__, FakeCUDAKernel.forall = _recorded, _forall
    print(judge(*map(Path, sys.argv[1:])))
