"""A file's syntax tree, and the questions about it that every fix asks."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import libcst as cst
from libcst.metadata import MetadataWrapper, ParentNodeProvider, PositionProvider

from warplint.fixes.source import Source
from warplint.results import InputError, Place

_Node = TypeVar("_Node", bound=cst.CSTNode)
_EMPTY = cst.Module([])
_WALKS_KEPT = 256  # LibCST rebuilds a node to list its children, and the same scopes are searched again and again


class Code:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self.source = path, Source(path, text)
        self.module = cst.parse_module(self.source.code)
        wrapper = MetadataWrapper(self.module, unsafe_skip_copy=True)
        self.positions, self.parents = wrapper.resolve(PositionProvider), wrapper.resolve(ParentNodeProvider)

    def at(self, place: Place, kind: type[_Node]) -> _Node | None:
        """The node of a kind that starts at a place, and comes nearest to its length."""
        start = self.source.position(place)
        length = (place.end_line - place.line, place.end_column - place.column)
        distances = {
            node: (abs(at.end.line - at.start.line - length[0]), abs(at.end.column - at.start.column - length[1]))
            for node, at in self.positions.items()
            if (at.start.line, at.start.column) == start and isinstance(node, kind)
        }
        return min(distances, key=distances.__getitem__, default=None)

    def line_of(self, node: cst.CSTNode) -> int:
        return self.positions[node].start.line

    def outwards(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        """The node, and then all that hold it."""
        yield node
        while node in self.parents:
            yield (node := self.parents[node])

    def around(self, node: cst.CSTNode, kind: type[_Node]) -> _Node | None:
        return next((each for each in self.outwards(node) if isinstance(each, kind)), None)

    def function_of(self, node: cst.CSTNode) -> cst.FunctionDef | None:
        return self.around(self.parents.get(node, node), cst.FunctionDef)

    def statements_around(self, node: cst.CSTNode) -> list[cst.BaseStatement]:
        """The statements of its function that hold a node, innermost first. An `elif` is part of its `if`."""
        found = []
        for each in self.outwards(node):
            if isinstance(each, cst.FunctionDef):
                break
            if isinstance(each, cst.BaseStatement) and isinstance(self.parents[each], cst.IndentedBlock | cst.Module):
                found.append(each)
        return found

    def block_of(self, statement: cst.BaseStatement) -> list[cst.BaseStatement]:
        """The statement and those beside it."""
        block = self.parents[statement]
        assert isinstance(block, cst.IndentedBlock | cst.Module)
        return list(block.body)


def parse(path: Path, text: str) -> Code | None:
    try:
        code = Code(path, text)
    except (InputError, cst.ParserSyntaxError, cst.CSTValidationError, RecursionError):
        return None
    return code if code.module.code == code.source.code else None  # or else lines that no fix touches would change


@lru_cache(_WALKS_KEPT)
def walk(node: cst.CSTNode) -> list[cst.CSTNode]:
    """A node and all under it, in the order of the source."""
    found, pending = [], [node]
    while pending:
        found.append(each := pending.pop())
        pending += reversed(each.children)
    return found


def nodes_in(node: cst.CSTNode, kind: type[_Node]) -> Iterator[_Node]:
    return (each for each in walk(node) if isinstance(each, kind))


def text_of(node: cst.CSTNode) -> str:
    return _EMPTY.code_for_node(node)


def last_name(node: cst.CSTNode) -> str:
    """`b` for both `b` and `a.b`."""
    return node.attr.value if isinstance(node, cst.Attribute) else node.value if isinstance(node, cst.Name) else ""


def names_in(node: cst.CSTNode) -> set[str]:
    return {name.value for name in nodes_in(node, cst.Name)}


def items_of(subscript: cst.Subscript) -> list[cst.BaseExpression]:
    """What stands between the brackets, or nothing if a slice does."""
    items = [each.slice.value for each in subscript.slice if isinstance(each.slice, cst.Index) and not each.slice.star]
    return items if len(items) == len(subscript.slice) else []


def operand(node: cst.BaseExpression) -> str:
    """An expression's text, in parentheses unless it binds more tightly than any operator."""
    is_atom = isinstance(node, cst.Name | cst.Attribute | cst.Subscript | cst.Call | cst.BaseNumber)
    return text_of(node) if is_atom or node.lpar else f"({text_of(node)})"


def expression(text: str) -> cst.BaseExpression:
    return cst.parse_expression(f"({text})" if "\n" in text else text)
