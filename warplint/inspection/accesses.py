"""What a warp touches at each access, and what that costs."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from math import prod

from warplint import terms
from warplint.executor.sampling import Sample, fullest, replayed_requests
from warplint.executor.search import Undecided
from warplint.executor.subject import Subject
from warplint.executor.trace import Access
from warplint.hardware import memory
from warplint.hardware.limits import WARP
from warplint.inspection.model import Cost, Lane, WarpAccess
from warplint.ir.arrays import View
from warplint.ir.values import DType
from warplint.results import LaneMap, ThreadId
from warplint.terms import Trait

MAX_ROUNDS = 6  # of an unrolled loop, that are looked at
Cells = Mapping[ThreadId, View]


def typical_accesses(subject: Subject) -> list[WarpAccess]:
    """One for each access in the source and array that it reaches."""
    groups: dict[object, list[Access]] = {}
    for access in subject.trace.accesses:
        groups.setdefault((access.site.span, access.kind, access.buffer), []).append(access)
    return [max((_typical(subject, each) for each in group[:MAX_ROUNDS]), key=badness) for group in groups.values()]


def badness(access: WarpAccess) -> tuple[float, int]:
    return access.cost.count / access.cost.needed if access.cost else 0, len(access.lanes)


def lane_map(subject: Subject, warp: int, active: Collection[int], at_fault: Collection[int] = ()) -> LaneMap:
    """`active` and `at_fault` are the threads' numbers in their block."""
    ranks = range(warp * WARP, min((warp + 1) * WARP, prod(subject.setup.threads)))
    return LaneMap(warp, "".join("X" if at in at_fault else "o" if at in active else "." for at in ranks).ljust(WARP))


def warp_access(subject: Subject, access: Access, member: ThreadId, cells: Cells, bounded: bool = False) -> WarpAccess:
    """`member` is any thread of the warp, and `cells` has the cell of each active one, in numbers.

    Lanes are marked as outside their array only if `bounded`: with made-up sizes or data, that would be a false alarm.
    """
    space, itemsize = access.buffer.space, access.cell.dtype.itemsize
    warp = subject.rank(member) // WARP
    lanes = [_lane(subject.rank(thread) % WARP, cells[thread], bounded) for thread in sorted(cells, key=subject.rank)]
    active = {warp * WARP + each.lane: each.outside for each in lanes}
    cost = _cost(space, {each.lane: each.address for each in lanes}, access.cell.dtype) if lanes else None
    ratio = subject.thresholds.sector_ratio if space == "global" else subject.thresholds.bank_ratio
    return WarpAccess(
        place=access.site.span.place(),
        code=access.site.span.code(),
        array=subject.name_of(access.buffer),
        space=space,
        kind=access.kind,
        itemsize=itemsize,
        block=member.block,
        lane_map=lane_map(subject, warp, active, [rank for rank in active if active[rank]]),
        lanes=tuple(lanes),
        cost=cost,
        costly=cost is not None and cost.count >= ratio * cost.needed,
    )


def is_outside(cell: View) -> bool:
    return not all(-_number(each.length) <= _number(each.value) < _number(each.length) for each in cell.indices)


def _number(value: terms.Int) -> int:
    return int(terms.evaluate(value, {}))


def _lane(lane: int, cell: View, bounded: bool) -> Lane:
    address = _number(cell.address)
    units = {"global": address // memory.SECTOR_BYTES, "shared": address // memory.BANK_BYTES % memory.BANKS}
    index = tuple(_number(each.value) for each in cell.indices)
    return Lane(lane, index, address, units.get(cell.buffer.space), bounded and is_outside(cell))


def _cost(space: str, addresses: dict[int, int], dtype: DType) -> Cost | None:
    if space == "global":
        sectors = memory.global_cost(addresses.values(), dtype.itemsize, dtype.name.startswith("complex"))
        return Cost("sectors", sectors.requests, sectors.sectors, sectors.needed)
    if space == "shared":
        passes = memory.shared_cost(addresses, dtype.itemsize)
        return Cost("passes", passes.requests, passes.passes, passes.needed)
    return None


def _typical(subject: Subject, access: Access) -> WarpAccess:
    sample = fullest(subject, access) or _any_warp(subject, access)
    if sample is None:
        nobody = ThreadId((0, 0, 0), (0, 0, 0))
        return replace(warp_access(subject, access, nobody, {}), unknown="no thread was found that comes here")
    member = next(iter(sample.lanes))
    parts = terms.linear(access.cell.address)[1]
    if any(part.traits & Trait.DATA and part.symbols & subject.trace.thread_symbols for part in parts):
        active = lane_map(subject, subject.rank(member) // WARP, set(map(subject.rank, sample.lanes)))
        unknown = "the index depends on data"
        return replace(warp_access(subject, access, member, {}), lane_map=active, unknown=unknown)
    cells = next(_cells(subject, access, sample), {})
    return replace(warp_access(subject, access, member, cells), unknown=None if cells else "it could not be replayed")


def _cells(subject: Subject, access: Access, sample: Sample) -> Iterator[Cells]:
    """The terms give the cells at once. Only a value that has no closed form needs a replay."""
    tests = [part for part in terms.conjuncts(access.mask) if not part.traits & Trait.DATA]
    computed = [part for part in terms.linear(access.cell.address)[1] if not part.traits & Trait.DATA]
    if terms.traits_of(*tests, *computed) or len(sample.lanes) == 1 and not any(sample.lanes.values()):
        for lanes in replayed_requests(subject, access, sample):
            yield {seen.thread: seen.cell for seen in lanes}
    else:
        cell = access.cell.substitute(sample.example.values)
        yield {thread: cell.substitute(ids) for thread, ids in sample.lanes.items()}


def _any_warp(subject: Subject, access: Access) -> Sample | None:
    """A warp that the usual samples miss. Its lanes are left to a replay."""
    with suppress(Undecided):
        if example := subject.search.find(access.mask):
            return Sample(example, {example.thread(): {}})
    return None
