"""Asks for checked fixes, and splits their new files into buffers. The public functions run in a worker process."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from warplint.checker import check
from warplint.server.drafts import Buffer, Drafts, path_of, sources_of, spot_of
from warplint.server.jobs import Flags, Mark

Changes = list[tuple[Buffer, str]]  # buffers, each with its new text


@dataclass(frozen=True)
class Rewrite:
    title: str
    safe: bool
    changes: Changes


def quick_fixes(drafts: Drafts, flags: Flags, mark: Mark) -> list[Rewrite]:
    from warplint.fixes import fixes_for  # LibCST stays out of the process that answers the editor

    sources, old = sources_of(drafts), mark.finding
    # The mark may be older than the text. One that several kernels share shows only in a check of them all.
    for only_kernels in ([old.kernel], []):
        for finding in check(path_of(old.place), sources=sources, only_kernels=only_kernels, **flags).findings:
            spot = spot_of(finding.place, drafts)
            is_there = spot == mark.spot.moved_to(spot.text) if mark.is_at_home else finding.place == old.place
            if finding.rule == old.rule and is_there:
                fixes = fixes_for(finding, sources, cache=False, **flags)
                return [Rewrite(fix.title, fix.safe, list(_changes(fix.texts, drafts))) for fix in fixes]
    return []


def safe_fixes(drafts: Drafts, flags: Flags, path: Path) -> Changes:
    from warplint.fixes import fix_all

    return list(_changes(fix_all(path, sources=sources_of(drafts), **flags).texts, drafts))


def _changes(texts: Mapping[Path, str], drafts: Drafts) -> Iterator[tuple[Buffer, str]]:
    for path, text in texts.items():
        if path in drafts and drafts[path].is_notebook:
            cells = ("".join(cell["source"]) for cell in json.loads(text)["cells"])
            yield from ((old, new) for old, new in zip(drafts[path].buffers, cells, strict=True) if old.text != new)
        elif path in drafts:
            yield drafts[path].buffers[0], text
        elif path.suffix != ".ipynb":  # the cells of a closed notebook have no addresses
            yield Buffer.of_file(path), text
