"""The launch fails: a size is over a limit, zero or no integer, or the arguments do not fit the kernel.

A block has at most 1,024 threads and 64 along z, and a grid at most 65,535 blocks along y and z. Sizes are integers
or tuples of up to three. A block has at most 48 KiB of shared memory. A machine with no GPU never comes to these
errors, and Numba's simulator does not check them.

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
"""

from collections.abc import Iterator
from math import prod
from typing import Any

from warplint.rule_api import Kind, Report, Rule, Site, Subject, Term, dimensions, limits, sources_of, terms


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
    yield from _shared_memory(subject)


def _faults(subject: Subject) -> Iterator[tuple[str, str, Any]]:
    launch = subject.launch
    configuration, name = launch.configuration, launch.kernel.definition.name
    if not configuration:
        yield f"`{name}` is called with no grid and block", f"write `{name}[grid, block](...)`", None
        return
    if len(configuration) > 4 or (len(configuration) == 1 and isinstance(configuration[0], int | float)):
        yield (
            "a launch takes two to four items in its brackets",
            "write `[grid, block]`, then a stream and shared bytes if needed",
            None,
        )
    if len(configuration) > 1 and not (launch.forall and configuration[0] == 0):
        yield from _size_faults("grid", configuration[0], limits.MAX_GRID)
        yield from _size_faults("block", configuration[1], limits.MAX_BLOCK)
    if launch.keywords:
        yield "a launch takes no keyword arguments", f"pass `{launch.keywords[0]}` by position", None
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


def _size_faults(what: str, value: Any, maxima: tuple[int, ...]) -> Iterator[tuple[str, str, Any]]:
    sizes = dimensions(value)
    if isinstance(value, list):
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
        if isinstance(size, float | Term) and terms.kind_of(size) is Kind.FLOAT:
            yield f"the {what} is a float", "use `//` or `math.ceil`; `/` and `np.ceil` give floats", value
        elif isinstance(size, int) and size < 1:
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


RULE = Rule("invalid-launch", "error", "correctness", check)
