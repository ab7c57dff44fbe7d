"""Where a buffer's functions are, without parsing it."""

from functools import lru_cache

from warplint.frontend.outline import bare, function_bodies
from warplint.server.lines import lines_of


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
