"""Two threads touch one cell of shared memory, at least one writes, and no barrier lies between.

The threads of a block run in any order, and since Volta so do the lanes of a warp. The result then depends on timing:
it is often right in a test, and wrong on another GPU or with more load.

## Wrong

```python
from numba import cuda, float32


@cuda.jit
def reverse(rows):
    tile = cuda.shared.array(64, float32)
    t = cuda.threadIdx.x
    tile[t] = rows[cuda.blockIdx.x, t]
    rows[cuda.blockIdx.x, t] = tile[63 - t]
```

## Right

```python
from numba import cuda, float32


@cuda.jit
def reverse(rows):
    tile = cuda.shared.array(64, float32)
    t = cuda.threadIdx.x
    tile[t] = rows[cuda.blockIdx.x, t]
    cuda.syncthreads()
    rows[cuda.blockIdx.x, t] = tile[63 - t]
```

## Limits

Two atomics do not race, nor do two writes of the same value. An index or a condition that comes from the result of an
atomic is taken to keep threads apart, and so is all that follows a spin lock.

A write is also harmless if it stores back what its thread read from the cell, or if the other thread makes the very
same write itself, before it reads or after it writes.
"""

from collections.abc import Iterator

from warplint.rule_api import Report, Rule, Subject

from ._races import Race, is_update, races, report


def check(subject: Subject) -> Iterator[Report]:
    for race in races(subject, "shared"):
        yield report(subject, race, _help(race))


def _help(race: Race) -> str:
    if (
        race.first.cell.frame != race.second.cell.frame
        or race.first.buffer.span is None
        and race.first.kind == race.second.kind
    ):
        return "all dynamic shared arrays start at the same address; give each a slice of one that overlaps no other"
    if is_update(race):
        return "use `cuda.atomic`, or give each thread its own cell"
    if race.first.op is race.second.op:
        return "let one thread write the cell, or give each thread its own"
    if race.first.site.span.place().line == race.second.site.span.place().line:
        return "read into a variable, call `cuda.syncthreads()`, and then write; or use a second buffer"
    return "call `cuda.syncthreads()` between the two accesses; in a loop, also before the next round"


RULE = Rule("shared-race", "error", "correctness", check)
