"""Puts a barrier between the two accesses of a race."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

import libcst as cst

from warplint.fixes.barrier_lifting import lifted
from warplint.fixes.code import Code, nodes_in, text_of
from warplint.fixes.kernel_code import argument, is_allocation, is_barrier, is_in_kernel, spelling
from warplint.fixes.proposal import NEEDS_ALL_THREADS, Changes, Proposal
from warplint.fixes.workspace import Workspace
from warplint.results import Finding


def add_barrier(finding: Finding, workspace: Workspace) -> Iterator[Proposal]:
    is_shared = finding.rule == "shared-race"
    if not is_shared and not (finding.launch and finding.witness and prod(finding.witness.grid) == 1):
        return  # a barrier does not order two blocks
    groups: dict[tuple[Code, cst.FunctionDef], list[cst.CSTNode]] = {}
    for place in (finding.place, *(each.place for each in finding.related if each.place != finding.launch)):
        code = workspace.code(place.path)
        node = (code.at(place, cst.Subscript) or code.at(place, cst.Call)) if code else None
        if code and node and (function := code.function_of(node)):
            groups.setdefault((code, function), []).append(node)
    for (code, function), nodes in groups.items():
        name = spelling(code, function, "syncthreads")
        if not name or _has_aliases(function):
            return
        safe = is_shared and is_in_kernel(code, nodes[0], finding)
        for where, anchors in _positions(code, sorted(nodes, key=code.line_of)):
            title = f"Add `{name}()` {where}"
            yield Proposal(title, code, _with_barriers(anchors, name), safe)
            guard = code.parents[code.parents[anchors[0]]]
            if isinstance(guard, cst.If) and guard in code.statements_around(guard) and len(anchors) == 1:
                body = code.block_of(anchors[0])
                body.insert(body.index(anchors[0]) + 1, cst.parse_statement(f"{name}()"))
                if changes := lifted(code, guard, body):
                    yield Proposal(title, code, changes, safe and not guard.orelse, NEEDS_ALL_THREADS)


def _has_aliases(function: cst.FunctionDef) -> bool:
    """Dynamic shared arrays all start at one address. A barrier would hide that they overwrite each other."""
    calls = filter(is_allocation, nodes_in(function, cst.Call))
    return sum(text_of(shape).strip("(,)") == "0" for call in calls if (shape := argument(call, 0, "shape"))) > 1


def _positions(code: Code, nodes: Sequence[cst.CSTNode]) -> Iterator[tuple[str, list[cst.BaseStatement]]]:
    """Each choice of statements to follow with a barrier."""
    early, late = code.statements_around(nodes[0]), code.statements_around(nodes[-1])
    between = []
    for first in early:
        block = code.block_of(first)
        for second in (each for each in late if each in block and each is not first):
            stretch = block[block.index(first) : block.index(second)]
            if not any(map(is_barrier, stretch)):
                between += [stretch[-1], stretch[0]]
    for anchor in between:
        yield "between the two accesses", [anchor]
    for loop in early:
        if loop in late and isinstance(loop, cst.For | cst.While) and isinstance(loop.body, cst.IndentedBlock):
            if not is_barrier(end := loop.body.body[-1]):
                yield "before the loop's next round", [end]
                if between:
                    yield "between the two accesses, and before the loop's next round", [between[0], end]


def _with_barriers(anchors: Sequence[cst.BaseStatement], name: str) -> Changes:
    return {anchor: [anchor, cst.parse_statement(f"{name}()")] for anchor in anchors}
