"""Turns a read, a change and a write of one cell into an atomic operation."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from warplint.fixes.bindings import bindings_of
from warplint.fixes.code import Code, expression, last_name, names_in, nodes_in, text_of, walk
from warplint.fixes.kernel_code import Access, access_at, allocation_of, argument, ids_behind, sole_statement, spelling
from warplint.fixes.proposal import Proposal
from warplint.fixes.workspace import Workspace
from warplint.results import Finding

_OPERATIONS = {"Add": "add", "Subtract": "sub", "BitOr": "or_", "BitAnd": "and_", "BitXor": "xor"}
_TYPES_WITHOUT_ATOMICS = re.compile(r"int8|int16|float16|complex|bool")


class _Update(NamedTuple):
    node: cst.CSTNode  # what the atomic replaces
    cell: cst.BaseExpression
    operation: str
    value: cst.BaseExpression


def make_atomic(finding: Finding, workspace: Workspace) -> Iterator[Proposal]:
    """Never safe: the array may have a type with no atomics, and a sum of floats comes out in another order."""
    code = workspace.code(finding.place.path)
    access = access_at(code.at(finding.place, cst.Subscript)) if code else None
    if not code or not access or not (function := code.function_of(access.node)):
        return
    allocation = allocation_of(code, access)
    dtype = argument(allocation, 1, "dtype") if allocation else None
    prefix = spelling(code, function, "atomic")
    if not prefix or (dtype and _TYPES_WITHOUT_ATOMICS.search(text_of(dtype))):
        return
    is_cupy = any("rawkernel" in names_in(decorator) for decorator in function.decorators)
    changes: dict[cst.CSTNode, cst.CSTNode] = {}
    for update in filter(None, map(_update_at, walk(function))):
        cell = access_at(update.cell)
        if cell and cell.node is update.cell and cell.array == access.array and _is_a_share(code, cell, update.value):
            name = f"{prefix}_{update.operation.rstrip('_')}" if is_cupy else f"{prefix}.{update.operation}"
            changes[update.node] = _replacement(update, cell, name)
    own = {node: new for node, new in changes.items() if node in code.outwards(access.node)}
    if own:
        yield Proposal(f"Update `{access.array}` atomically", code, own)
        yield Proposal(f"Update `{access.array}` atomically", code, changes)


def _update_at(node: cst.CSTNode) -> _Update | None:
    match node:
        case cst.AugAssign(cell, operator, value):
            if operation := _OPERATIONS.get(type(operator).__name__.removesuffix("Assign")):
                return _Update(node, cell, operation, value)
        case cst.Assign([cst.AssignTarget(cell)], cst.BinaryOperation(left, operator, right)):
            operation = _OPERATIONS.get(type(operator).__name__)
            if operation and left.deep_equals(cell):
                return _Update(node, cell, operation, right)
            if operation and operation != "sub" and right.deep_equals(cell):
                return _Update(node, cell, operation, left)
        case cst.Assign([cst.AssignTarget(cell)], cst.Call(function, [cst.Arg(one), cst.Arg(other)])):
            if last_name(function) in ("min", "max") and (one.deep_equals(cell) or other.deep_equals(cell)):
                return _Update(node, cell, last_name(function), other if one.deep_equals(cell) else one)
        case cst.If(orelse=None):
            return _extreme_at(node)
    return None


def _extreme_at(guard: cst.If) -> _Update | None:
    """`if value > best[0]: best[0] = value`. The test stays, and spares most threads the atomic."""
    match sole_statement(guard.body):
        case cst.Assign([cst.AssignTarget(cell)], value) as store:
            for test in nodes_in(guard.test, cst.Comparison):
                operator, right = test.comparisons[0].operator, test.comparisons[0].comparator
                greater = isinstance(operator, cst.GreaterThan | cst.GreaterThanEqual)
                ordered = greater or isinstance(operator, cst.LessThan | cst.LessThanEqual)
                if ordered and {text_of(test.left), text_of(right)} == {text_of(cell), text_of(value)}:
                    return _Update(store, cell, "max" if greater == right.deep_equals(cell) else "min", value)
    return None


def _is_a_share(code: Code, cell: Access, value: cst.BaseExpression) -> bool:
    """Whether each thread brings a part of its own. Where threads repeat each other's work, an atomic hides it."""
    if not cell.indices or cell.array in names_in(value):
        return False

    def is_counter(name: cst.Name) -> bool:
        return any(isinstance(each.by, cst.For) for each in bindings_of(code, name))

    by_loops_alone = all(isinstance(index, cst.Name) and is_counter(index) for index in cell.indices)
    counters = {text_of(index) for index in cell.indices}
    others = [name for name in nodes_in(value, cst.Name) if name.value not in counters]
    return not by_loops_alone or any(ids_behind(code, name) for name in others)


def _replacement(update: _Update, cell: Access, name: str) -> cst.Expr:
    index = ", ".join(map(text_of, cell.indices))
    call = expression(f"{name}({cell.array}, {f'({index})' if len(cell.indices) > 1 else index})")
    assert isinstance(call, cst.Call) and isinstance(update.node, cst.BaseSmallStatement)
    return cst.Expr(call.with_changes(args=[*call.args, cst.Arg(update.value)]), update.node.semicolon)
