"""The launch fails: a size is over a limit, zero or no integer, or the arguments do not fit the kernel.

A block has at most 1,024 threads and 64 along z, and a grid at most 65,535 blocks along y and z. Sizes are integers
or tuples of up to three. A block has at most 48 KiB of shared memory. A machine with no GPU never comes to these
errors, and Numba's simulator does not check them.

An array must also have the dtype and dimensions that the kernel's signature declares. With one signature that is not
in a list, Numba does not check this: the launch goes ahead, and the kernel misreads the array's bytes.

## Wrong

```python
import numpy as np
from numba import cuda


@cuda.jit
def clear(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] = 0


def run(x):
    clear[np.ceil(x.size / 256), 256](x)
```

## Right

```python
import math

from numba import cuda


@cuda.jit
def clear(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] = 0


def run(x):
    clear[math.ceil(x.size / 256), 256](x)
```

## Limits

Only values that the code fixes or passes are judged: a grid that would be too large for some input is not reported.
A signature is read where it is a string, or is written out in the decorator, and only for numba-cuda. An array's
layout is not compared, and integers that differ only in sign pass. Neither a signature nor a missing `[grid, block]`
is judged under a condition that warplint cannot decide. CuPy and numba-cuda-mlir take some launches that numba-cuda
refuses, and are held only to their own limits.
"""

import re
from collections.abc import Iterator
from math import prod
from typing import Any

from warplint.rule_api import (
    CUPY_JIT,
    NUMBA_CUDA,
    Kind,
    Report,
    Rule,
    Site,
    Subject,
    Term,
    Type,
    code_mentions,
    declared_signatures,
    dimensions,
    is_certain,
    limits,
    of_argument,
    sources_of,
    terms,
)

_CUPY_KEYWORDS = ("grid", "block", "args", "shared_mem", "stream")
_RETYPING = r"\.(?:shape|dtype)\s*=[^=]|\.resize_?\(|squeeze_\(|set_default_(?:dtype|tensor_type)"
_OPTS_IN = r"(?i)max_?dynamic_?shared"
_FILLED_WITH = r"\b(?:array|full|linspace)\((?:\([^()]*\)|[^()])*\b{}\("  # the host keeps no scalar's width


def check(subject: Subject) -> Iterator[Report]:
    launch = subject.launch
    if launch.generalised:
        return
    if launch.span:
        for message, help_text, value in _faults(subject):
            origins = sources_of(value)
            related = [(span, "configured here") for span in [launch.configured_at] if span] + [
                (span, "called here") for span in launch.calls[-1:]
            ]
            yield Report(
                Site(launch.span), message, "this launch raises an error", help_text, related=related, origins=origins
            )
            return
        yield from _signature_mismatch(subject, Site(launch.span))
    if launch.kernel.jitted.dialect in (NUMBA_CUDA, CUPY_JIT):  # numba-cuda-mlir asks the GPU for more by itself
        yield from _shared_memory(subject)


def _faults(subject: Subject) -> Iterator[tuple[str, str, Any]]:
    launch = subject.launch
    configuration, name = launch.configuration, launch.kernel.definition.name
    dialect = launch.kernel.jitted.dialect
    is_cupy = dialect == CUPY_JIT
    keywords = [keyword for keyword in launch.keywords if not is_cupy or keyword not in _CUPY_KEYWORDS]
    if is_cupy and configuration:
        yield from _cupy_faults(configuration, in_brackets=launch.configured_at is not launch.span)
    if not configuration:
        if len(keywords) == len(launch.keywords) and is_certain(launch) and _is_called_by_the_host(subject):
            yield f"`{name}` is called with no grid and block", f"write `{name}[grid, block](...)`", None
        return
    most = 4 if dialect in (NUMBA_CUDA, CUPY_JIT) else 5  # numba-cuda-mlir takes a cluster too
    if len(configuration) > most or (len(configuration) == 1 and isinstance(configuration[0], int | float)):
        yield (
            f"a launch takes 2 to {most} items in its brackets",
            "write `[grid, block]`, then a stream and shared bytes if needed",
            None,
        )
    if len(configuration) > 1 and not (launch.forall and configuration[0] == 0):
        for what, value, maxima in zip(
            ("grid", "block"), configuration, (limits.MAX_GRID, limits.MAX_BLOCK), strict=False
        ):
            yield from _size_faults(what, value, maxima, dialect)
    if keywords:
        yield "a launch takes no keyword arguments", f"pass `{keywords[0]}` by position", None
    parameters = launch.kernel.definition.parameters
    if (
        launch.args is not None
        and not any(each.kind or each.default for each in parameters)
        and len(launch.args) != len(parameters)
    ):
        yield (
            f"`{name}` takes {len(parameters)} arguments, but this launch passes {len(launch.args)}",
            "pass one argument for each parameter",
            None,
        )


def _is_called_by_the_host(subject: Subject) -> bool:
    """A function that is decorated or handed on may be compiled itself, and then its calls are device calls."""
    caller = subject.launch.function
    if caller is None:
        return True
    handed_on = rf"(?:[(\[,=]|return)\s*[\w.]*\b{re.escape(caller.name)}\b\s*[,)\]\n]|\bjit_module\b"
    return not (caller.decorators or caller.name == "<lambda>" or code_mentions(subject.launch, handed_on))


def _cupy_faults(configuration: tuple[Any, ...], in_brackets: bool) -> Iterator[tuple[str, str, Any]]:
    if in_brackets and len(configuration) == 3:
        yield "CuPy takes only a grid and a block in brackets", "pass `stream=` or `shared_mem=` to the call", None
    for what, value in zip(("grid", "block"), configuration, strict=False):
        if not in_brackets and isinstance(value, int):
            yield f"the {what} of this call is no tuple", f"write `({value},)`, or launch with brackets", None


def _signature_mismatch(subject: Subject, site: Site) -> Iterator[Report]:
    launch = subject.launch
    jitted, parameters = launch.kernel.jitted, launch.kernel.definition.parameters
    if jitted.dialect != NUMBA_CUDA or launch.args is None or len(launch.args) != len(parameters):
        return
    if not is_certain(launch):
        return
    passed = [of_argument(value) for value in launch.args]
    misfits = [
        [trio for trio in zip(parameters, passed, signature, strict=True) if _differ(*trio[1:])]
        for signature in declared_signatures(jitted)
    ]
    if misfits and all(misfits):
        parameter, given, declared = min(misfits, key=len)[0]
        if code_mentions(launch, f"{_RETYPING}|{_FILLED_WITH.format(declared.dtype.name)}"):
            return
        which, effect = (
            ("signature", "this launch misreads the array, or raises an error")
            if len(misfits) == 1
            else ("nearest signature", "this launch raises an error")
        )
        yield Report(
            site,
            f"`{parameter.name}` is given {_described(given)}, but the {which} declares {_described(declared)}",
            effect,
            "make the array as it is declared, or drop the signature so that Numba compiles for what is passed",
            related=[(parameter.span, "declared for this parameter")],
        )


def _differ(given: Type, declared: Type) -> bool:
    if not given.name == declared.name == "array":
        return False
    first, second = given.dtype, declared.dtype
    same_bits = first.kind is second.kind is Kind.INT and first.itemsize == second.itemsize
    in_dtype = bool(first.kind and second.kind) and first != second and not same_bits
    return in_dtype or (given.rank is not None and given.rank != declared.rank)


def _described(array: Type) -> str:
    dtype = f" of {array.dtype.name}" if array.dtype.kind else ""
    return f"an array{dtype}" if array.rank is None else f"a {array.rank}-D array{dtype}"


def _size_faults(what: str, value: Any, maxima: tuple[int, ...], dialect: str) -> Iterator[tuple[str, str, Any]]:
    is_cupy = dialect == CUPY_JIT  # it cuts off a fourth axis and a fraction, and skips an empty grid
    sizes = dimensions(value)[:3] if is_cupy else dimensions(value)
    if isinstance(value, list) and dialect in (NUMBA_CUDA, CUPY_JIT):
        yield f"the {what} is a list", "make it a tuple", value
    if not 1 <= len(sizes) <= 3:
        yield f"the {what} has {len(sizes)} axes", "use one to three", value
    if what == "block" and all(isinstance(size, int) for size in sizes) and prod(sizes) > limits.MAX_THREADS:
        shape = f" ({' x '.join(map(str, sizes))})" if len(sizes) > 1 else ""
        yield (
            f"a block of {prod(sizes):,} threads{shape} is over the limit of {limits.MAX_THREADS:,}",
            "use a smaller block and a larger grid; the brackets take the grid first",
            value,
        )
    for axis, size, most in zip("xyz", sizes, maxima, strict=False):
        if isinstance(size, float | Term) and terms.kind_of(size) is Kind.FLOAT and not is_cupy:
            yield f"the {what} is a float", "use `//` or `math.ceil`; `/` and `np.ceil` give floats", value
        elif isinstance(size, int) and size < 1 and dialect == NUMBA_CUDA:
            yield (
                f"the {what} is {size} along {axis}",
                "skip the launch when there is no work, and round the grid up",
                size,
            )
        elif isinstance(size, int) and size > most:
            yield (
                f"the {what} is {size:,} along {axis}, over the limit of {most:,}",
                "put the longest axis along x",
                size,
            )


def _shared_memory(subject: Subject) -> Iterator[Report]:
    arrays = {
        array.buffer: (op, array.size * array.dtype.itemsize)
        for op, array in subject.trace.allocations.items()
        if array.buffer.space == "shared" and array.buffer.span
    }
    sizes = {op: size for op, size in arrays.values() if isinstance(size, int)}
    dynamic = subject.setup.shared_bytes if isinstance(subject.setup.shared_bytes, int) else 0
    if dynamic and sum(sizes.values()) + dynamic > limits.MAX_SHARED_BYTES and code_mentions(subject.launch, _OPTS_IN):
        dynamic = 0
    total = sum(sizes.values()) + dynamic
    launch = subject.launch.span
    if total > limits.MAX_SHARED_BYTES and (site := Site(launch) if launch else next((op.site for op in sizes), None)):
        yield Report(
            site,
            f"a block needs {total:,} bytes of shared memory, over the limit of {limits.MAX_SHARED_BYTES:,}",
            "48 KiB is all that a block is sure to get",
            "use smaller tiles or a narrower dtype",
            related=[(op.site.span, f"{size:,} bytes here") for op, size in sizes.items()],
            cause="shared memory",
        )


RULE = Rule("invalid-launch", "error", "correctness", check, scope="launch")
