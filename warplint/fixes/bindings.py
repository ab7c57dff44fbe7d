"""Where a name gets its value, and where it is used, by the text alone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from warplint.fixes.code import Code, last_name, nodes_in, walk

Scope = cst.FunctionDef | cst.ClassDef | cst.Module


class Binding(NamedTuple):
    target: cst.BaseExpression
    value: cst.BaseExpression | None  # for one of several names that are unpacked, the whole right side
    by: cst.CSTNode  # the assignment, loop, parameter or import
    item: int | None = None  # which part of `value` it is given


def bindings_in(node: cst.CSTNode) -> Iterator[Binding]:
    """All that is assigned under a node: names, attributes and cells."""
    for each in walk(node):
        match each:
            case cst.Assign():
                for target in each.targets:
                    yield from _unpacked(target.target, each.value, each)
            case cst.AnnAssign() | cst.AugAssign() | cst.NamedExpr():
                yield Binding(each.target, each.value, each)
            case cst.For():
                yield from (Binding(name, each.iter, each) for name in nodes_in(each.target, cst.Name))
            case cst.Param():
                yield Binding(each.name, each.default, each)
            case cst.ImportAlias():
                yield Binding(next(nodes_in(each.asname or each.name, cst.Name)), None, each)


def _unpacked(target: cst.BaseExpression, value: cst.BaseExpression, by: cst.Assign) -> Iterator[Binding]:
    if not isinstance(target, cst.Tuple | cst.List):
        yield Binding(target, value, by)
    elif isinstance(value, cst.Tuple) and len(value.elements) == len(target.elements):
        for part, item in zip(target.elements, value.elements, strict=True):
            yield from _unpacked(part.value, item.value, by)
    else:
        yield from (Binding(part.value, value, by, item) for item, part in enumerate(target.elements))


def assigned_in(*nodes: cst.CSTNode) -> set[str]:
    return {each.target.value for node in nodes for each in bindings_in(node) if isinstance(each.target, cst.Name)}


def scope_of(code: Code, node: cst.CSTNode) -> Scope:
    return next(each for each in code.outwards(code.parents[node]) if isinstance(each, Scope))


def bindings_of(code: Code, name: cst.Name) -> list[Binding]:
    """Those of the nearest scope that binds the name."""
    for scope in code.outwards(name):
        if isinstance(scope, cst.FunctionDef | cst.Module):
            names = (each for each in bindings_in(scope) if isinstance(each.target, cst.Name))
            same = (each for each in names if last_name(each.target) == name.value)
            if found := [each for each in same if scope_of(code, each.target) is scope]:
                return found
    return []


def sole_value(code: Code, node: cst.BaseExpression) -> cst.BaseExpression:
    """What an expression stands for, through names that are assigned once."""
    seen = set()
    while isinstance(node, cst.Name) and node not in seen:
        seen.add(node)
        match bindings_of(code, node):
            case [Binding(value=cst.BaseExpression() as value, by=cst.Assign() | cst.AnnAssign(), item=None)]:
                node = value
    return node


def behind(code: Code, node: cst.CSTNode) -> list[cst.CSTNode]:
    """All the nodes of an expression, and of whatever is assigned to its names, however indirectly."""
    roots = [node]
    for root in roots:  # it grows
        for name in nodes_in(root, cst.Name):
            bindings = bindings_of(code, name) if _is_variable(code, name) else []
            roots += [each.value for each in bindings if each.value and each.value not in roots]
    return [each for root in roots for each in walk(root)]


def _is_variable(code: Code, name: cst.Name) -> bool:
    parent = code.parents[name]
    return name is not getattr(parent, "attr", None) and name is not getattr(parent, "keyword", None)


def uses_of(code: Code, target: cst.Name) -> Iterator[cst.Name]:
    """Where the variable that is bound at `target` is read."""
    scope = scope_of(code, target)
    targets = {each.target for each in bindings_in(scope) if not isinstance(each.by, cst.AugAssign)}
    for name in nodes_in(scope, cst.Name):
        if name.value == target.value and name not in targets and _is_variable(code, name):
            if any(each.target is target for each in bindings_of(code, name)):
                yield name
