"""A warp's access to shared memory takes at least 4 times the passes that it needs.

Shared memory has 32 banks, and each gives one 4-byte word a pass. Lanes that want different words of one bank take
turns, so a column of a tile that is 32 wide takes 32 passes. On an H200, a kernel bound by shared memory took 1.2
times as long at 8 passes, and 4.8 times at 32.

## Wrong

```python
from numba import cuda, float32


@cuda.jit
def transpose(tiles):
    tile = cuda.shared.array((32, 32), float32)
    b, x, y = cuda.blockIdx.x, cuda.threadIdx.x, cuda.threadIdx.y
    tile[y, x] = tiles[b, y, x]
    cuda.syncthreads()
    tiles[b, y, x] = tile[x, y]


def run(tiles):
    transpose[len(tiles), (32, 32)](tiles)
```

## Right

```python
from numba import cuda, float32


@cuda.jit
def transpose(tiles):
    tile = cuda.shared.array((32, 33), float32)
    b, x, y = cuda.blockIdx.x, cuda.threadIdx.x, cuda.threadIdx.y
    tile[y, x] = tiles[b, y, x]
    cuda.syncthreads()
    tiles[b, y, x] = tile[x, y]


def run(tiles):
    transpose[len(tiles), (32, 32)](tiles)
```

## Limits

Lanes that read the same word do not conflict. Indices that are loaded from memory, and halo columns, are not judged.
"""

from collections.abc import Iterator

from warplint.rule_api import (
    Access,
    Report,
    Rule,
    Sample,
    Subject,
    ThreadId,
    limits,
    memory,
    replayed_requests,
)

from ._strides import costly_accesses


def check(subject: Subject) -> Iterator[Report]:
    return costly_accesses(subject, "shared", _looks_conflicting, _replayed)


def _conflict(subject: Subject, access: Access, addresses: dict[ThreadId, int]) -> memory.SharedCost | None:
    by_lane = {subject.rank(thread) % limits.WARP: address for thread, address in addresses.items()}
    cost = memory.shared_cost(by_lane, access.cell.dtype.itemsize)
    return cost if cost.passes >= subject.thresholds.bank_ratio * cost.needed else None


def _looks_conflicting(subject: Subject, access: Access, sample: Sample) -> bool:
    return _conflict(subject, access, sample.of(access.address)) is not None


def _replayed(subject: Subject, access: Access, sample: Sample) -> Report | None:
    for lanes in replayed_requests(subject, access, sample):
        if cost := _conflict(subject, access, {seen.thread: seen.address for seen in lanes}):
            name, shape = subject.name_of(access.buffer), access.cell.frame.shape
            return Report(
                access.site,
                f"a warp's access to `{name}` takes {cost.passes} passes where {cost.needed} would do",
                label=f"{cost.passes // cost.needed} lanes want different words of one bank",
                help=f"pad the rows of `{name}` to {shape[-1] + 1} items, or put the thread's index last"
                if len(shape) > 1 and isinstance(shape[-1], int)
                else "let neighbouring threads take neighbouring cells, or make the stride odd",
                witness=subject.witness(sample.example, [seen.thread for seen in lanes]),
                related=[(access.buffer.span, "the array is made here")] if access.buffer.span else [],
            )
    return None


RULE = Rule("bank-conflict", "warning", "performance", check)
