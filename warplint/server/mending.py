"""Makes half-typed text fit to analyse, by taking back just the edits that break its syntax."""

from collections.abc import Sequence
from dataclasses import replace

from warplint.project.document import read_document
from warplint.results import InputError
from warplint.server.drafts import Buffer, Draft
from warplint.server.lines import Hunk, hunks, lines_of

MAX_TRIES = 12  # each costs a parse of the file


def mended(draft: Draft, earlier: Draft) -> Draft:
    """`earlier` is what this returned last time. A buffer that has never parsed is left as it is."""
    before = {each.uri: each.text for each in earlier.buffers}
    buffers = tuple(_mended_buffer(draft, each, before.get(each.uri, "")) for each in draft.buffers)
    return replace(draft, buffers=buffers)


def _mended_buffer(draft: Draft, buffer: Buffer, before: str) -> Buffer:
    def parses(text: str) -> bool:
        return _parses(replace(draft, buffers=(replace(buffer, text=text),)))

    if buffer.text == before or parses(buffer.text) or not parses(before):
        return buffer
    edits = hunks(before, buffer.text)
    kept: list[Hunk] = []
    for hunk in edits[:MAX_TRIES] if len(edits) > 1 else ():
        if parses(_with_only([*kept, hunk], before, buffer.text)):
            kept.append(hunk)
    return replace(buffer, text=_with_only(kept, before, buffer.text))


def _with_only(kept: Sequence[Hunk], before: str, after: str) -> str:
    lines = list(lines_of(before))
    for old, new in reversed(kept):
        lines[old.start : old.stop] = lines_of(after)[new.start : new.stop]
    return "".join(lines)


def _parses(draft: Draft) -> bool:
    from warplint.frontend.parse import parses  # LibCST stays out of the process that answers the editor

    try:
        return not read_document(str(draft.path), draft.source.encode(errors="replace"), parses).broken
    except InputError:
        return False
