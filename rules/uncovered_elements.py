"""A launch has too few threads, so the end of its output is never written.

An element-wise kernel needs a thread for each element. A grid of `n // 256` blocks leaves out the last `n % 256`, and
a grid whose axes are in the other order than the kernel's leaves out a whole strip. Neither gives an error.

## Wrong

```python
from numba import cuda


@cuda.jit
def double(src, dst):
    i = cuda.grid(1)
    if i < dst.size:
        dst[i] = 2 * src[i]


def run(src, dst):
    double[dst.size // 256, 256](src, dst)
```

## Right

```python
from numba import cuda


@cuda.jit
def double(src, dst):
    i = cuda.grid(1)
    if i < dst.size:
        dst[i] = 2 * src[i]


def run(src, dst):
    double[(dst.size + 255) // 256, 256](src, dst)
```

## Limits

An element counts as left out only if a larger grid would write it, so a stencil that skips its border is fine. An
array that the host, or a launch on another grid, also writes is not judged, nor is a launch in a loop that passes an
offset.
"""

from collections.abc import Iterator

from warplint.rule_api import (
    Access,
    Choice,
    Code,
    Example,
    Report,
    Rule,
    Site,
    Subject,
    Symbol,
    Term,
    Trait,
    Writer,
    dimensions,
    exposed,
    inputs_of,
    sources_of,
    terms,
    twins_of,
    unwritten,
)


def check(subject: Subject) -> Iterator[Report]:
    launch = subject.launch
    if subject.setup.grid_is_assumed or launch.forall or launch.span is None or "grid" in subject.reported:
        return
    grid, block = (terms.symbols_of(*dimensions(each)) for each in launch.configuration[:2])
    if subject.setup.block_is_guess and grid.isdisjoint(block):  # any block that the caller picks may be enough
        return
    axes = [
        axis
        for axis in range(3)
        if ("blockIdx", axis) in subject.usage.ids and ("gridDim", axis) not in subject.usage.ids
    ]
    if not axes:
        return
    larger = subject.stretched
    for buffer, accesses in larger.trace.by_buffer.items():
        writes = [each for each in accesses if each.kind == "write"]
        if buffer.space != "global" or buffer in launch.patched or any(_is_irregular(larger, each) for each in writes):
            continue
        for write in {(each.mask, each.cell.origin): each for each in writes}.values():
            for axis in axes:
                with larger.asking(write.site):
                    if example := _example(larger, write, writes, axis):
                        yield _report(larger, write, writes, example, axis)
                        return


def _is_irregular(subject: Subject, write: Access) -> bool:
    if terms.traits_of(write.mask) & (Trait.UNKNOWN | Trait.TICKET) or subject.data_behind(write, *write.cell.origin):
        return True
    offsets = [
        op for op in subject.ops_behind(write.op.args[1]) if op.code is Code.PARAMETER and op not in subject.usage.ranks
    ]
    return bool(subject.launch.loops and offsets)


def _example(subject: Subject, write: Access, writes: list[Access], axis: int) -> Example | None:
    """A thread past the end of the grid that would write a cell which no real thread writes."""
    trace, inputs, block = subject.trace, subject.inputs, subject.trace.block[axis]
    indices = [index for index in write.cell.indices if isinstance(block, Symbol) and block in exposed(index.value)]
    if not indices:
        return None
    bounds = subject.bounds_of(write, indices[0].value)
    by_thread = not exposed(indices[0].value).isdisjoint(trace.thread_symbols) or subject.setup.threads[axis] == 1
    inside = [
        terms.all_of(terms.at_least(index.value, 0), terms.less(index.value, index.length))
        for index in write.cell.indices
        if inputs.free.issuperset(inputs_of(index.length)) or (index in indices and not bounds)
    ]
    mask = terms.all_of(write.mask, *inside)
    beyond = terms.at_least(block, subject.setup.grid[axis])
    if not (by_thread or bounds) or subject.search.prover(mask).proves(terms.negate(beyond)):
        return None
    limiting = [
        part for part in terms.conjuncts(mask) if block in exposed(part) and terms.bounds(_slope(part, block))[1] < 0
    ]
    relevant = inputs.relevant([*limiting, indices[0].value])
    fixed: Choice = inputs.offsets([indices[0].value])
    if open_bounds := [symbol for symbol in inputs_of(*limiting) if symbol not in inputs.free and symbol not in fixed]:
        extent = inputs.extent(axis)
        if not extent or not extent[2] or terms.split(indices[0].value, block)[0] != extent[1]:  # type: ignore[arg-type]
            return None
        fixed |= dict.fromkeys(open_bounds, extent[0])
    if not limiting:
        return None
    others = [
        terms.less(each, size) for each, size in zip(trace.block, subject.setup.grid, strict=True) if each is not block
    ]
    ids = trace.thread_symbols | trace.block_symbols
    writers = [Writer(each, twins_of({*each.rounds, *ids}), subject.setup.grid) for each in writes]
    choices, first = [inputs.alike(relevant, fixed)], terms.equal(block, subject.setup.grid[axis])
    return unwritten(
        subject.search,
        write.cell,
        terms.all_of(mask, beyond, *others),
        writers,
        lambda query: subject.search.find(query, choices, relevant, wishes=[first]),
    )


def _slope(condition: Term, block: terms.Int) -> terms.Int:
    if condition.op != "nonnegative" or not isinstance(block, Term):
        return 0
    value = terms.operands(condition)[0]
    quotients = [weight for part, weight in terms.linear(value)[1].items() if part.op == "//" and block in part.symbols]
    return terms.split(value, block)[0] + sum(quotients)


def _report(subject: Subject, write: Access, writes: list[Access], example: Example, axis: int) -> Report:
    missing, (x, y, z) = example.thread(), (example.of(size) for size in subject.setup.grid)
    real = subject.threads_around(example, missing)
    left_out = None
    for run in subject.replays(example, [each.op for each in writes], [missing, *real]):
        here = [seen for seen in run.accesses if seen.cell.buffer is write.buffer]
        written = {seen.address for seen in here if seen.thread.block != missing.block}
        if not run.cut_short and (
            left_out := next((seen for seen in here if seen.thread == missing and seen.address not in written), None)
        ):
            break
    name = subject.name_of(write.buffer)
    origin = left_out.cell.origin if left_out else [example.of(coordinate) for coordinate in write.cell.origin]
    cell = f"{name}[{', '.join(map(str, origin))}]"
    count, extent = (x, y, z)[axis] * subject.setup.threads[axis], subject.inputs.extent(axis)
    swapped = len(subject.trace.block_symbols) > 1 and not (extent and extent[2])
    assert subject.launch.span
    return Report(
        Site(subject.launch.span),
        f"this launch has too few threads to write all of `{name}`",
        label=f"{count} threads along {'xyz'[axis]}; none writes {cell}",
        help="round the grid up on every axis, in the order in which the kernel reads them: x first"
        if swapped
        else "round the grid up, as in `(n + block - 1) // block`, or loop with a grid stride",
        witness=subject.witness(
            example, [], summary=f"{cell} would need block {missing.block[axis]} along {'xyz'[axis]}"
        ),
        confirmed=left_out is not None,
        related=[
            (write.site.span, "the elements are written here"),
            *((span, "the grid is set here") for span in sources_of(subject.launch.configuration[0])[:1]),
        ],
        cause="grid",
    )


RULE = Rule("uncovered-elements", "error", "correctness", check)
