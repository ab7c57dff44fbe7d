"""The cache on disk: a folder of JSON records, marked so that git and backup tools pass over it."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from warplint.project.stamps import digest, digest_of

DEFAULT_NAME = ".warplint_cache"
MAX_RECORDS = 256
MAX_BYTES = 64 * 2**20
_MARKERS = {".gitignore": "*\n", "CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55\n"}
_OURS = r"warplint-[a-z]+-[0-9a-f]{16}\.jsonl(?:\.\w+\.tmp)?"


def default(project_root: Path | None) -> Path:
    return (project_root or Path.cwd()) / DEFAULT_NAME


def prepare(folder: Path) -> Path | None:
    """The folder, or None if it cannot be made: a read-only checkout is checked without a cache."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if next(folder.iterdir(), None) is None:  # never hide from git a folder that holds the user's own files
            for name, text in _MARKERS.items():
                (folder / name).write_text(text)
    except OSError:
        return None
    return folder


class Record:
    """Two lines of JSON: a checksum, and the data. A record that is damaged or of another `version` reads as None."""

    def __init__(self, folder: Path, kind: str, key: object, version: str) -> None:
        self._file, self._version = folder / f"warplint-{kind}-{digest_of(key)}.jsonl", version

    def read(self) -> Any:
        with suppress(OSError, ValueError):
            checksum, _, data = self._file.read_bytes().partition(b"\n")
            if checksum == self._checksum(data):
                return json.loads(data)
        return None

    def write(self, value: object) -> None:
        """Writes beside the record and renames, so that another run reads either the old one or the new."""
        data = json.dumps(value, separators=(",", ":")).encode() + b"\n"
        draft = Path(f"{self._file}.{os.urandom(8).hex()}.tmp")
        with suppress(OSError):
            try:
                draft.write_bytes(self._checksum(data) + b"\n" + data)
                draft.replace(self._file)
            finally:
                draft.unlink(missing_ok=True)
            _prune(self._file.parent)

    def _checksum(self, data: bytes) -> bytes:
        return json.dumps(digest_of(self._file.name, self._version, digest(data))).encode()


def _prune(folder: Path) -> None:
    """Keep the records that were written last, and at least the few that one project needs."""
    records = [entry for entry in os.scandir(folder) if re.fullmatch(_OURS, entry.name)]
    size = 0
    for count, entry in enumerate(sorted(records, key=lambda entry: -entry.stat().st_mtime_ns), 1):
        size += entry.stat().st_size
        if count > MAX_RECORDS or (size > MAX_BYTES and count > 4):
            os.unlink(entry)
