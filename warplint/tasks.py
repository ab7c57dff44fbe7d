"""The two kinds of work on one file. Each runs in this process or, pickled, in a worker."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warplint.options import Options
from warplint.project import codec
from warplint.project.document import Document, read_document
from warplint.project.index import Index, content_of
from warplint.project.ledger import Entry, entry_of
from warplint.results import Failure, InputError, Place
from warplint.sightings import Analysis, internal_failure

if TYPE_CHECKING:
    from warplint.host.program import Parsed
    from warplint.ir.syntax import Node
    from warplint.project.sources import Sources

_TOO_DEEP = "cannot analyse: the code here, or code that it uses, is nested too deeply"
_KEPT_BYTES = 2_000_000  # of source whose syntax trees stay in memory from one file's analysis to the next


def syntax_failures(overlays: Mapping[str, str], path: str, ask_libcst: bool = True) -> list[Failure]:
    """Without `ask_libcst` nothing can crash, but syntax that is newer than this Python is a failure."""
    try:
        content = content_of(path, overlays)
        return (read_document(path, content) if ask_libcst else read_document(path, content, lambda _: False)).broken
    except InputError as error:
        return [error.failure]
    except OSError as error:
        return [Failure("input", Place(path), f"cannot read: {error.strerror}")]
    except Exception as error:
        return [internal_failure(Place(path), error)]


class Analyst:
    """Analyses the kernels of a file, if they have to do with one of the `wanted` files, or are `likely` to."""

    def __init__(self, index: Index, options: Options, wanted: frozenset[str], likely: set[str]) -> None:
        self._saved: Any = index.to_json()
        self._overlays, self._options, self._wanted = index.overlays, options, wanted
        self._likely = wanted | likely
        self._parser: Parsed | None = None
        self._kept: dict[str, int] = {}  # the size of each file that `_parser` holds
        self._touched: set[str] = set()

    def __call__(self, home: str) -> tuple[Analysis | None, Entry | None]:
        """The analysis, and the entry for the ledger. One with an error gets none, and is tried again."""
        self._touched = {home}
        if sum(self._kept.values()) > _KEPT_BYTES:
            self._parser, self._kept = None, {}
        with self._sources.watched() as asked:
            try:
                analysis = self._analyse(home)
            except KeyboardInterrupt:
                raise
            except RecursionError:
                analysis = Analysis(errors=[Failure("input", Place(home), _TOO_DEEP)])
            except BaseException as error:  # a panic in LibCST's parser is no `Exception`
                analysis = Analysis(errors=[internal_failure(Place(home), error)])
        if not (analysis and analysis.errors):
            with suppress(TypeError, ValueError):
                return analysis, entry_of(asked, self._touched, codec.encode(analysis) if analysis else None)
        return analysis, None

    def _analyse(self, home: str) -> Analysis | None:
        from warplint.host.program import Program
        from warplint.host.survey import Survey
        from warplint.job import analyse_file

        if home not in self._likely:  # finding the launches costs less than checking them
            Survey(Program(self._sources, self._parsed, self._options), Path(home)).find()
            if self._wanted.isdisjoint(self._touched):
                return None
        return analyse_file(Path(home), self._sources, self._parsed, self._options)

    def _parsed(self, path: Path) -> tuple[Document, list[Node]]:
        from warplint.host.program import parser_of

        self._touched.add(str(path))
        self._parser = self._parser or parser_of(self._sources)
        document, statements = self._parser(path)
        self._kept[str(path)] = len(document.text)
        return document, statements

    @cached_property
    def _sources(self) -> Sources:
        from warplint.project.sources import Sources

        return Sources((), {}, Index(self._saved["facts"], self._overlays, self._saved))
