"""Threads of one block disagree on whether, or how often, they reach a barrier.

`cuda.syncthreads()` waits for the whole block, and every thread must come to the same call. A barrier under a
condition that differs between threads, or in a loop that they leave at different times, is undefined behaviour.
Where lanes of one warp wait at different barriers, the kernel hangs. Where the other threads simply end, today's GPUs
let the barrier open, but whatever those threads should have written first is missing.

## Wrong

```python
from numba import cuda, float32


@cuda.jit
def rebase(x, out):
    tile = cuda.shared.array(128, float32)
    i = cuda.grid(1)
    if i < x.size:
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
    if i < x.size:
        tile[cuda.threadIdx.x] = x[i]
    cuda.syncthreads()
    if i < x.size:
        out[i] = x[i] - tile[0]
```

## Limits

A condition on the block's index, on an argument, or on a cell that all threads load is the same across the block, and
is not reported. An early `return` has a rule of its own, `barrier-after-exit`.
"""

from collections.abc import Iterator

from warplint.rule_api import Block, Loop, Op, Report, Rule, Subject, limits, loops_around

from ._barriers import splits


def check(subject: Subject) -> Iterator[Report]:
    for split in subject.shared(splits):
        if split.exit:
            continue
        warps = {(thread.block, subject.rank(thread) // limits.WARP) for thread in split.arrived}
        waiting = {
            thread: where for thread, where in split.absent.items() if isinstance(where, Op) and where is not split.op
        }
        hangs = any((thread.block, subject.rank(thread) // limits.WARP) in warps for thread in waiting)
        related = [(where.site.span, "the others wait here") for where in list(waiting.values())[:1]]
        branch = split.branch
        loop = branch.loop if branch and branch.loop in loops_around(split.op.block) else None
        in_loop = bool(branch and loop and (branch is loop.header or _breaks(subject, branch, loop)))
        yield Report(
            split.op.site,
            "threads of one warp wait at different barriers, so the kernel hangs"
            if hangs
            else "only some threads of a block reach this barrier",
            label="some threads leave the loop before others" if in_loop else "not every thread gets here",
            help="give the loop the same rounds in every thread, and guard the work inside it"
            if in_loop
            else "move the barrier out of the branch, and guard only the work before and after it",
            witness=subject.witness(
                split.example,
                list(split.absent),
                split.arrived,
                f"{subject.describe(list(split.absent))} not at the barrier",
            ),
            confirmed=bool(split.absent),
            notes=[] if hangs else ["this is undefined behaviour, even where the GPU lets the barrier open"],
            related=related + ([(branch.site.span, "the threads part here")] if branch and branch.site else []),
            cause=branch.site.span if branch and branch.site else None,
        )


def _breaks(subject: Subject, branch: Block, loop: Loop) -> bool:
    """Whether the arms of a branch meet again only after the loop."""
    return loop not in loops_around(subject.graph.post_dominators.get(branch))


RULE = Rule("divergent-barrier", "error", "correctness", check)
