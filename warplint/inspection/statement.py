"""The part of a kernel's graph that one line of source became."""

from __future__ import annotations

from dataclasses import dataclass

from warplint.inspection.model import Line
from warplint.ir.graph import Graph
from warplint.ir.ops import Block, Code, Op, Site
from warplint.ir.syntax import Span


@dataclass
class Statement:
    block: Block  # in which the line starts
    ops: list[Op]
    branches: list[Block]


def statement_at(graph: Graph, line: Line, calls: tuple[Span, ...] | None = None) -> Statement | None:
    """A device function's line stands once for each call: this takes the one under `calls`, or the first."""
    items: list[tuple[Site, Block, Op | None]] = []
    for block in graph.blocks:
        items += [(op.site, block, op) for op in block.ops if op.code is not Code.PHI]
        items += [(block.site, block, None)] if block.site else []
    own = [item for item in items if _is_on(item[0].span, line)]
    if not own:
        inside = (block for site, block, _ in items if any(_is_on(call, line) for call in site.calls))
        return next((Statement(block, [], []) for block in inside), None)
    chosen = calls if any(site.calls == calls for site, _, _ in own) else own[0][0].calls
    own = [item for item in own if item[0].calls == chosen]
    branches = [block for _, block, op in own if op is None and block.condition]
    headers = [block for block in branches if block.loop and block is block.loop.header]
    return Statement(headers[0] if headers else own[0][1], [op for _, _, op in own if op], branches)


def lines_with_code(graph: Graph, line: Line) -> set[int]:
    """Those in the same file, or cell, as `line`."""
    spans = [op.site.span for op in graph.ops()] + [block.site.span for block in graph.blocks if block.site]
    return {place.line for span in spans if span.path == str(line.path) and (place := span.place()).cell == line.cell}


def _is_on(span: Span, line: Line) -> bool:
    return span.path == str(line.path) and line.holds(span.place())
