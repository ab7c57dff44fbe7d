"""`# warplint: ignore[rule]` comments: what each covers, and which hide nothing."""

from __future__ import annotations

import ast
import re
import tokenize
import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from warplint.catalogue import UNUSED_IGNORE, catalogue, rules_of, unknown
from warplint.project.document import Document
from warplint.results import Finding, Place, UsageError

_DIRECTIVE = re.compile(r"#\s*warplint\s*:\s*(?P<verb>[\w-]*)(?:\s*\[(?P<selectors>[^\]]*)\])?")
_VERBS = ("ignore", "file-ignore", "assume")


@dataclass
class _Statement:
    """A logical line. Lines count from 0."""

    first: int
    last: int
    depth: int
    words: list[str] = field(default_factory=list)


@dataclass
class _Ignore:
    """One selector of one comment."""

    place: Place
    selector: str
    rules: frozenset[str]
    start: tuple[int, int]  # cell and line
    end: tuple[int, int]
    function: str | None  # the definition that it covers, if no other in the file has that name
    used: bool = False

    def covers(self, finding: Finding) -> bool:
        if finding.rule not in self.rules:
            return False
        if finding.kernel == self.function:  # a kernel's finding may stand at its launch, or in a device function
            return finding.place.path == self.place.path or any(self._holds(each.place) for each in finding.related)
        return self._holds(finding.place)

    def _holds(self, place: Place) -> bool:
        return place.path == self.place.path and self.start <= (place.cell, place.line) <= self.end


class Suppressions:
    """The ignore comments of one file."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._ignores: list[_Ignore] = []
        self._mistakes: list[Finding] = []
        self._statements, comments = _scan(document)
        for comment in comments:
            for directive in _DIRECTIVE.finditer(comment.string):
                line, column = comment.start[0] - 1, comment.start[1]
                place = document.place(line, column + directive.start(), line, column + directive.end())
                if directive["verb"] != "assume":
                    self._read(directive["verb"], directive["selectors"] or "", line, place)
                elif not _is_expression(comment.string[directive.end("verb") :]):  # the frontend reads the others
                    advice = "write a condition, as in `# warplint: assume n % 256 == 0`"
                    self._mistakes.append(_finding(place, "what is assumed is no Python expression", advice))

    def hides(self, finding: Finding) -> bool:
        covering = [ignore for ignore in self._ignores if ignore.covers(finding)]
        for ignore in covering:
            ignore.used = True
        return bool(covering)

    def unused(self, checked: Collection[str]) -> Iterator[Finding]:
        """The comments that are malformed, and those that hid nothing although their rules were checked."""
        yield from self._mistakes
        for ignore in self._ignores:
            if not ignore.used and UNUSED_IGNORE not in ignore.rules and ignore.rules.issubset(checked):
                message = f"no `{ignore.selector}` finding is here to ignore"
                yield _finding(ignore.place, message, f"remove `{ignore.selector}` from the comment")

    def _read(self, verb: str, selectors: str, line: int, place: Place) -> None:
        names = selectors.replace(",", " ").split()
        if verb not in _VERBS:
            self._mistakes.append(_finding(place, unknown("directive", verb, _VERBS), "correct or remove the comment"))
        elif not names:
            self._mistakes.append(_finding(place, "the comment names no rule", f"write `# warplint: {verb}[RULE]`"))
        else:
            first, last, function = self._scope(line) if verb == "ignore" else (0, len(self._document.lines) - 1, None)
            start, end = self._position(first), self._position(last)
            for name in names:
                try:
                    self._ignores.append(_Ignore(place, name, rules_of(name), start, end, function))
                except UsageError as error:
                    self._mistakes.append(_finding(place, str(error), "`warplint rule` lists the rules"))

    def _position(self, line: int) -> tuple[int, int]:
        place = self._document.place(line, 0, line, 0)
        return place.cell, place.line

    def _scope(self, line: int) -> tuple[int, int, str | None]:
        """The statement that holds or follows a line; for a `def` or a decorator, the whole function and its name."""
        following = (statement for statement in self._statements if statement.last >= line)
        head = next(following, None)
        if head is None:
            return line, line, None
        first = head.first
        while head.words[0] == "@" and (decorated := next(following, None)):
            head = decorated
        if head.words[0] not in ("def", "class") or len(head.words) < 2:
            return first, head.last, None
        last = head.last
        for statement in following:
            if statement.depth <= head.depth:
                break
            last = statement.last
        namesakes = sum(statement.words[:2] == head.words[:2] for statement in self._statements)
        return first, last, head.words[1] if namesakes == 1 else None  # many factories call theirs `kernel`


def _scan(document: Document) -> tuple[list[_Statement], list[tokenize.TokenInfo]]:
    statements: list[_Statement] = []
    comments = []
    depth, at_start = 0, True
    lines = (line + "\n" for line in document.lines)
    with suppress(tokenize.TokenError, SyntaxError):  # on syntax newer than this Python: keep what was read
        for token in tokenize.generate_tokens(lines.__next__):
            if token.type == tokenize.COMMENT:
                comments.append(token)
            elif token.type in (tokenize.INDENT, tokenize.DEDENT):
                depth += 1 if token.type == tokenize.INDENT else -1
            elif token.type == tokenize.NEWLINE:
                at_start = True
            elif token.string.strip():
                if at_start:
                    statements.append(_Statement(token.start[0] - 1, 0, depth))
                statements[-1].words.append(token.string)
                statements[-1].last, at_start = token.end[0] - 1, False
    return statements, comments


def _is_expression(text: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _finding(place: Place, message: str, advice: str) -> Finding:
    return Finding(UNUSED_IGNORE, catalogue()[UNUSED_IGNORE].severity, "confirmed", "", place, message, "", advice)
