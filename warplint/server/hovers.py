"""Hovers and inlay hints, from the notes on a file."""

from __future__ import annotations

import asyncio
import re

from lsprotocol import types

from warplint.output.terminal import harmless
from warplint.server.editor import Editor
from warplint.server.notes import Note, notes_on

MAX_NOTES = 4  # in one hover: a kernel may have many launches
HINT_DELAY_SECONDS = 0.3  # editors ask for hints at every keystroke, when the findings should come first


async def hover(editor: Editor, params: types.HoverParams) -> types.Hover | None:
    notes = await _notes(editor, params.text_document.uri)
    under = [(where, note) for where, note in notes if where.start <= params.position < where.end]
    if not under:
        return None
    # Of the innermost, the longest: an array's name is a variable too, but what matters there is the access.
    chosen = max((where for where, _ in under), key=lambda where: (where.start, where.end))
    return types.Hover(_markup(editor, [note for where, note in under if where == chosen]), chosen)


async def inlay_hints(editor: Editor, params: types.InlayHintParams) -> list[types.InlayHint]:
    hints: dict[tuple[int, int], types.InlayHint] = {}
    for where, note in await _notes(editor, params.text_document.uri, HINT_DELAY_SECONDS):
        if note.hint and params.range.start <= where.end <= params.range.end:
            hint = types.InlayHint(where.end, note.hint, tooltip=_markup(editor, [note]), padding_left=True)
            hints.setdefault((where.end.line, where.end.character), hint)  # `a[i] += 1` reads and writes
    return [hints[position] for position in sorted(hints)]


async def _notes(editor: Editor, uri: str, delay: float = 0) -> list[tuple[types.Range, Note]]:
    draft, document = editor.documents.draft_of(uri), editor.documents.opened(uri)
    if draft is None or document is None:
        return []
    await asyncio.sleep(delay)
    notes = [
        note for note in await editor.session.ask(draft, notes_on, draft.path) or [] if note.spot.uri == document.uri
    ]
    return [(where, note) for note in notes if (where := editor.documents.range_of(note.spot))]


def _markup(editor: Editor, notes: list[Note]) -> types.MarkupContent:
    parts = [note.text for note in notes[:MAX_NOTES]] + [f"and {len(notes) - MAX_NOTES} more"] * (
        len(notes) > MAX_NOTES
    )
    text = "\n".join(map(harmless, "\n\n".join(parts).split("\n")))
    if types.MarkupKind.Markdown not in editor.supports("text_document.hover.content_format", ()):
        return types.MarkupContent(types.MarkupKind.PlainText, text)
    # In a fence longer than any of its own, a name or a path from the user's code can be no link, image or HTML.
    fence = "`" + max(["``", *re.findall("`+", text)], key=len)
    return types.MarkupContent(types.MarkupKind.Markdown, f"{fence}text\n{text}\n{fence}")
