"""Writes the comment that ignores a finding."""

import re
import tokenize
from contextlib import suppress

from warplint.server.lines import lines_of

_OPEN_IGNORE = re.compile(r"#\s*warplint\s*:\s*ignore\s*\[[^\]]*[^\]\s,](?=[\s,]*\])")


def with_ignore(text: str, line: int, rule: str) -> str:
    lines = list(lines_of(text))
    line, comment_column = _place_for_comment(lines, line)
    code = lines[line].rstrip("\r\n")
    if comment_column is not None and (known := _OPEN_IGNORE.search(code, comment_column)):
        changed = f"{code[: known.end()]}, {rule}{code[known.end() :]}"
    else:
        changed = f"{code.rstrip()}  # warplint: ignore[{rule}]"
    lines[line] = changed + lines[line][len(code) :]
    return "".join(lines)


def _place_for_comment(lines: list[str], line: int) -> tuple[int, int | None]:
    """The first line from `line` on that ends neither in a string nor in a backslash, and where its comment starts."""
    plain = (each.rstrip("\r\n") + "\n" for each in lines)
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(plain.__next__):
            if token.start[0] > line and token.type in (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE):
                return token.start[0] - 1, token.start[1] if token.type == tokenize.COMMENT else None
    return line, None
