"""Some threads of a block return while others go on to a barrier.

Today's GPUs do not wait for a thread that has ended, so this does not hang. But Numba requires every thread of a
block to call `cuda.syncthreads()`, and a thread that has left fills no share of a tile. A failed `assert` and a
`raise` end a thread in the same silent way.

## Wrong

```python
from numba import cuda, float32


@cuda.jit
def rebase(x, out):
    tile = cuda.shared.array(128, float32)
    i = cuda.grid(1)
    if i >= x.size:
        return
    tile[cuda.threadIdx.x] = x[i]
    cuda.syncthreads()
    out[i] = x[i] - tile[0]
```

## Right

```python
from numba import cuda, float32


@cuda.jit
def rebase(x, out):
    tile = cuda.shared.array(128, float32)
    i = cuda.grid(1)
    tile[cuda.threadIdx.x] = x[i] if i < x.size else 0
    cuda.syncthreads()
    if i >= x.size:
        return
    out[i] = x[i] - tile[0]
```

## Limits

A `return` that whole blocks take together is not reported. If the threads that leave have nothing to contribute,
ignoring the warning is reasonable.
"""

from collections.abc import Iterator

from warplint.rule_api import Report, Rule, Subject

from ._barriers import splits


def check(subject: Subject) -> Iterator[Report]:
    for split in subject.shared(splits):
        if split.exit and split.exit.site:
            gone = list(split.absent)
            yield Report(
                split.op.site,
                "some threads of a block have left before this barrier",
                label="reached without the threads that returned",
                help="keep every thread until the last barrier, and guard the work instead",
                witness=subject.witness(split.example, gone, split.arrived, f"{subject.describe(gone)} already gone"),
                notes=["today's GPUs do not wait for them, but what they would have written is missing"],
                related=[(split.exit.site.span, "they leave here")],
                cause=split.exit.site.span,
            )


RULE = Rule("barrier-after-exit", "warning", "correctness", check)
