"""The part of a kernel that decides what some of its ops do. A replay runs only that part."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from warplint.executor.trace import Trace
from warplint.ir.arrays import Buffer
from warplint.ir.graph import Graph
from warplint.ir.ops import Block, Code, Loop, Op, loops_around

_ACCESSES = (Code.GET, Code.SET, Code.ATOMIC)


@dataclass
class Slice:
    ops: set[Op]
    branches: set[Block]
    exchanges: bool  # a value in it comes from another thread
    carrying: set[Loop]  # the loops whose rounds depend on each other


def barriers_in(graph: Graph) -> list[Op]:
    return [op for op in graph.having(Code.BARRIER, Code.WARP) if op.code is Code.BARRIER or op.data == "sync"]


def slice_of(graph: Graph, trace: Trace, watched: Collection[Op | Block], with_values: bool = False) -> Slice:
    """An access that is only watched needs its index. One whose result is used needs all that may write the cell."""
    reads: dict[Op, set[Buffer]] = {}
    writers: dict[Buffer, set[Op]] = {}
    for access in trace.accesses:
        if access.kind != "write":
            reads.setdefault(access.op, set()).add(access.buffer)
        if access.kind != "read":
            writers.setdefault(access.buffer, set()).add(access.op)
    barriers = barriers_in(graph)
    result = Slice(set(), set(), False, set())
    whole: set[Op] = set()
    entered: set[Block] = set()
    pending: list[tuple[Op | Block, bool]] = [(each, with_values or isinstance(each, Block)) for each in watched]
    while pending:
        item, is_used = pending.pop()
        if isinstance(item, Block):
            if is_used and item.condition and item not in result.branches:
                result.branches.add(item)
                pending.append((item.condition, True))
            if item not in entered:
                entered.add(item)
                pending += [(branch, True) for branch, _ in graph.control[item]]
            continue
        if item in whole or item.block is None:
            continue
        result.ops.add(item)
        pending.append((item.block, False))
        if not is_used and item.code in (*_ACCESSES, Code.BARRIER, Code.WARP):
            pending += [
                (arg, True)
                for arg in (
                    item.args[:2] if item.code in _ACCESSES else item.args[::2] if item.code is Code.WARP else []
                )
            ]
            continue
        whole.add(item)
        pending += [(arg, True) for arg in item.args]
        if item.code is Code.PHI:
            pending += [(source, True) for source in item.block.sources]
            if item.block.loop and item.block is item.block.loop.header and item is not item.block.loop.counter:
                result.carrying.add(item.block.loop)
        for buffer in reads.get(item, ()):
            pending += [(writer, True) for writer in writers.get(buffer, ())]
            result.carrying.update(loop for writer in writers.get(buffer, ()) for loop in loops_around(writer.block))
            result.exchanges |= buffer in writers and buffer.space != "local"
        result.exchanges |= item.code in (Code.BARRIER, Code.WARP) and item.data not in ("block", "grid", "sync")
        if result.exchanges and barriers:
            pending += [(barrier, False) for barrier in barriers]
            barriers = []
    for block in result.branches:
        if block.loop and block is not block.loop.header and block.loop.leaves_early:
            result.carrying.update(loops_around(block))
    loop_counts = [
        loop.trips for block in result.branches if (loop := block.loop) and block is loop.header and loop.trips
    ]
    if missing := [count for count in loop_counts if count not in result.ops and count.block]:
        return slice_of(graph, trace, [*watched, *missing], with_values)
    return result
