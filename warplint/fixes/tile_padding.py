"""Pads the rows of a shared tile by one item."""

from collections.abc import Iterator

import libcst as cst

from warplint.fixes.bindings import Binding, behind, bindings_in, bindings_of, scope_of, uses_of
from warplint.fixes.code import Code, items_of, last_name, names_in, text_of
from warplint.fixes.kernel_code import argument, is_allocation
from warplint.fixes.proposal import Changes, Proposal
from warplint.fixes.workspace import Workspace
from warplint.results import Finding


def pad_tile(finding: Finding, workspace: Workspace) -> Iterator[Proposal]:
    for related in finding.related:
        code = workspace.code(related.place.path)
        call = code.at(related.place, cst.Call) if code else None
        if code and call and is_allocation(call):
            yield from _pad(code, call)


def _pad(code: Code, call: cst.Call) -> Iterator[Proposal]:
    shape = argument(call, 0, "shape")
    tile = next((each.target for each in bindings_in(scope_of(code, call)) if each.value is call), None)
    if not isinstance(shape, cst.Tuple) or len(shape.elements) < 2 or not isinstance(tile, cst.Name):
        return
    uses = [code.parents[name] for name in uses_of(code, tile)]
    if any(isinstance(use, cst.Attribute) for use in uses):  # `shape` or `reshape` would see the padding
        return
    if changes := _one_more(code, shape.elements[-1].value):
        safe = all(_is_one_cell(code, use, len(shape.elements)) for use in uses)
        yield Proposal(f"Pad the rows of `{tile.value}` by one item", code, changes, safe)


def _is_one_cell(code: Code, use: cst.CSTNode, rank: int) -> bool:
    """Whether a use names a cell that padding leaves in place. A negative index counts from the row's end."""
    items = items_of(use) if isinstance(use, cst.Subscript) else []
    return len(items) == rank and not any(
        isinstance(each, cst.Minus | cst.Subtract) for each in behind(code, items[-1])
    )


def _one_more(code: Code, width: cst.BaseExpression) -> Changes:
    """Numba rejects `N + 1` in a shape, so the sum gets a name outside the kernel."""
    if isinstance(width, cst.Integer):
        return {width: cst.Integer(str(width.evaluated_value + 1))}
    function = code.function_of(width)
    if not isinstance(width, cst.Name) or not function:
        return {}
    name = width.value + ("_PADDED" if width.value.isupper() else "_padded")
    value = f"{width.value} + 1"
    match bindings_of(code, width):
        case [Binding(target, first, cst.Assign() | cst.AnnAssign())]:
            anchor = code.statements_around(target)[0]
            if scope_of(code, target) is function:
                if not isinstance(first, cst.Integer):
                    return {}
                value = str(first.evaluated_value + 1)
        case [Binding(target, _, cst.Param() | cst.ImportAlias())] if scope_of(code, target) is not function:
            holders = (each for each in code.outwards(function) if isinstance(each, cst.FunctionDef | cst.ClassDef))
            anchor = next(each for each in holders if scope_of(code, each) is scope_of(code, target))
        case _:
            return {}
    definition = cst.parse_statement(f"{name} = {value}")
    if name in names_in(code.module):  # by the fix of another tile, or else for something else
        defined = [text_of(each.by) for each in bindings_in(scope_of(code, target)) if last_name(each.target) == name]
        return {width: cst.Name(name)} if defined == [f"{name} = {value}"] else {}
    if isinstance(anchor, cst.SimpleStatementLine):
        return {width: cst.Name(name), anchor: [anchor, definition]}
    padded = anchor.deep_replace(width, cst.Name(name))
    assert isinstance(padded, cst.BaseCompoundStatement)
    spaced = padded.with_changes(leading_lines=padded.leading_lines or [cst.EmptyLine(indent=False)])
    gap = [line for line in padded.leading_lines if not line.comment]
    return {anchor: [definition.with_changes(leading_lines=gap), spaced]}
