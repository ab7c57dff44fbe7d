"""Which kernels an edit most likely bears on. They are checked first, and the rest once the typing stops."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from warplint.server.drafts import Draft, Spot
from warplint.server.lines import hunks
from warplint.server.scopes import code_lines, outer_functions


@dataclass(frozen=True)
class Focus:
    kernels: set[str]
    regions: tuple[tuple[str, range], ...]  # a buffer's address and lines: what was edited, and those kernels

    def holds(self, spot: Spot) -> bool:
        return any(spot.uri == uri and spot.line in lines for uri, lines in self.regions)


def focus_of(draft: Draft, before: Draft, known_kernels: Collection[str] | None) -> Focus:
    """The kernels that the edited functions define or name. With none known yet, any function may be one."""
    texts_before = {each.uri: each.text for each in before.buffers}
    edited: list[tuple[str, range]] = []
    definitions: list[tuple[str, range, set[str]]] = []
    kernels: set[str] = set()
    for buffer in (each for each in draft.buffers if each.is_code):
        code, functions = code_lines(buffer.text), outer_functions(buffer.text)
        definitions += [(buffer.uri, lines, _found(r"\bdef\s+(\w+)", code, lines)) for lines in functions]
        for _, new in hunks(texts_before.get(buffer.uri, ""), buffer.text):
            touched = [lines for lines in functions if lines.start < new.stop and new.start <= lines.stop] or [new]
            edited += [(buffer.uri, lines) for lines in touched]
            for lines in touched:
                if known_kernels is None:
                    kernels |= _found(r"\bdef\s+(\w+)", code, lines)
                else:
                    kernels |= _found(r"\w+", code, lines).intersection(known_kernels)
    defining = [(uri, lines) for uri, lines, names in definitions if names & kernels]
    return Focus(kernels, (*edited, *defining))


def _found(pattern: str, code: list[str], lines: range) -> set[str]:
    return set(re.findall(pattern, "\n".join(code[lines.start : lines.stop])))
