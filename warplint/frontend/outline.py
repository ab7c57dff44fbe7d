"""Finds the bodies of a module's outermost functions, so that each is parsed only if it is needed."""

import re
from dataclasses import dataclass

_STRING_OR_COMMENT = re.compile(
    r"""\#[^\n]*
    |\"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\" | '''(?:[^'\\]++|\\.|'(?!''))*+'''
    |"(?:[^"\\\n]++|\\.)*+" | '(?:[^'\\\n]++|\\.)*+'""",
    re.VERBOSE | re.DOTALL,
)
_DEF = re.compile(r"\s*(?:async\s+)?def\s+(\w+)")


@dataclass(frozen=True)
class Body:
    """Lines count from 0, and `end` is past the last one."""

    def_line: int
    name_column: int
    start: int
    end: int


def bare(text: str) -> str:
    """The code alone, line for line. A string becomes a pair of braces, which keeps its lines joined."""
    return _STRING_OR_COMMENT.sub(lambda m: "" if m[0][0] == "#" else "{" + "\n" * m[0].count("\n") + "}", text)


def function_bodies(bare_lines: list[str]) -> list[Body]:
    bodies = []
    depth, joined = 0, False
    header: tuple[int, int] | None = None  # of the function that is open
    indent = start = end = 0
    for number, line in enumerate(bare_lines):
        code = line.strip()
        if not code:
            continue
        if depth <= 0 and not joined:
            margin = line[: len(line) - len(line.lstrip())].rpartition("\f")[2]
            width = len(margin.expandtabs())
            if header and width <= indent:
                bodies += [Body(*header, start, end)] * (0 < start < end)
                header = None
            if not header and (match := _DEF.match(line)):
                header, indent, start = (number, match.start(1)), width, 0
        depth += code.count("(") + code.count("[") + code.count("{")
        depth -= code.count(")") + code.count("]") + code.count("}")
        joined, end = code.endswith("\\"), number + 1
        if header and not start and depth <= 0 and not joined:
            header, start = (header if code.endswith(":") else None), end
    if header and 0 < start < end:
        bodies.append(Body(*header, start, end))
    return bodies
