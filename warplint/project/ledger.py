"""The analyses of earlier runs, each with what it rests on. Those that a change could sway are dropped on loading."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable
from typing import Any, TypedDict

from warplint.project.index import Index
from warplint.project.questions import Asked, Oracle, Question
from warplint.project.stamps import digest_of


class Entry(TypedDict):
    parsed: list[str]  # a finding can have a place in these files only
    read: list[str]
    patterns: list[str]
    searches: list[list[str]]  # the home and the names of each `mentioning` question
    questions: str  # all of them, as JSON, since most runs need not look inside
    answers: str  # one digest
    analysis: str | None  # None if the work stopped once it was clear that no wanted file is parsed


def entry_of(asked: Asked, parsed: Iterable[str], analysis: str | None) -> Entry:
    return Entry(
        parsed=sorted(parsed),
        read=sorted({*asked.read, *parsed}),
        patterns=sorted(asked.patterns),
        searches=[list(question[1:]) for question in asked.answers if question[0] == "mentioning"],
        questions=json.dumps(list(asked.answers)),
        answers=digest_of(*asked.answers.values()),
        analysis=analysis,
    )


class Ledger:
    """`entries` holds, by the file that was analysed, only what is true of the project as `index` has it."""

    def __init__(self, index: Index, saved: Any = None) -> None:
        self._index, self._oracle = index, Oracle(index)
        self._digests = {path: facts["digest"] for path, facts in index.facts.items()}
        self.entries: dict[str, Entry] = {}
        if saved:
            changed = {path for path, _ in self._digests.items() ^ saved["digests"].items()}
            reshaped = saved["shape"] != index.shape
            entries = saved["entries"].items()
            self.entries = {home: entry for home, entry in entries if self._holds(entry, changed, reshaped)}

    def to_json(self) -> Any:
        return {"digests": self._digests, "shape": self._index.shape, "entries": self.entries}

    def _holds(self, entry: Entry, changed: set[str], reshaped: bool) -> bool:
        if not changed.isdisjoint(entry["read"]):
            return False
        if any(self._oracle.matches(path, pattern) for pattern in entry["patterns"] for path in changed):
            return False
        if reshaped:  # an import may now mean another file, or another file may now see the kernels
            questions: Collection[Question] = [tuple(each) for each in json.loads(entry["questions"])]
            return digest_of(*map(self._oracle.answer, questions)) == entry["answers"]
        # A file that was found by a search counts as read, so the answers can only have grown.
        return not any(self._oracle.mentioning(home, names, changed) for home, *names in entry["searches"])
