"""One file's host code, as a rule about whole files sees it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from warplint.ir import syntax
from warplint.ir.syntax import FunctionDef, Node
from warplint.project.document import Document
from warplint.project.sources import Sources


@dataclass
class HostCode:
    document: Document
    statements: list[Node]
    sources: Sources

    def project_defines(self, function: str) -> bool:
        near = self.sources.needed_by(self.sources.users_of(Path(self.document.path)))
        return bool(self.sources.matching(near, rf"def {function}\("))

    def bodies_with(self, word: str) -> Iterator[list[Node]]:
        """The module's statements and those of each function that has `word` in its text. No other is parsed."""
        pending = [self.statements] * (word in self.document.text)
        while pending:
            yield (body := pending.pop())
            pending += [node.body for node in syntax.walk(body) if isinstance(node, FunctionDef) and word in node.text]

    def notebook_uses(self, statement: Node) -> bool:
        """Whether a notebook shows an expression's value, or times it."""
        place, document = statement.span.place(), self.document
        if not document.cells:
            return False
        starts = [start for start, _ in document.cells] + [len(document.lines)]
        at = [cell for _, cell in document.cells].index(place.cell)
        magics = (document.shown.get(line, ("",))[0] for line in (starts[at], starts[at] + place.line - 1))
        rest = document.lines[starts[at] + place.end_line : starts[at + 1]]
        is_last = place.column == 1 and all(line.strip()[:1] in ("", "#") for line in rest)
        return is_last or any("%time" in line for line in magics)
