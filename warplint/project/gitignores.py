"""Which entries of a folder git ignores. The answers are kept, since matching would dominate a warm run."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from warplint.project.patterns import Patterns, read_gitignore
from warplint.project.stamps import digest, digest_of


class Gitignore:
    """One file of patterns. Those that take all of `top` are left out: a folder that is asked for is not ignored."""

    def __init__(self, folder: Path, file: Path, top: Path) -> None:
        self._folder, self._file, self._top = folder, file, top
        try:
            self.key = digest_of(str(folder), str(top), digest(file.read_bytes()))
        except OSError:
            self.key = ""

    @classmethod
    def of_repository(cls, repository: Path, top: Path) -> Gitignore:
        return cls(repository, repository / ".git" / "info" / "exclude", top)

    @cached_property
    def patterns(self) -> Patterns:
        return read_gitignore(self._folder, self._file).sparing(str(self._top))


def gitignores_above(top: Path) -> list[Gitignore]:
    """Those between a folder and the root of its repository, innermost first. Outside a repository, none."""
    repository = next((folder for folder in (top, *top.parents) if os.path.exists(folder / ".git")), top)
    folders = [folder for folder in top.parents if folder.is_relative_to(repository)]
    found = [Gitignore(folder, folder / ".gitignore", top) for folder in folders]
    return [*found, Gitignore.of_repository(repository, top)] if folders else []


class Verdicts:
    """The ignored entries of each listing, by a digest of all that decides them."""

    def __init__(self, earlier: dict[str, list[str]] | None = None) -> None:
        self._earlier = earlier or {}
        self.given: dict[str, list[str]] = {}

    @property
    def has_news(self) -> bool:
        return not self.given.keys() <= self._earlier.keys()

    def ignored(self, entries: Sequence[tuple[str, bool]], innermost_first: Sequence[Gitignore]) -> set[str]:
        """`entries` are paths, each with whether it is a folder."""
        if not (present := [each for each in innermost_first if each.key]):
            return set()
        key = digest_of(entries, [each.key for each in present])
        if key in self._earlier:
            self.given[key] = self._earlier[key]
        else:
            self.given[key] = [path for path, is_folder in entries if _is_ignored(path, is_folder, present)]
        return set(self.given[key])


def _is_ignored(path: str, is_folder: bool, innermost_first: Sequence[Gitignore]) -> bool:
    verdicts = (each.patterns.verdict(path, is_folder) for each in innermost_first)
    return next((verdict for verdict in verdicts if verdict is not None), False)
