"""Notices changes to the settings on disk. It polls, because several editors tell a server of no such change."""

import asyncio
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from warplint.project import baseline

POLL_SECONDS = 0.5
_NAMES = ("warplint.toml", "pyproject.toml", baseline.DEFAULT_NAME)


class SettingsWatch:
    def __init__(self, named: Iterable[Path]) -> None:
        self._named = set(named)
        self._stamps: dict[Path, tuple[int, int] | None] = {}

    def follow(self, open_files: Iterable[Path]) -> None:
        """Watch every place where settings for these files are, or could appear."""
        places = self._named.union(folder / name for file in open_files for folder in file.parents for name in _NAMES)
        self._stamps = {place: self._stamps[place] if place in self._stamps else _stamp(place) for place in places}

    async def run(self, on_change: Callable[[], None]) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            before, self._stamps = self._stamps, {place: _stamp(place) for place in self._stamps}
            if self._stamps != before:
                on_change()


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size
