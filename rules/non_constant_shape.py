"""The shape of a shared or local array is not one that Numba takes as a constant.

A shape must be an integer literal, a global or closure variable that holds a Python `int`, or a tuple of those. The
compiler does no arithmetic for it: `TILE + 1` inside the kernel fails just as `cuda.blockDim.x` and an argument do.
The error comes at the first launch, as "No implementation of function", and Numba's simulator accepts any shape.

## Wrong

```python
from numba import cuda, float32

TILE = 32


@cuda.jit
def transpose_tile(a):
    tile = cuda.shared.array((TILE, TILE + 1), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    tile[y, x] = a[y, x]
    cuda.syncthreads()
    a[y, x] = tile[x, y]


def run(a):
    transpose_tile[1, (TILE, TILE)](a)
```

## Right

```python
from numba import cuda, float32

TILE = 32
PADDED = TILE + 1


@cuda.jit
def transpose_tile(a):
    tile = cuda.shared.array((TILE, PADDED), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    tile[y, x] = a[y, x]
    cuda.syncthreads()
    a[y, x] = tile[x, y]


def run(a):
    transpose_tile[1, (TILE, TILE)](a)
```

## Limits

A global whose value is not known is taken to be a Python `int`, and so is one that holds a NumPy integer, which
Numba refuses. numba-cuda-mlir takes any integer as a shared array's shape, so there only a float or a list is
reported, and local arrays as above. CuPy's kernels are not judged.
"""

from collections.abc import Iterator

from warplint.rule_api import (
    NUMBA_CUDA,
    Known,
    Report,
    Rule,
    Site,
    Subject,
    Type,
    allocated_space,
    argument_of,
    compiled_nodes,
    syntax,
)

_AT_RUN_TIME = {
    "shared": "use a global constant; or give the shape 0, and pass the bytes as the launch's fourth item",
    "local": "use a global constant that is large enough, or make the kernel in a function that takes the size",
}


def check(subject: Subject) -> Iterator[Report]:
    dialect = subject.launch.kernel.jitted.dialect
    for found in compiled_nodes(subject.launch):
        call = found.node
        if not isinstance(call, syntax.Call) or not (space := allocated_space(found.type_of(call.callee).value)):
            continue
        shape = argument_of(call, 0, "shape")
        if shape is None:
            continue
        whole = found.type_of(shape)
        nodes = shape.items if isinstance(shape, syntax.Display) and whole.name == "tuple" else None
        for position, size in enumerate(whole.items if whole.name == "tuple" else [whole]):
            if fault := _fault(size, space, needs_literal=dialect == NUMBA_CUDA or space == "local"):
                span = (nodes[position] if nodes else shape).span
                yield Report(
                    Site(span, found.calls),
                    f"the shape of this {space} array is not a constant integer",
                    *fault,
                    related=[(size.origin, "the size comes from here")] if size.origin else [],
                )
                break


def _fault(size: Type, space: str, needs_literal: bool) -> tuple[str, str] | None:
    """The label and the help."""
    if size.is_float:
        return "this is a float", "make it an `int` outside the kernel; `/` gives a float, and `//` does not"
    if size.name == "list":
        return "this is a list", "make it a tuple"
    if needs_literal and size.known is Known.COMPUTED:
        return "the compiler does not work this out", "give the value a name outside the kernel, and use that name"
    if needs_literal and size.known is Known.AT_RUN_TIME:
        return "this is known only when the kernel runs", _AT_RUN_TIME[space]
    return None


RULE = Rule("non-constant-shape", "error", "correctness", check, scope="launch")
