"""File patterns in the syntax of .gitignore, relative to one folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from warplint.results import UsageError


class Patterns:
    def __init__(self, folder: Path, lines: Iterable[str]) -> None:
        from pathspec import GitIgnoreSpec

        self._folder, self._prefix, self._lines = folder, os.path.join(folder, ""), list(lines)
        try:
            self._spec = GitIgnoreSpec.from_lines(self._lines)
        except (ValueError, re.error) as error:
            raise UsageError(f"bad file pattern: {error}") from error

    def verdict(self, path: str, is_folder: bool = False) -> bool | None:
        """True if a pattern takes the path, False if a `!` pattern gives it back, None if none speaks of it."""
        if not path.startswith(self._prefix):
            return None
        return self._spec.check_file(path.removeprefix(self._prefix) + "/" * is_folder).include

    def sparing(self, folder: str) -> Patterns:
        """These patterns without those that take all of `folder`."""
        if not self.verdict(folder, True):
            return self
        kept = [line for line in self._lines if not Patterns(self._folder, [line]).verdict(folder, True)]
        return Patterns(self._folder, kept)


def read_gitignore(folder: Path, file: Path) -> Patterns:
    """As git does, this passes over a file that it cannot read and a line that is no pattern."""
    try:
        lines = file.read_text("utf-8-sig", "surrogateescape").splitlines()
    except OSError:
        lines = []
    try:
        return Patterns(folder, lines)
    except UsageError:
        return Patterns(folder, filter(_is_pattern, lines))


def _is_pattern(line: str) -> bool:
    try:
        Patterns(Path(), [line])
    except UsageError:
        return False
    return True
