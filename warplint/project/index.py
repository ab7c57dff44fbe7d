"""What is known of each file of a project, kept between runs so that a file that has not changed is not read."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any, TypedDict

from warplint.project import search
from warplint.project.imports import Layout, imports_in, reachable
from warplint.project.stamps import digest, digest_of, stamp

# A second edit within one tick of the file system's clock could leave the stamp as it is. FAT's tick is the longest.
SETTLE_SECONDS = 2


class Facts(TypedDict):
    stamp: str | None  # None where it proves nothing
    digest: str
    kernels: bool
    copies: bool
    imports: str
    sound: bool  # it has passed the check of its syntax


class Index:
    """Paths are absolute strings. `saved` is what `to_json` gave in an earlier run."""

    def __init__(self, files: Iterable[str], overlays: Mapping[str, str], saved: Any = None) -> None:
        self.overlays = overlays
        self._saved = saved or {"facts": {}, "graph": []}
        old: dict[str, Facts] = self._saved["facts"]
        settled_by = time.time() - SETTLE_SECONDS
        self.facts = {path: self._facts(path, old.get(path), settled_by) for path in sorted({*files, *overlays})}

    def content(self, path: str) -> bytes:
        return self.overlays[path].encode(errors="replace") if path in self.overlays else _content(path)

    def searchable(self, path: str) -> bytes:
        """A file's code, or none if it cannot be read. That is reported only where the file is checked."""
        try:
            return search.searchable(path, self.content(path))
        except OSError:
            return b""

    def needed_by(self, paths: Iterable[str]) -> set[str]:
        """The files and all that they import, however indirectly."""
        return reachable(paths, self._imports)

    def users_of(self, paths: Iterable[str]) -> set[str]:
        """The files and all that import them, however indirectly."""
        return reachable(paths, self._importers)

    def mark_sound(self, path: str) -> None:
        self.facts[path] = {**self.facts[path], "sound": True}

    def is_current(self) -> bool:
        """Whether the files are still as they were when this was made."""
        return all(
            facts["stamp"] == stamp(path) if facts["stamp"] else facts["digest"] == self._digest(path)
            for path, facts in self.facts.items()
        )

    def to_json(self) -> Any:
        return {"facts": self.facts, "graph": self._graph}

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.facts)

    @cached_property
    def shape(self) -> str:
        """Changes when a file comes or goes, or imports other files."""
        return digest_of(list(self.facts), self._graph)

    def _facts(self, path: str, old: Facts | None, settled_by: float) -> Facts:
        now = None if path in self.overlays else stamp(path, settled_by)
        if old and now and old["stamp"] == now:
            return old
        try:
            facts = _facts_on_disk(path, now) if now else _facts_of(path, self.content(path), None)
        except OSError:
            return {**_facts_of(path, b"", None), "digest": ""}
        return {**facts, "sound": old["sound"]} if old and old["digest"] == facts["digest"] else facts

    def _digest(self, path: str) -> str:
        try:
            return digest(self.content(path))
        except OSError:
            return ""

    @cached_property
    def _graph(self) -> list[list[int]]:
        """For each file, the numbers of those that it imports."""
        old: dict[str, Facts] = self._saved["facts"]
        numbers = {path: number for number, path in enumerate(self.facts)}
        same_files = old.keys() == numbers.keys()
        return [
            self._saved["graph"][numbers[path]]
            if same_files and old[path]["imports"] == facts["imports"]
            else [numbers[each] for each in self.layout.imported_by(path, facts["imports"])]
            for path, facts in self.facts.items()
        ]

    @cached_property
    def _imports(self) -> dict[str, list[str]]:
        paths = list(self.facts)
        return {path: [paths[number] for number in row] for path, row in zip(paths, self._graph, strict=True)}

    @cached_property
    def _importers(self) -> dict[str, list[str]]:
        importers: dict[str, list[str]] = {}
        for path, imports in self._imports.items():
            for imported in imports:
                importers.setdefault(imported, []).append(path)
        return importers


def _content(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


@lru_cache(maxsize=20_000)  # an editor, or a run that fixes, indexes the same files again and again
def _facts_on_disk(path: str, stamp: str) -> Facts:
    return _facts_of(path, _content(path), stamp)


def _facts_of(path: str, content: bytes, stamp: str | None) -> Facts:
    text = search.searchable(path, content)
    return Facts(
        stamp=stamp,
        digest=digest(content),
        kernels=search.may_define_kernels(text),
        copies=search.copies_to_host(text),
        imports=imports_in(text.decode()),
        sound=False,
    )
