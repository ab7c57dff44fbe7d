"""A reproduction as a file, with how to run it at the top."""

import shlex
from collections.abc import Iterator

from warplint.inspection.model import Reproduction
from warplint.output.figures import where
from warplint.output.terminal import harmless

# The first two lines hold nothing of the user's, since Python would read an encoding from them.
_MARK = "# Written by `warplint repro`.\n#\n"


def render(made: Reproduction, name: str) -> str:
    lines = [title(made), "", *advice(made, name)]
    return _MARK + "".join(f"# {harmless(line)}".rstrip() + "\n" for line in lines) + "\n" + made.script


def is_ours(content: bytes) -> bool:
    return content.startswith(_MARK.encode())


def title(made: Reproduction) -> str:
    return f"{made.finding.rule} at {where(made.finding.place)}: {made.finding.message}"


def advice(made: Reproduction, name: str) -> Iterator[str]:
    if made.hang:
        yield f"Warning: this script can hang, because {made.hang}."
        yield "Run it under a time limit, such as `timeout 60`, and not on a GPU that drives a display."
    for recipe in made.recipes:
        yield f"With {recipe.tool}, {recipe.shows}:"
        yield f"    {recipe.command} {shlex.quote('./' * name.startswith('-') + name)}"
    if not made.recipes:
        yield "No run-time tool shows this fault."
    yield from made.notes
