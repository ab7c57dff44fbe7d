"""Colour, widths, and text that is safe to show."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TextIO

Role = Literal["error", "warning", "success", "frame", "strong"]
_CODES: dict[Role, str] = {"error": "1;31", "warning": "1;33", "success": "1;32", "frame": "1;34", "strong": "1"}


@dataclass(frozen=True)
class Palette:
    coloured: bool = False

    def __call__(self, role: Role, text: str) -> str:
        return f"\x1b[{_CODES[role]}m{text}\x1b[0m" if self.coloured and text else text


def palette_for(stream: TextIO | None, choice: str) -> Palette:
    """`choice` is `always`, `never` or `auto`. Output to a named file has no stream."""
    if choice != "auto":
        return Palette(choice == "always")
    if stream is None or os.environ.get("NO_COLOR"):
        return Palette(False)
    return Palette(bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb"))


def harmless(text: str) -> str:
    """Spell out what could move the cursor, start a line or reverse the text: ESC becomes `\\x1b`."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def width(text: str) -> int:
    """How many cells of a terminal printable text takes."""
    spacing = (character for character in text if not unicodedata.combining(character))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)
