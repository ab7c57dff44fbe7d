"""A file's Python code for LibCST, and the way from changed code back to the file's own text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from warplint.checker import as_utf8
from warplint.frontend.parse import parses
from warplint.project.document import read_document
from warplint.results import Place

_CELL_MARK = "#\x1ecell\n"  # a comment that no one writes, so that changed code can be cut into cells again
_LINE = re.compile(r"([^\r\n]*)(\r\n?|\n|\Z)")
_JSON_GAP = re.compile(r"[\s,:]*")


class Source:
    def __init__(self, path: Path, text: str) -> None:
        self._text = text
        self._document = document = read_document(str(path), as_utf8(text).encode(errors="replace"), parses)
        starts = [start for start, _ in document.cells] or [0]
        self._parts = [document.lines[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
        self.code = "".join(_CELL_MARK * bool(document.cells) + "\n".join(part) + "\n" for part in self._parts)

    def position(self, place: Place) -> tuple[int, int]:
        """Where a place starts in `code`, as LibCST counts."""
        cells = {number: (start, marks) for marks, (start, number) in enumerate(self._document.cells, 1)}
        start, marks = cells.get(place.cell, (0, 0))
        _, shift = self._document.shown.get(start + place.line - 1, ("", 0))
        return start + marks + place.line, place.column - 1 - shift

    def rewritten(self, code: str) -> str | None:
        """The file's text with the lines in which `code` differs. All other lines stay as they are."""
        if not self._document.cells:
            return _patched(self._text, self._parts[0], code.split("\n")[:-1])
        new_parts = [part.split("\n")[:-1] for part in code.split(_CELL_MARK)[1:]]
        if len(new_parts) != len(self._parts):
            return None
        text = self._text
        for (_, number), old, new in zip(self._document.cells, self._parts, new_parts, strict=True):
            if old != new:
                start, end = _json_span(text, "cells", number - 1, "source")
                if (source := _patched("".join(json.loads(text[start:end])), old, new)) is None:
                    return None
                text = text[:start] + _in_the_style_of(text[start:end], source) + text[end:]
        return text


def _patched(text: str, old: list[str], new: list[str]) -> str | None:
    """`old` is the lines of `text` as Python sees them: without their ends, and without a notebook's magics."""
    lines: list[tuple[str, str]] = _LINE.findall(text)
    ending = lines[0][1] or "\n"
    result: list[tuple[str, str]] = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        ending = lines[min(start, len(lines) - 1)][1] or ending
        own, seen, wanted = lines[start:end], old[start:end], new[new_start:new_end]
        if tag == "equal":
            result += own
        elif [line for line, _ in own] == seen:
            result += [(line, ending) for line in wanted]
        elif len(own) == len(wanted) == 1 and own[0][0].endswith(seen[0]):  # such as a launch after `%timeit`
            result.append((own[0][0].removesuffix(seen[0]) + wanted[0], ending))
        else:
            return None
    last = lines[len(old) - 1][1]  # the text ends as it did
    return "".join(line + (end or ending) for line, end in result[:-1]) + result[-1][0] + last


def _json_span(text: str, *steps: str | int) -> tuple[int, int]:
    """Where a nested value stands. Only that is replaced, so outputs and metadata keep their very bytes."""
    span = text.index("{"), len(text)
    for step in steps:
        items = list(_json_items(text, span[0]))
        if isinstance(step, int):
            span = items[step]
        else:
            pairs = zip(items[::2], items[1::2], strict=True)
            span = {json.loads(text[slice(*key)]): value for key, value in pairs}[step]
    return span


def _json_items(text: str, opening: int) -> Iterator[tuple[int, int]]:
    """The items of an array, or the keys and values of an object."""
    end = opening + 1
    while (gap := _JSON_GAP.match(text, end)) and text[gap.end()] not in "]}":
        _, end = json.JSONDecoder().raw_decode(text, gap.end())
        yield gap.end(), end


def _in_the_style_of(old: str, source: str) -> str:
    """A cell's source as JSON: one string or a list of lines, laid out as before."""
    if not old.startswith("["):
        return json.dumps(source, ensure_ascii=old.isascii())
    lines = [json.dumps(line + end, ensure_ascii=old.isascii()) for line, end in _LINE.findall(source) if line or end]
    items = list(_json_items(old, 0))
    opening, closing = old[: items[0][0]], old[items[-1][1] :]
    separator = old[items[0][1] : items[1][0]] if len(items) > 1 else f",{opening[1:]}"
    return opening + separator.join(lines) + closing
