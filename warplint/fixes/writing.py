"""Puts fixed text on disk, or shows how it differs."""

from __future__ import annotations

import difflib
import io
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from warplint.fixes.files import Snapshot, replace_content
from warplint.fixes.fixing import Fixed


@dataclass
class Written:
    failed: dict[Path, str] = field(default_factory=dict)  # the files that are as they were, and why
    unlinked: list[Path] = field(default_factory=list)  # those with a hard link elsewhere, which keeps the old text


def write(fixed: Fixed) -> Written:
    """Write each changed file that was read from disk, whole or not at all. One failure does not stop the others."""
    names: dict[tuple[int, int], set[Path]] = {}
    files: dict[Path, tuple[tuple[int, int], int]] = {}
    for path in fixed.result.paths:
        with suppress(OSError):  # reported below, if the file was to be written
            status = path.stat()
            files[path] = (status.st_dev, status.st_ino), status.st_nlink
            names.setdefault(files[path][0], set()).add(path.resolve())
    written, done = Written(), set()
    for path in sorted(fixed.texts.keys() & fixed.snapshots.keys()):
        snapshot = fixed.snapshots[path]
        if path not in files:
            written.failed[path] = "it is gone"
        elif (file := files[path][0]) not in done:
            try:
                replace_content(sorted(names[file]), snapshot.content, snapshot.encoded(fixed.texts[path]))
            except OSError as error:
                written.failed[path] = error.strerror or str(error)
            else:
                done.add(file)
                written.unlinked += [path] * (files[path][1] > len(names[file]))
    return written


def diff(name: str, snapshot: Snapshot, text: str) -> Iterator[bytes]:
    """The lines of a unified diff, in the file's own bytes, so that `patch -p0` takes it."""
    old, new = (io.BytesIO(content).readlines() for content in (snapshot.content, snapshot.encoded(text)))
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, os.fsencode(name), os.fsencode(name)):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
