"""What the statements of a kernel look like to a fix. These are guesses from the text; the check has the last word."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from warplint.fixes.bindings import behind, sole_value
from warplint.fixes.code import Code, items_of, last_name, names_in, nodes_in, text_of, walk
from warplint.frontend.dialects import ID_VECTORS
from warplint.results import Finding

_IDS = frozenset({*ID_VECTORS, "grid", "gridsize", "laneid"})
_PURE_CALLS = frozenset({"len", "range", "min", "max", "abs", "int", "ceil", "floor", "grid", "gridsize"})


class Access(NamedTuple):
    node: cst.BaseExpression
    array: str
    indices: list[cst.BaseExpression]


def access_at(node: cst.CSTNode | None) -> Access | None:
    """A subscript of a name, or an atomic on one."""
    match node:
        case cst.Subscript(value=cst.Name(value=array)):
            return Access(node, array, items_of(node))
        case cst.Subscript(value=cst.Subscript() as row):
            return access_at(row)
        case cst.Call(args=[cst.Arg(cst.Name(value=array)), cst.Arg(index), _, *_]) if "atomic" in text_of(node.func):
            items = [each.value for each in index.elements] if isinstance(index, cst.Tuple) else [index]
            return Access(node, array, items)
    return None


def accesses_in(node: cst.CSTNode) -> list[Access]:
    return [access for each in walk(node) if (access := access_at(each))]


def allocation_of(code: Code, access: Access) -> cst.Call | None:
    """The call that makes an array, if it is a shared or a local one."""
    value = sole_value(code, next(name for name in nodes_in(access.node, cst.Name) if name.value == access.array))
    return next(filter(is_allocation, nodes_in(value, cst.Call)), None)


def is_allocation(call: cst.Call) -> bool:
    return text_of(call.func).replace("_", ".").endswith(("shared.array", "local.array", "shared.memory"))


def argument(call: cst.Call, position: int, name: str) -> cst.BaseExpression | None:
    named = [each for each in call.args if each.keyword and each.keyword.value == name]
    return next((each.value for each in (*named, *call.args[position : position + 1])), None)


def ids_behind(code: Code, node: cst.CSTNode) -> set[str]:
    """Which of `threadIdx`, `blockIdx` and their like a value is computed from. `grid` counts as both of those."""
    ids = {last_name(each) for each in behind(code, node)} & _IDS
    return ids | {"threadIdx", "blockIdx"} if "grid" in ids else ids


def is_pure(nodes: Sequence[cst.CSTNode]) -> bool:
    """Whether the nodes touch no array's cells, so that any thread may evaluate them at any time."""
    return not any(
        (isinstance(each, cst.Subscript) and last_name(each.value) != "shape")
        or (isinstance(each, cst.Call) and last_name(each.func) not in _PURE_CALLS)
        for each in nodes
    )


def is_in_kernel(code: Code, node: cst.CSTNode, finding: Finding) -> bool:
    """Whether a node is in the kernel itself. A device function may have callers that are out of sight."""
    function = code.function_of(node)
    return function is not None and function.name.value == finding.kernel


def has_barrier(node: cst.CSTNode) -> bool:
    return any(last_name(call.func).startswith("syncthreads") for call in nodes_in(node, cst.Call))


def sole_statement(node: cst.CSTNode) -> cst.BaseSmallStatement | None:
    """The one small statement that a line or a block holds."""
    match node:
        case cst.SimpleStatementLine(body=[only]) | cst.SimpleStatementSuite(body=[only]):
            return only
        case cst.IndentedBlock(body=[line]):
            return sole_statement(line)
    return None


def is_barrier(statement: cst.CSTNode) -> bool:
    match sole_statement(statement):
        case cst.Expr(value=cst.Call(func=function)):
            return last_name(function) == "syncthreads"
    return False


def spelling(code: Code, function: cst.FunctionDef, name: str) -> str | None:
    """How this file writes one of CUDA's names, such as `syncthreads`, if it has imported a way to."""
    for holder in (function, code.module):
        for each in nodes_in(holder, cst.Attribute):
            if each.attr.value in (name, *ID_VECTORS, "syncthreads", "shared"):
                return f"{text_of(each.value)}.{name}"
            if each.attr.value == "grid" and any(last_name(each.value).endswith(end) for end in ("cuda", "cu", "jit")):
                return f"{text_of(each.value)}.{name}"
    if name in names_in(code.module):
        return name
    jits = (each for decorator in function.decorators for each in nodes_in(decorator, cst.Attribute))
    return next((f"{text_of(each.value)}.{name}" for each in jits if each.attr.value in ("jit", "rawkernel")), None)


def under(test: cst.BaseExpression, statements: Sequence[cst.BaseStatement]) -> cst.If:
    """`if test:` round the statements. The blank lines and comments above the first stay above."""
    first, *rest = statements
    body = cst.IndentedBlock([first.with_changes(leading_lines=()), *rest])
    return cst.If(test, body, leading_lines=getattr(first, "leading_lines", ()))
