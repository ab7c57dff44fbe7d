"""Lines as the protocol counts them, and where they go when a text is edited."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


class Hunk(NamedTuple):
    """These lines of the old text became these of the new."""

    old: range
    new: range


@lru_cache(maxsize=32)
def lines_of(text: str) -> tuple[str, ...]:
    """With their ends. Unlike `str.splitlines`, this knows that a form feed or U+2028 ends no line."""
    lines = tuple(_LINE.findall(text))
    return (*lines, "") if not text or text[-1] in "\r\n" else lines


@lru_cache(maxsize=32)
def hunks(old_text: str, new_text: str) -> tuple[Hunk, ...]:
    old, new = lines_of(old_text), lines_of(new_text)
    head = _common_prefix(old, new)  # most edits are small, and difflib is quadratic
    tail = _common_prefix(old[head:][::-1], new[head:][::-1])
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    return tuple(
        Hunk(range(head + old_start, head + old_end), range(head + new_start, head + new_end))
        for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes()
        if kind != "equal"
    )


def moved_line(line: int, old_text: str, new_text: str) -> int | None:
    """The number that a line has in the new text, or none if it was changed."""
    shift = 0
    for hunk in hunks(old_text, new_text):
        if line in hunk.old:
            return None
        if hunk.old.stop <= line:
            shift = hunk.new.stop - hunk.old.stop
    return line + shift


def _common_prefix(left: tuple[str, ...], right: tuple[str, ...]) -> int:
    differing = (count for count, (one, other) in enumerate(zip(left, right, strict=False)) if one != other)
    return next(differing, min(len(left), len(right)))
