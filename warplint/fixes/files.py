"""Reads a file so that it can be written back as it was, and writes it whole or not at all."""

from __future__ import annotations

import errno
import io
import os
import shutil
import tempfile
import tokenize
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Snapshot:
    content: bytes
    encoding: str  # `utf-8-sig` where there is a byte-order mark
    text: str  # with the file's own line ends

    @classmethod
    def of(cls, content: bytes) -> Snapshot | None:
        """None unless the text gives the same bytes again. A few encodings spell one character in two ways."""
        try:
            encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
            snapshot = cls(content, encoding, content.decode(encoding))
            return snapshot if snapshot.encoded(snapshot.text) == content else None
        except (SyntaxError, UnicodeError, LookupError):
            return None

    def encoded(self, text: str) -> bytes:
        return text.encode(self.encoding)


def replace_content(names: Sequence[Path], old: bytes, new: bytes) -> None:
    """Write one file, which has all these names as hard links. Raises `OSError` unless it still holds `old`."""
    first = names[0]
    if not os.access(first, os.W_OK):  # a rename would get round the permission
        raise OSError(errno.EACCES, "it is read-only")
    with tempfile.TemporaryDirectory(prefix=".warplint-", dir=first.parent) as folder:
        draft = Path(folder, "draft")
        with draft.open("wb") as file:
            file.write(new)
            file.flush()
            os.fsync(file.fileno())
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(draft, first.stat().st_uid, first.stat().st_gid)
        shutil.copystat(first, draft)
        os.utime(draft)
        if any(name.read_bytes() != old for name in names):
            raise OSError(errno.ESTALE, "it changed while warplint was running")
        for other in names[1:]:
            os.link(draft, link := Path(folder, "link"))
            os.replace(link, other)
        os.replace(draft, first)
