"""The editor's unsaved files as plain values, and places in them that survive an edit."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from tokenize import detect_encoding

from warplint.results import Place
from warplint.server.lines import lines_of, moved_line


@dataclass(frozen=True)
class Buffer:
    """The text of a file, or of one cell of a notebook."""

    uri: str
    text: str
    is_code: bool = True

    @staticmethod
    def of_file(path: Path) -> Buffer:
        content = path.read_bytes()
        return Buffer(path.as_uri(), content.decode(detect_encoding(BytesIO(content).readline)[0], "replace"))


@dataclass(frozen=True)
class Draft:
    path: Path
    buffers: tuple[Buffer, ...]
    is_notebook: bool = False

    @property
    def source(self) -> str:
        """What the file would hold if it were saved."""
        if not self.is_notebook:
            return self.buffers[0].text
        cells = [
            {"cell_type": "code" if each.is_code else "markdown", "source": each.text.splitlines(keepends=True)}
            for each in self.buffers
        ]
        return json.dumps({"cells": cells}, indent=1, ensure_ascii=False)


Drafts = Mapping[Path, Draft]


def sources_of(drafts: Drafts) -> dict[Path, str]:
    return {path: draft.source for path, draft in drafts.items()}


def path_of(place: Place) -> Path:
    return Path(os.path.abspath(place.path))


@dataclass(frozen=True)
class Spot:
    """A stretch of a buffer, with the text that it counts in. Lines and code points count from 0."""

    uri: str
    text: str
    line: int
    column: int
    end_line: int
    end_column: int

    def moved_to(self, text: str) -> Spot | None:
        """The same stretch in a later text of the buffer, or none if its first line was changed."""
        if (line := moved_line(self.line, self.text, text)) is None:
            return None
        if (end_line := moved_line(self.end_line, self.text, text)) is None:
            return Spot(self.uri, text, line, self.column, line, len(lines_of(text)[line].rstrip()))
        return replace(self, text=text, line=line, end_line=end_line)


def spot_of(place: Place, drafts: Drafts) -> Spot:
    path = path_of(place)
    if path in drafts:
        buffer = drafts[path].buffers[max(place.cell - 1, 0)]
    elif place.cell:  # the cells of a closed notebook have no addresses
        return Spot(path.as_uri(), "", 0, 0, 0, 0)
    else:
        buffer = Buffer.of_file(path)
    return Spot(buffer.uri, buffer.text, place.line - 1, place.column - 1, place.end_line - 1, place.end_column - 1)
