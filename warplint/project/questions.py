"""The questions that an analysis asks about a project, as plain data, so that a later run can ask them again."""

import re
from collections.abc import Collection, Sequence
from functools import cache

from warplint.project.index import Index
from warplint.project.search import Words

Question = tuple[str, ...]  # its kind, then paths and names


class Asked:
    """All that one analysis learnt of the project."""

    def __init__(self) -> None:
        self.read: set[str] = set()
        self.patterns: set[str] = set()  # looked for in files that count as read only if they matched
        self.answers: dict[Question, object] = {}


class Oracle:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._words = Words(index.searchable)
        self._users_of = cache(lambda path: index.users_of([path]))
        self.answer = cache(self._answer)
        self.matches = cache(lambda path, pattern: bool(re.search(pattern.encode(), index.searchable(path))))

    def mentioning(self, home: str, names: Sequence[str], among: Collection[str]) -> list[str]:
        """Those of `among` that can see `home` and hold one of the names."""
        users = self._users_of(home).intersection(among) - {home}
        return sorted(self._words.holding(names, users)) if names else []

    def _answer(self, question: Question) -> object:
        index = self._index
        match question:
            case ("files",):
                return list(index.facts)
            case "locate", importer, module:
                return index.layout.locate(importer, module)
            case "submodule", package, name:
                return index.layout.submodule(package, name)
            case "is_file", path:
                return path in index.facts
            case "needed_by", *paths:
                return sorted(index.needed_by(paths))
            case "users_of", path:
                return sorted(self._users_of(path))
            case "mentioning", home, *names:
                return self.mentioning(home, names, index.facts)
        raise ValueError(f"unknown question {question}")
