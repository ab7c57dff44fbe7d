"""Follows a launch's grid or block back to where it is worked out, and a value forward to where it is used."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import libcst as cst

from warplint.fixes.bindings import bindings_in, bindings_of, scope_of, uses_of
from warplint.fixes.code import Code, items_of, last_name, nodes_in
from warplint.fixes.kernel_code import argument
from warplint.fixes.workspace import Workspace
from warplint.results import Finding


class Configuration(NamedTuple):
    code: Code
    grid: cst.BaseExpression | None  # `forall` has none
    block: cst.BaseExpression


def configuration_of(finding: Finding, workspace: Workspace) -> Configuration | None:
    """What the brackets of a finding's launch hold. Where they hold one tuple, that stands for both."""
    configured = [each.place for each in finding.related if each.message == "configured here"]
    for place in filter(None, (*configured, finding.launch)):
        if code := workspace.code(place.path):
            if brackets := code.at(place, cst.Subscript):
                if items := items_of(brackets):
                    return Configuration(code, items[0], items[:2][-1])
            elif (call := code.at(place, cst.Call)) and last_name(call.func) == "forall":
                if block := argument(call, 1, "tpb"):
                    return Configuration(code, None, block)
    return None


def origins(
    workspace: Workspace, code: Code, start: cst.CSTNode, is_end: Callable[[cst.CSTNode], bool]
) -> list[tuple[Code, cst.CSTNode]]:
    """The nodes for which `is_end` holds, on each way back from `start` through names, attributes and helpers."""
    reached = [(code, start)]
    for code, node in reached:  # it grows
        if not is_end(node):
            reached += [each for each in _feeding(workspace, code, node) if each not in reached]
    return [(code, node) for code, node in reached if is_end(node)]


def _feeding(workspace: Workspace, code: Code, node: cst.CSTNode) -> Iterator[tuple[Code, cst.CSTNode]]:
    match node:
        case cst.Name():
            bindings = bindings_of(code, node)
            yield from ((code, each.value) for each in bindings if each.value and not isinstance(each.by, cst.For))
            if any(isinstance(each.by, cst.ImportAlias) for each in bindings):
                yield from _members(workspace, code, node.value)
        case cst.Attribute(attr=cst.Name(value=name)):
            if name not in ("shape", "size"):
                yield from _members(workspace, code, name)
        case cst.Call():
            returned = list(_members(workspace, code, last_name(node.func)))
            yield from returned or ((code, each.value) for each in node.args)
        case cst.Subscript():
            yield code, node.value
        case _:
            yield from ((code, child) for child in node.children)


def _members(workspace: Workspace, near: Code, name: str) -> Iterator[tuple[Code, cst.CSTNode]]:
    """The values of the constants and attributes of a name, and what the functions of that name return."""
    for code in workspace.defining(name, near):
        for each in bindings_in(code.module):
            is_local = isinstance(each.target, cst.Name) and isinstance(scope_of(code, each.target), cst.FunctionDef)
            if each.value and last_name(each.target) == name and not is_local:
                yield code, each.value
        for function in nodes_in(code.module, cst.FunctionDef):
            if function.name.value == name:
                yield from ((code, each.value) for each in nodes_in(function, cst.Return) if each.value)


def only_configures(code: Code, start: cst.CSTNode, local: bool) -> bool:
    """Whether a value ends up in nothing but the brackets of launches, as far as its file shows.

    With `local`, it must not leave its function either, so that no other file can see it.
    """
    reached = [start]
    for node in reached:  # it grows
        uses = _next_uses(code, node, local)
        if uses is None:
            return False
        reached += [each for each in uses if each not in reached]
    return True


def _next_uses(code: Code, node: cst.CSTNode, local: bool) -> list[cst.CSTNode] | None:
    for each in code.outwards(node):
        parent = code.parents.get(each)
        match each:
            case cst.Subscript() if isinstance(parent, cst.Call) and parent.func is each:
                return []
            case cst.Call(func=cst.Subscript() | cst.Call()):  # an argument of a kernel
                return None
            case cst.Call() if last_name(each.func) in ("forall", "print"):
                return []
            case cst.Assign() | cst.AnnAssign() | cst.AugAssign() | cst.Param():
                inside = set(code.outwards(node))
                targets = [binding.target for binding in bindings_in(each) if binding.value in inside]
                found = [_readers(code, target, local) for target in targets or [b.target for b in bindings_in(each)]]
                return None if None in found else [use for uses in found for use in uses or ()]
            case cst.Return() if not local and (function := code.function_of(each)):
                return [use for use in _mentions(code, function.name.value) if use is not function.name]
            case cst.BaseSmallStatement() | cst.BaseStatement():
                return None
    return None


def _readers(code: Code, target: cst.BaseExpression, local: bool) -> list[cst.CSTNode] | None:
    scope = scope_of(code, target)
    if isinstance(target, cst.Name) and isinstance(scope, cst.FunctionDef if local else cst.FunctionDef | cst.Module):
        return list(uses_of(code, target))
    if local or not last_name(target):
        return None
    return [each for each in _mentions(code, last_name(target)) if isinstance(code.parents[each], cst.Attribute)]


def _mentions(code: Code, name: str) -> list[cst.CSTNode]:
    return [each for each in nodes_in(code.module, cst.Name) if each.value == name]
