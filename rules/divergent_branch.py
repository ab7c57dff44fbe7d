"""Nearly every warp splits over real work, because of the thread's index alone.

The lanes of a warp that take different arms of a branch run one arm after the other. Under `tid % 2 == 0` every warp
runs both arms with half of its lanes idle, where the same work sorted by warp would leave none idle.

## Wrong

```python
from numba import cuda


@cuda.jit
def fold(rows):
    row, t = rows[cuda.blockIdx.x], cuda.threadIdx.x
    step = 1
    while step < cuda.blockDim.x:
        if t % (2 * step) == 0:
            row[t] += row[t + step]
        cuda.syncthreads()
        step *= 2
```

## Right

```python
from numba import cuda


@cuda.jit
def fold(rows):
    row, t = rows[cuda.blockIdx.x], cuda.threadIdx.x
    step = cuda.blockDim.x // 2
    while step > 0:
        if t < step:
            row[t] += row[t + step]
        cuda.syncthreads()
        step //= 2
```

## Limits

Tail guards, `tid == 0`, `lane == 0`, `tid < s`, branches on data and branches that only pick a value are not reported.
"""

from collections.abc import Iterator
from itertools import islice, pairwise

from warplint.rule_api import Block, Branch, Code, Report, Rule, Sample, Subject, ThreadId, loops_around, samples, terms

MIN_ALTERNATIONS = 4
LOOP_WEIGHT = 4
_CHEAP = frozenset("+ - * neg < <= > >= == != & | ^ << >> not select int".split())


def check(subject: Subject) -> Iterator[Report]:
    for branch in subject.trace.of(Branch) if not subject.launch.generalised else ():
        block = branch.block
        if (
            branch.condition.traits
            or branch.site.span in subject.reported
            or (block.loop and block is block.loop.header)
        ):
            continue
        light, heavy = sorted(_work(subject, arm) for arm in block.targets)
        repeats = any(
            term.op in ("%", "&") and term.symbols & subject.trace.thread_symbols
            for term in terms.subterms([branch.condition])
        )
        narrow = subject.setup.threads[0] < 32 and branch.condition.symbols <= subject.trace.thread_symbols
        if not (repeats or (narrow and light >= 12)) or not (
            light >= 4 and heavy + light >= 10 or heavy >= (6 if block.loop else 16)
        ):
            continue
        needed = 1 if light >= 12 else MIN_ALTERNATIONS
        warps = list(islice((each for each in samples(subject, branch) if len(each.lanes) >= 16), 3))
        if warps and all(_alternations(list(each.of(branch.condition).values())) >= needed for each in warps):
            yield from _report(subject, branch, warps[0], needed)


def _alternations(outcomes: list[int] | list[bool]) -> int:
    return sum(a != b for a, b in pairwise(outcomes))


def _work(subject: Subject, arm: Block) -> int:
    """A rough count of the instructions in an arm. What follows an early exit is not the arm's."""
    inside, total = {arm}, 0
    for block in subject.graph.blocks[arm.number :]:
        if block is arm or subject.graph.dominators.get(block) in inside:
            inside.add(block)
            weight = LOOP_WEIGHT ** max(0, len(loops_around(block)) - len(loops_around(arm)))
            for op in block.ops:
                if op.code in (Code.GET, Code.SET, Code.ATOMIC) and op.args[0].code is not Code.ATTRIBUTE:
                    total += 2 * weight
                elif op.code is Code.APPLY:
                    total += weight * (1 if op.data in _CHEAP or op.data.startswith("range") else 3)
    return total


def _report(subject: Subject, branch: Branch, sample: Sample, needed: int) -> Iterator[Report]:
    warp = subject.warp_of(next(iter(sample.lanes)))
    for run in subject.replays(sample.example, [branch.block], warp):
        moments: dict[object, dict[ThreadId, bool]] = {}
        for decision in run.decisions:
            if decision.thread in warp:
                moments.setdefault(decision.position, {})[decision.thread] = decision.taken
        for taken in moments.values():
            if _alternations(list(taken.values())) >= needed:
                inside = [thread for thread in taken if taken[thread]]
                yield Report(
                    branch.site,
                    "every warp splits at this branch",
                    label=f"{len(inside)} of {len(taken)} lanes go one way, and the others wait",
                    help="give the work to neighbouring threads, as `tid < n` does, or branch by whole warps",
                    witness=subject.witness(sample.example, inside, taken),
                )
                return


RULE = Rule("divergent-branch", "warning", "performance", check)
