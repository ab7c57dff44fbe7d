"""What is known of each file of a project, kept between runs so that a file that has not changed is not read."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Set
from functools import cached_property, lru_cache
from typing import Any, TypedDict

from warplint.project import search
from warplint.project.imports import Layout, imports_in, reachable
from warplint.project.stamps import SETTLE_SECONDS, digest, digest_of, stamp

SOUND = "[]"  # no failures


class Facts(TypedDict):
    stamp: str | None  # None where it proves nothing
    digest: str  # empty if the file cannot be read
    size: int
    kernels: bool
    copies: bool
    imports: str
    syntax: str | None  # the failures, encoded, once the syntax has been checked


class Index:
    """Paths are absolute strings. `saved` is what `to_json` gave in an earlier run."""

    def __init__(self, files: Iterable[str], overlays: Mapping[str, str], saved: Any = None) -> None:
        self.overlays = overlays
        self._saved = saved or {"facts": {}, "graph": []}
        old: dict[str, Facts] = self._saved["facts"]
        settled_by = time.time() - SETTLE_SECONDS
        self.facts = {path: self._facts(path, old.get(path), settled_by) for path in sorted({*files, *overlays})}

    def content(self, path: str) -> bytes:
        return content_of(path, self.overlays)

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

    def imports_any(self, path: str, others: Set[str]) -> bool:
        return not others.isdisjoint(self._imports[path])

    def note_syntax(self, path: str, failures: str) -> None:
        if self.facts[path]["digest"]:
            self.facts[path] = {**self.facts[path], "syntax": failures}

    def is_current(self, paths: Iterable[str]) -> bool:
        """Whether the files are still as they were when this was made."""
        return all(
            known == stamp(path)
            if (known := self.facts[path]["stamp"])
            else self.facts[path]["digest"] == self._digest(path)
            for path in paths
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
        return {**facts, "syntax": old["syntax"]} if old and old["digest"] == facts["digest"] else facts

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


def content_of(path: str, overlays: Mapping[str, str]) -> bytes:
    if path in overlays:
        return overlays[path].encode(errors="replace")
    with open(path, "rb") as file:
        return file.read()


@lru_cache(maxsize=20_000)  # an editor, or a run that fixes, indexes the same files again and again
def _facts_on_disk(path: str, stamp: str) -> Facts:
    return _facts_of(path, content_of(path, {}), stamp)


def _facts_of(path: str, content: bytes, stamp: str | None) -> Facts:
    text = search.searchable(path, content)
    return Facts(
        stamp=stamp,
        digest=digest(content),
        size=len(content),
        kernels=search.may_define_kernels(text),
        copies=search.copies_to_host(text),
        imports=imports_in(text.decode()),
        syntax=None,
    )
