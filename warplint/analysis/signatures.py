"""The argument types that a kernel's decorator declares."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Callable

from warplint.analysis.static_types import VARYING, Known, Type, array_of, number_of
from warplint.ir import syntax
from warplint.ir.values import External, Jitted, Namespace, Value, dtype_of

Signature = tuple[Type, ...]


def declared_signatures(jitted: Jitted) -> list[Signature]:
    """All of them, or none where one cannot be read."""
    definition = jitted.function.definition
    if all(isinstance(each, str) for each in jitted.signatures):
        texts: list[str] = list(jitted.signatures)
    else:
        calls = [each for each in definition.decorators if isinstance(each, syntax.Call) and each.args]
        if len(calls) != 1:
            return []
        given = calls[0].args[0]
        listed = given.items if isinstance(given, syntax.Display) and given.kind == "list" else [given]
        texts = [node.span.code() for node in listed]
    from_strings = any(isinstance(each, str) for each in jitted.signatures)
    signatures = [_parsed(text, _numba_type if from_strings else jitted.function.scope.lookup) for text in texts]
    return signatures if all(len(each) == len(definition.parameters) for each in signatures) else []


def _numba_type(name: str) -> Value:
    return External(f"numba.{name}")


def _parsed(text: str, lookup: Callable[[str], Value]) -> Signature:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        return ()
    if isinstance(tree, ast.Call):  # only a return type may be called, not a function that builds a signature
        result = _resolved(tree.func, lookup)
        if not isinstance(result, External) or result.name.rpartition(".")[2] not in ("void", "none"):
            return ()
    arguments = tree.args if isinstance(tree, ast.Call) else tree.elts if isinstance(tree, ast.Tuple) else []
    return tuple(_declared(argument, lookup) for argument in arguments)


def _declared(node: ast.expr, lookup: Callable[[str], Value]) -> Type:
    element = _resolved(node.value if isinstance(node, ast.Subscript) else node, lookup)
    # Numba's `float_` has had another width than NumPy's.
    dtype = dtype_of(element) if isinstance(element, External) and not element.name.endswith("float_") else None
    if not isinstance(node, ast.Subscript):
        return number_of(dtype, Known.AT_RUN_TIME) if dtype else VARYING
    axes = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    return array_of(dtype, len(axes)) if all(isinstance(axis, ast.Slice) for axis in axes) else VARYING


def _resolved(node: ast.expr, lookup: Callable[[str], Value]) -> Value:
    if isinstance(node, ast.Attribute):
        owner = _resolved(node.value, lookup)
        if isinstance(owner, External):
            return External(f"{owner.name}.{node.attr}")
        return owner.lookup(node.attr) if isinstance(owner, Namespace) else None
    return lookup(node.id) if isinstance(node, ast.Name) else None
