"""The threads of a block are no multiple of 32.

A GPU runs threads in warps of 32. The last warp of each such block has lanes with no thread, which take their turn
and do nothing. A compute-bound kernel is slower by what those lanes predict: 1.33 times for a block of 72, and 1.01
times for one of 1,000, measured on an H200.

## Wrong

```python
from numba import cuda


@cuda.jit
def clear(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] = 0


def run(x):
    clear[(x.size + 99) // 100, 100](x)
```

## Right

```python
from numba import cuda


@cuda.jit
def clear(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] = 0


def run(x):
    clear[(x.size + 127) // 128, 128](x)
```

## Limits

Only the product of the axes counts, so (16, 6) is fine. So is the serial launch `[1, 1]`. A block size that the code
leaves open is not judged.
"""

from collections.abc import Iterator
from math import prod

from warplint.rule_api import Report, Rule, Site, Subject, Witness, limits, sources_of, terms


def check(subject: Subject) -> Iterator[Report]:
    launch, setup = subject.launch, subject.setup
    block, idle = setup.threads, limits.idle_lanes(setup.threads)
    threads, blocks = prod(block), terms.product(setup.grid)
    if not launch.span or launch.generalised or not setup.block_is_fixed or not idle or (threads == 1 and blocks == 1):
        return
    sides = [int(side) for side in block[: max((axis + 1 for axis in range(3) if block[axis] > 1), default=1)]]
    shape = f" ({' x '.join(map(str, sides))})" if len(sides) > 1 else ""
    swapped = isinstance(blocks, int) and blocks % limits.WARP == 0 and threads < blocks <= limits.MAX_THREADS
    lanes = limits.warps_in(block) * limits.WARP
    grid = tuple(int(size) for size in setup.grid if isinstance(size, int))
    yield Report(
        Site(launch.span),
        f"a block of {threads} thread{'s' * (threads > 1)}{shape} leaves {idle} lane{'s' * (idle > 1)} idle",
        label=f"{idle} of {lanes} lanes ({idle / lanes:.0%}) never work",
        help=f"the grid and the block look swapped: the brackets take the grid first, so write `[{threads}, {blocks}]`"
        if swapped
        else _help(sides, lanes),
        witness=Witness(
            grid, tuple(map(int, block)), summary=f"warp {lanes // limits.WARP - 1} has {limits.WARP - idle} threads"
        )
        if len(grid) == 3
        else None,
        related=[(launch.configured_at, "configured here")] if launch.configured_at else [],
        origins=sources_of(launch.configuration[1]),
    )


def _help(sides: list[int], lanes: int) -> str:
    example = {1: str(lanes), 2: "(32, 8) or (16, 16)", 3: "(8, 8, 4)"}[len(sides)]
    return f"use a multiple of 32 threads, such as {example}"


RULE = Rule("block-size", "warning", "performance", check, scope="launch")
