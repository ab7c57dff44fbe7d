"""The calls that each of Numba's compilers refuses in a kernel, and what to write in their place.

Each entry has failed in numba-cuda 0.30.4, and unless it is marked `old_only`, in numba-cuda-mlir 0.7.0.
"""

from collections.abc import Sequence
from typing import NamedTuple

from warplint.analysis.static_types import Type
from warplint.frontend.dialects import NUMBA_CUDA, split_dialect


class Refusal(NamedTuple):
    reason: str  # completes a sentence that begins with the callee
    help: str
    needs_heap: bool = False  # it may compile where the program turns on Numba's allocator
    old_only: bool = False
    on_numbers: bool = False  # numba-cuda-mlir may take it on arrays


LOCAL_ARRAY = "use `cuda.local.array(shape, dtype)` with a constant shape, or pass in an array made on the host"
LOOP = "write a loop over the elements"
_UNSUPPORTED = "is not supported in a kernel"
_ALLOCATES = "makes a new array, which a kernel cannot do"
_MAKES = Refusal(_ALLOCATES, LOCAL_ARRAY, needs_heap=True)
_DERIVES = Refusal(_ALLOCATES, f"{LOOP}, into an array that exists", needs_heap=True)
_REDUCES = Refusal(_UNSUPPORTED, LOOP, needs_heap=True)
_RANDOM = Refusal(_UNSUPPORTED, "use `numba.cuda.random.xoroshiro128p_uniform_float32(states, i)` or its kin")
_ON_HOST = Refusal("works only on the host", "call it before or after the launch")


def _each(prefix: str, names: str, refusal: Refusal, old_only: str = "") -> dict[str, Refusal]:
    return {prefix + name: refusal for name in names.split()} | {
        prefix + name: refusal._replace(old_only=True) for name in old_only.split()
    }


def _instead(spellings: dict[str, str], old_only: bool = False) -> dict[str, Refusal]:
    return {
        name: Refusal(_UNSUPPORTED, f"write `{text}`", old_only=old_only, on_numbers=name.startswith("numpy."))
        for name, text in spellings.items()
    }


FUNCTIONS = {
    **_each("numpy.", "array copy", _MAKES,
            old_only="zeros ones full empty zeros_like ones_like full_like empty_like arange linspace eye identity"),
    **_each("numpy.", "sort argsort cumsum cross outer roll diff unique nonzero append repeat tile matmul", _DERIVES,
            old_only="concatenate stack vstack hstack"),
    **_each("numpy.", "amax amin median interp linalg.norm linalg.det linalg.inv", _REDUCES,
            old_only="max min nanmax nanmin dot"),
    "numpy.clip": _REDUCES._replace(help="write `min(max(x, low), high)`"),
    "numpy.where": _REDUCES._replace(help="write `a if condition else b`"),
    **_instead({
        f"numpy.{name}": f"math.{name}(x)" for name in "sqrt fabs trunc log1p exp2 expm1 isinf isfinite".split()
    }),
    **_instead({f"numpy.{name}": f"math.{name}(x)" for name in ("exp", "floor", "ceil")}, old_only=True),
    **_instead({"numpy.abs": "abs(x)", "numpy.absolute": "abs(x)", "numpy.add": "a + b", "numpy.subtract": "a - b",
                "numpy.multiply": "a * b"}, old_only=True),
    **_instead({
        "numpy.rint": "round(x)", "numpy.sign": "(x > 0) - (x < 0)", "numpy.square": "x * x",
        "numpy.cbrt": "cuda.cbrt(x)", "numpy.negative": "-x", "numpy.reciprocal": "1 / x", "numpy.power": "a ** b",
        "numpy.mod": "a % b", "numpy.fmod": "math.fmod(a, b)", "numpy.copysign": "math.copysign(a, b)",
        "numpy.floor_divide": "a // b", "numpy.isclose": "abs(a - b) <= tolerance",
        "math.isclose": "abs(a - b) <= tolerance", "math.cbrt": "cuda.cbrt(x)", "math.isqrt": "int(math.sqrt(n))",
        "reversed": "range(n - 1, -1, -1)",
    }),
    **_each("math.", "factorial gcd lcm comb perm prod fsum dist", Refusal(_UNSUPPORTED, "compute it in a loop")),
    **_each("", "any all sorted itertools.product", Refusal(_UNSUPPORTED, LOOP)),
    **_each("", "list set dict", Refusal(_UNSUPPORTED, f"use a tuple, or {LOCAL_ARRAY.removeprefix('use ')}")),
    **_each("numpy.random.", "rand random randint normal uniform seed", _RANDOM),
    **_each("random.", "random randint uniform gauss seed", _RANDOM),
    **_each("time.", "time perf_counter sleep", _ON_HOST),
    **_each("cuda.", "to_device synchronize", _ON_HOST),
    "cuda.device_array": _ON_HOST._replace(help=LOCAL_ARRAY),
}  # fmt: skip
ARRAY_METHODS = {
    **_each("", "copy astype flatten cumsum argsort", _DERIVES),
    **_each("", "sort", _REDUCES, old_only="max min dot"),
    **_each("", "tolist copy_to_host", _ON_HOST),
    "ravel": _REDUCES._replace(help="write `a.reshape(a.size)`", old_only=True),
}


def refused_function(name: str, arguments: Sequence[Type], dialect: str) -> Refusal | None:
    module, within = split_dialect(name)
    refusal = FUNCTIONS.get(f"cuda.{within}" if module else name)
    if refusal and refusal.on_numbers and not all(each.is_number for each in arguments):
        refusal = refusal._replace(old_only=True)
    return _in_dialect(refusal, dialect)


def refused_method(name: str, dialect: str) -> Refusal | None:
    return _in_dialect(ARRAY_METHODS.get(name), dialect)


def _in_dialect(refusal: Refusal | None, dialect: str) -> Refusal | None:
    return refusal if refusal and (dialect == NUMBA_CUDA or not refusal.old_only) else None
