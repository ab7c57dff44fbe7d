"""Rounds a grid up, and makes a float grid an integer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import libcst as cst

from warplint.fixes.code import Code, expression, last_name, nodes_in, operand, text_of
from warplint.fixes.launch_code import configuration_of, only_configures, origins
from warplint.fixes.proposal import Proposal
from warplint.fixes.workspace import Workspace
from warplint.results import Finding

_ROUNDING = ("ceil", "floor", "int", "round", "trunc", "rint")
_Rewrite = Callable[[Code, cst.CSTNode], str | None]


def round_grid_up(finding: Finding, workspace: Workspace) -> Iterator[Proposal]:
    if finding.rule != "invalid-launch" or finding.message.startswith("the grid is 0"):
        for proposal in _proposals("Round the grid up", _rounded_up, finding, workspace):
            yield replace(proposal, adds_threads=True)


def make_grid_integer(finding: Finding, workspace: Workspace) -> Iterator[Proposal]:
    if finding.message == "the grid is a float":
        yield from _proposals("Make the grid an integer", _as_integer, finding, workspace)


def is_division(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.BinaryOperation) and isinstance(
        node.operator, cst.Divide | cst.FloorDivide | cst.RightShift
    )


def _proposals(title: str, rewrite: _Rewrite, finding: Finding, workspace: Workspace) -> Iterator[Proposal]:
    configuration = configuration_of(finding, workspace)
    if not configuration or not configuration.grid:
        return
    by_file: dict[Code, dict[cst.CSTNode, cst.CSTNode]] = {}
    for code, node in origins(workspace, configuration.code, configuration.grid, _is_quotient):
        if text := rewrite(code, node):
            assert isinstance(node, cst.BaseExpression)
            by_file.setdefault(code, {})[node] = expression(text).with_changes(lpar=node.lpar, rpar=node.rpar)
    for code, every in by_file.items():
        for changes in (every, *({old: new} for old, new in every.items())):
            safe = all(only_configures(code, node, local=True) for node in changes)
            yield Proposal(title, code, changes, safe)


def _is_quotient(node: cst.CSTNode) -> bool:
    return is_division(node) or _rounded(node) is not None


def _rounded(node: cst.CSTNode) -> cst.BaseExpression | None:
    """The operand of `ceil(a / b)`, `int(a // b)` and their like, or of any `ceil`."""
    match node:
        case cst.Call(function, [cst.Arg(inner)]) if last_name(function) in _ROUNDING:
            return inner if last_name(function) == "ceil" or is_division(inner) or _rounded(inner) else None
    return None


def _rounded_up(code: Code, node: cst.CSTNode) -> str | None:
    division, calls = node, []
    while isinstance(division, cst.Call) and (inner := _rounded(division)):
        calls.append(last_name(division.func))
        division = inner
    if not isinstance(division, cst.BinaryOperation) or not is_division(division):
        return None
    if "ceil" in calls and isinstance(division.operator, cst.Divide):
        return None
    if _allows_for_a_rest(code, node, division):
        return None
    if "ceil" in calls and isinstance(division.operator, cst.FloorDivide):
        exact = node.deep_replace(division.operator, cst.Divide())
        return text_of(exact.with_changes(lpar=(), rpar=())) if isinstance(exact, cst.Call) else None
    # Inside a product, `int(a / b)` is one operand, and so must be what replaces it.
    is_operand = bool(calls) and isinstance(code.parents[node], cst.BinaryOperation)
    return f"int({_ceiling(division)})" if is_operand else _ceiling(division)


def _as_integer(code: Code, node: cst.CSTNode) -> str | None:
    if isinstance(node, cst.Call):
        is_numpy = isinstance(node.func, cst.Attribute) and last_name(node.func.value) != "math"
        return f"int({text_of(node.with_changes(lpar=(), rpar=()))})" if is_numpy else None
    if not isinstance(node, cst.BinaryOperation) or not isinstance(node.operator, cst.Divide):
        return None
    if _allows_for_a_rest(code, node, node):  # written for Python 2, where `/` rounded down
        return text_of(node.with_changes(operator=cst.FloorDivide(), lpar=(), rpar=()))
    return _ceiling(node)


def _allows_for_a_rest(code: Code, node: cst.CSTNode, division: cst.BinaryOperation) -> bool:
    """Whether the quotient is already one of `(n + b - 1) // b`, `n // b + 1` and `-(-n // b)`."""
    parent = code.parents[node]
    adds_one = isinstance(parent, cst.BinaryOperation) and isinstance(parent.operator, cst.Add)
    is_sum = isinstance(division.left, cst.BinaryOperation) and any(nodes_in(division.left, cst.Add))
    return adds_one or is_sum or isinstance(division.left, cst.UnaryOperation)


def _ceiling(division: cst.BinaryOperation) -> str:
    size, step = text_of(division.left), division.right
    if isinstance(division.operator, cst.RightShift):
        rest = str(2**step.evaluated_value - 1) if isinstance(step, cst.Integer) else f"(1 << {operand(step)}) - 1"
        return f"({operand(division.left)} + {rest}) >> {operand(step)}"
    if isinstance(step, cst.Float) and step.evaluated_value.is_integer():
        step = cst.Integer(str(int(step.evaluated_value)))
    rest = str(step.evaluated_value - 1) if isinstance(step, cst.Integer) else f"{operand(step)} - 1"
    return f"({size} + {rest}) // {operand(step)}"
