"""Runs a program against numba-cuda or numba-cuda-mlir with no GPU: a launch compiles its kernel and does no more.

`python real_compilers.py DIALECT` reads programs, one JSON string a line, and answers each with a JSON line: null if
every kernel compiled, or else the compiler's error. It needs the compiler, and not warplint.
"""

import importlib
import json
import os
import runpy
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

CAPABILITY = (9, 0)
NUMBA_CUDA, NUMBA_MLIR = "numba.cuda", "numba_cuda_mlir.cuda"
COMPILERS = ("/numba/", "/numba_cuda_mlir/")
WARM_UP = "import {} as cuda\n@cuda.jit\ndef kernel(n):\n    cuda.syncthreads()\nkernel[1, 1](0)\n"


class HostArray(np.ndarray[Any, Any]):
    """Stands for a device array, and is typed as one."""

    def copy_to_host(self) -> Any:
        return np.array(self)


def remove_the_gpu(dialect: str, launched: list[object]) -> None:
    vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 needs this name, which NumPy 2.5 lacks
    cuda: Any = importlib.import_module(dialect)
    base = dialect if dialect == NUMBA_CUDA else "numba_cuda_mlir.numba_cuda"
    context = SimpleNamespace(device=SimpleNamespace(compute_capability=CAPABILITY, id=0))
    vars(importlib.import_module(f"{base}.cudadrv.devices"))["get_context"] = lambda *_: context
    vars(importlib.import_module(f"{base}.api"))["current_context"] = lambda *_: context
    # Loading a kernel onto the GPU is all that is left out. The machine code is still made.
    importlib.import_module(f"{base}.dispatcher")._Kernel.bind = lambda self: self._codelibrary.get_cubin()
    typeof = importlib.import_module(f"{base}.typing.typeof").typeof

    def configured(kernel: Any, *_: object) -> Callable[..., None]:
        def launch(*args: object) -> None:
            launched.append(kernel)
            if kernel._can_compile:  # one with a signature is compiled already
                plain = [np.asarray(arg) if isinstance(arg, HostArray) else arg for arg in args]
                kernel.compile(tuple(map(typeof, plain)))

        return launch

    dispatcher = type(cuda.jit(lambda: None))
    dispatcher.__getitem__ = dispatcher.forall = configured
    cuda.to_device = lambda array: np.array(array).view(HostArray)
    cuda.device_array = lambda shape, dtype=np.float64: np.zeros(shape, dtype).view(HostArray)
    cuda.device_array_like = lambda array: np.zeros_like(array).view(HostArray)
    cuda.synchronize = lambda: None


def compile_error(program: str, launched: list[object]) -> str | None:
    """An error of the program's own is raised, so that it cannot pass for the compiler's verdict."""
    launched.clear()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.py")
        path.write_text(program)
        try:
            runpy.run_path(str(path), run_name="__main__")
        except Exception as error:
            files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
            if not any(part in file for file in files for part in COMPILERS):
                raise
            return f"{type(error).__name__}: {error}"
    if not launched:
        raise RuntimeError("the program launches nothing")
    return None


def serve(dialect: str) -> None:
    warnings.simplefilter("ignore")
    answers, launched = os.fdopen(os.dup(1), "w"), list[object]()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # the programs print
    remove_the_gpu(dialect, launched)
    if error := compile_error(WARM_UP.format(dialect), launched):
        sys.exit(f"{dialect} compiles nothing here: {error}")
    for line in sys.stdin:
        print(json.dumps(compile_error(json.loads(line), launched)), file=answers, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
