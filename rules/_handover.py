"""Finds a cell of a fresh device array that one launch leaves unwritten, and the next one reads."""

from collections.abc import Iterator

from warplint.rule_api import (
    LARGE,
    Access,
    Example,
    Report,
    Subject,
    Term,
    Trait,
    Writer,
    inputs_of,
    terms,
    twins_of,
    unwritten,
)


def left_unset(subject: Subject, reads: list[Access]) -> Iterator[Report]:
    buffer = reads[0].buffer
    if (filler := subject.filler_of(buffer)) is None:
        return
    writes = [each for each in filler.trace.by_buffer.get(buffer, []) if each.kind != "read"]
    if not writes or any(terms.traits_of(each.mask, *each.cell.origin) for each in writes):
        return
    if subject.setup.block_is_guess or any(_block_spans_an_open_axis(filler, each) for each in writes):
        return
    for read in {(each.mask, each.cell.origin): each for each in reads}.values():
        if not terms.traits_of(*read.cell.origin) and not terms.traits_of(read.mask) & (Trait.DATA | Trait.UNKNOWN):
            with subject.asking(read.site):
                if example := _example(subject, read, filler):
                    yield from _report(subject, read, filler, writes, example)


def _block_spans_an_open_axis(filler: Subject, write: Access) -> bool:
    """`out[block, thread]` in a block of 10 takes the rows to have 10 cells."""
    threads = filler.trace.thread_symbols
    return any(
        inputs_of(each.length) and isinstance(each.value, Term) and each.value.symbols <= threads
        for each in write.cell.indices
    )


def _example(subject: Subject, read: Access, filler: Subject) -> Example | None:
    """Only a cell that a larger grid would not write either: too small a grid is another rule's fault."""
    trace = filler.stretched.trace
    grid = [
        size if ("gridDim", axis) in filler.usage.ids else size + LARGE for axis, size in enumerate(filler.setup.grid)
    ]
    ids = trace.thread_symbols | trace.block_symbols
    writes = [each for each in trace.by_buffer[read.buffer] if each.kind != "read"]
    writers = [Writer(each, twins_of({*each.rounds, *ids}), grid) for each in writes]
    inside = (
        terms.all_of(terms.at_least(each.value, 0), terms.less(each.value, each.length)) for each in read.cell.indices
    )
    mask = terms.all_of(read.mask, filler.setup.facts, *inside)
    relevant = subject.inputs.relevant([mask, *filler.setup.grid, *inputs_of(*(each.mask for each in writes))])
    choices = [subject.inputs.alike(relevant, {}, apart=False)]
    return unwritten(
        subject.search, read.cell, mask, writers, lambda query: subject.search.find(query, choices, relevant)
    )


def _report(
    subject: Subject, read: Access, filler: Subject, writes: list[Access], example: Example
) -> Iterator[Report]:
    thread, address = example.thread(), example.of(read.cell.address)
    reading = (seen for run in subject.replays(example, [read.op], [thread]) for seen in run.accesses)
    seen = next((each for each in reading if each.cell.buffer is read.buffer and each.address == address), None)
    before = Example({size: example.of(size) for size in inputs_of(*example.values)}, filler.trace)
    threads = filler.threads_around(before, thread)
    run = next(filler.replays(before, [each.op for each in writes], threads, every_round=True))
    if any(each.cell.buffer is read.buffer and each.address == address for each in run.accesses):
        return
    name, kernel = subject.name_of(read.buffer), filler.launch.kernel.definition.name
    cell = f"{name}[{', '.join(str(example.of(coordinate)) for coordinate in read.cell.origin)}]"
    yield Report(
        read.site,
        f"the fresh device array `{name}` is read where `{kernel}` has not written it",
        label=f"nothing has written {cell}",
        help=f"let `{kernel}` write every cell, or make the array with `cuda.to_device(np.zeros(...))`",
        witness=subject.witness(example, [thread]),
        confirmed=seen is not None and not run.cut_short,
        related=[(writes[0].site.span, "only some cells are written here")],
        cause=subject.name_of(read.buffer),
    )
