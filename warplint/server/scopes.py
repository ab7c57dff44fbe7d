"""Where a buffer's functions are, and the names in one of them."""

import ast
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from warplint.frontend.outline import bare, function_bodies
from warplint.server.lines import lines_of


class Mention(NamedTuple):
    name: str
    line: int
    column: int
    is_set: bool


@lru_cache(maxsize=8)
def code_lines(text: str) -> list[str]:
    """Without strings and comments."""
    return bare("\n".join(line.rstrip("\r\n") for line in lines_of(text))).split("\n")


@lru_cache(maxsize=8)
def outer_functions(text: str) -> list[range]:
    return [range(body.def_line, body.end) for body in function_bodies(code_lines(text))]


def function_at(text: str, line: int) -> range:
    """The lines of the innermost function that holds a line."""
    code, found = code_lines(text), range(line, line + 1)
    functions = outer_functions(text)
    while holder := next((lines for lines in functions if line in lines), None):
        found, start = holder, holder.start + 1
        functions = [range(start + b.def_line, start + b.end) for b in function_bodies(code[start : holder.stop])]
    return found


def mentions_in(text: str, function: range) -> Iterator[Mention]:
    lines = lines_of(text)[function.start : function.stop]
    header = "if True:\n" if lines[0][0] in " \t" else "\n"
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(header + "".join(lines))
    except (SyntaxError, ValueError):  # such as syntax newer than this Python
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Name | ast.arg):
            line = node.lineno - 2
            column = len(lines[line].encode()[: node.col_offset].decode())
            if isinstance(node, ast.arg):
                yield Mention(node.arg, function.start + line, column, True)
            else:
                yield Mention(node.id, function.start + line, column, isinstance(node.ctx, ast.Store))
