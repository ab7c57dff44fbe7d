"""A project's files as text: who imports whom, and where kernels may be. Nothing here is parsed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from warplint.project.document import Document, read_document
from warplint.project.index import SOUND, Index
from warplint.project.questions import Asked, Oracle
from warplint.project.search import THREAD_IDS as THREAD_IDS

_KEPT_TEXTS = 64


class Sources:
    """The analysis learns of the project only through this class, which can therefore tell what a result rests on."""

    def __init__(self, files: Sequence[Path], overlays: Mapping[Path, str], index: Index | None = None) -> None:
        self._index = index or Index(map(str, files), {str(path): text for path, text in overlays.items()})
        self._oracle = Oracle(self._index)
        self._asked = Asked()
        self._path: Callable[[str], Path] = cache(Path)
        self._searchable = lru_cache(_KEPT_TEXTS)(self._index.searchable)
        self._document = lru_cache(_KEPT_TEXTS)(self._read_document)

    @contextmanager
    def watched(self) -> Iterator[Asked]:
        """Notes the files that are read, and the questions that are asked, inside the block."""
        outer, self._asked = self._asked, Asked()
        try:
            yield self._asked
        finally:
            self._asked = outer

    @property
    def files(self) -> list[Path]:
        return sorted(map(self._path, self._ask("files")))

    def document(self, path: Path) -> Document:
        """A file's checked text. Raises `InputError` or `OSError`."""
        self._asked.read.add(str(path))
        return self._document(str(path))

    def searchable(self, path: Path) -> bytes:
        """A file's code as UTF-8, or none if it cannot be read."""
        self._asked.read.add(str(path))
        return self._searchable(str(path))

    def may_define_kernels(self, path: Path) -> bool:
        self._asked.read.add(str(path))
        return str(path) in self._index.facts and self._index.facts[str(path)]["kernels"]

    def locate(self, importer: Path, module: str) -> Path | None:
        """The file, or the folder of a namespace package, that an import in `importer` names."""
        found = self._ask("locate", str(importer), module)
        return self._path(found) if found else None

    def submodule(self, package: Path, name: str) -> Path | None:
        if package.suffix == ".py" and package.name != "__init__.py":  # most names, and not worth a record
            return None
        found = self._ask("submodule", str(package), name)
        return self._path(found) if found else None

    def is_file(self, path: Path) -> bool:
        return bool(self._ask("is_file", str(path)))

    def needed_by(self, paths: Iterable[Path]) -> set[Path]:
        """The files and all that they import, however indirectly."""
        return set(map(self._path, self._ask("needed_by", *sorted(map(str, paths)))))

    def users_of(self, path: Path) -> set[Path]:
        """The file and all that import it, however indirectly."""
        return set(map(self._path, self._ask("users_of", str(path))))

    def mentioning(self, home: Path, names: Iterable[str]) -> list[Path]:
        """The other files that can see `home` and have one of `names` in their text."""
        found = self._ask("mentioning", str(home), *sorted(names))
        self._asked.read.update(found)
        return sorted(map(self._path, found))

    def matching(self, paths: Iterable[Path], pattern: str) -> list[Path]:
        """Those whose code has a match. Unlike reading each, this lets a result outlive an edit of the others."""
        found = sorted(path for path in paths if self._oracle.matches(str(path), pattern))
        self._asked.patterns.add(pattern)
        self._asked.read.update(map(str, found))
        return found

    def _ask(self, *question: str) -> Any:
        answer = self._asked.answers[question] = self._oracle.answer(question)
        return answer

    def _read_document(self, path: str) -> Document:
        index = self._index
        sound = path in index.facts and index.facts[path]["syntax"] == SOUND
        content = index.content(path)  # an overlay is text already, whatever coding it declares
        return read_document(path, content.decode() if path in index.overlays else content, sound=sound)
