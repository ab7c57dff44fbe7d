"""From files to a result: picks the work that the named files need, and takes it from the cache or has it done."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from warplint import installation
from warplint.options import Options
from warplint.project import codec
from warplint.project.cache_folder import Record
from warplint.project.index import SOUND, Index
from warplint.project.ledger import Ledger
from warplint.project.workers import Crash, run_all
from warplint.results import Failure, Place, Result
from warplint.sightings import Analysis, Sighting, merged_findings

# Rough speeds, in bytes of source a second. They only decide how many processes are worth starting.
_SYNTAX_SPEED = 5_000_000
_ANALYSIS_SPEED = 50_000
_SYNTAX_BYTES_HERE = 300_000
_SAVE_SECONDS = 3


def analyse(
    named: Sequence[Path],
    project: Sequence[Path],
    options: Options,
    overlays: Mapping[Path, str] = {},
    progress: Callable[[int, int], None] | None = None,
) -> Result:
    """Findings with a place in a `named` file. Launches and helpers are looked up in all of `project`."""
    wanted = frozenset(map(str, named))
    texts = {str(path): text for path, text in overlays.items()}
    engine = _Engine(wanted, list(map(str, project)), texts, options, progress)
    result = Result(errors=engine.syntax_failures(), files=len(wanted))
    engine.analyse(engine.homes_among(wanted), wanted)
    engine.analyse(engine.homes_near(wanted), wanted)
    engine.save()
    for finding in merged_findings(engine.sightings()):
        if any(place.path in wanted for place in (finding.place, *(related.place for related in finding.related))):
            result.findings.append(finding)
    for _, analysis in sorted(engine.analyses.items()):
        result.kernels += [kernel for kernel in analysis.kernels if kernel.place.path in wanted]
        result.errors += analysis.errors
    return result


class _Engine:
    """Paths are absolute strings. A home is a file that is analysed as one unit of work."""

    def __init__(
        self,
        named: frozenset[str],
        project: list[str],
        overlays: Mapping[str, str],
        options: Options,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        self._named, self._options, self._progress = named, options, progress
        files = [*named, *project]
        self._project = os.path.commonprefix(files).rpartition(os.sep)[0]
        self._loaded: dict[str, tuple[Record, Any]] = {}
        self._index = Index(files, overlays, self._load("index"))
        self.analyses: dict[str, Analysis] = {}

    def syntax_failures(self) -> list[Failure]:
        index, paths = self._index, self._named
        unknown = [path for path in paths if index.facts[path]["syntax"] is None]
        failures = {
            path: codec.decode(known) for path in paths if (known := index.facts[path]["syntax"] or SOUND) != SOUND
        }
        if unknown:
            from warplint.tasks import syntax_failures

            work = partial(syntax_failures, index.overlays)
            if self._size(unknown) < _SYNTAX_BYTES_HERE:  # only LibCST can crash, and most files do not need it
                passed = {path for path in unknown if not work(path, ask_libcst=False)}
                for path in passed:
                    index.note_syntax(path, SOUND)
                unknown = [path for path in unknown if path not in passed]
            for path, answer in self._run(work, unknown, _SYNTAX_SPEED):
                failures[path] = [_crashed(path, answer)] if isinstance(answer, Crash) else answer
                if all(failure.kind == "input" for failure in failures[path]):
                    index.note_syntax(path, codec.encode(failures[path]))
        return [failure for path in sorted(failures) for failure in failures[path]]

    def homes_among(self, paths: Collection[str]) -> set[str]:
        facts = self._index.facts
        return {path for path in paths if facts[path]["kernels"] or (facts[path]["copies"] and path in self._named)}

    def homes_near(self, wanted: Collection[str]) -> set[str]:
        """Those that share a user with a wanted file. Only they can be launched with a value from it."""
        index = self._index
        homes = self.homes_among(index.needed_by(index.users_of(wanted)))
        if only := [name.encode() for name in self._options.only_kernels]:
            return {home for home in homes if any(map(index.searchable(home).__contains__, only))}
        return homes

    def analyse(self, homes: set[str], wanted: frozenset[str]) -> None:
        """Add to `analyses` each of the homes whose kernels have to do with a wanted file."""
        pending = []
        for home in homes - self.analyses.keys():
            entry = self._ledger.entries.get(home)
            if entry and wanted.isdisjoint(entry["parsed"]):
                continue
            if entry and entry["analysis"]:
                self.analyses[home] = codec.decode(entry["analysis"])
            else:
                pending.append(home)
        if not pending:
            return
        from warplint.tasks import Analyst

        likely = {home for home in pending if home in self._ledger.entries or self._index.imports_any(home, wanted)}
        answers = self._run(Analyst(self._index, self._options, wanted, likely), pending, _ANALYSIS_SPEED)
        saved_at = time.monotonic()
        for done, (home, answer) in enumerate(answers, 1):
            analysis, entry = (Analysis(errors=[_crashed(home, answer)]), None) if isinstance(answer, Crash) else answer
            if analysis and not (entry and wanted.isdisjoint(entry["parsed"])):
                self.analyses[home] = analysis
            if entry:
                self._ledger.entries[home] = entry
            if time.monotonic() > saved_at + _SAVE_SECONDS:  # so that a run that is stopped was not in vain
                self.save()
                saved_at = time.monotonic()
            if self._progress:
                self._progress(done, len(pending))

    def sightings(self) -> list[Sighting]:
        return [each for _, analysis in sorted(self.analyses.items()) for each in analysis.sightings]

    def save(self) -> None:
        """A file that was edited during the run may have been read in either state, so then nothing is kept."""
        for kind, (record, old) in self._loaded.items():
            new = (self._index if kind == "index" else self._ledger).to_json()
            if new != old and self._index.is_current(self._named if kind == "index" else self._index.facts):
                record.write(new)

    @cached_property
    def _ledger(self) -> Ledger:
        if self._options.only_kernels:  # each choice of kernels would be a record of its own
            return Ledger(self._index)
        return Ledger(self._index, self._load("results", replace(self._options, cache_dir=None, jobs=1)))

    def _load(self, kind: str, *key: object) -> Any:
        if not self._options.cache_dir:
            return None
        record = Record(self._options.cache_dir, kind, (self._project, *key), installation.version())
        self._loaded[kind] = record, record.read()
        return self._loaded[kind][1]

    def _run(self, work: Callable[[str], Any], paths: list[str], speed: int) -> Iterator[tuple[str, Any]]:
        largest_first = sorted(paths, key=lambda path: (-self._size([path]), path))
        return run_all(work, largest_first, self._options.jobs, self._size(paths) / speed)

    def _size(self, paths: Collection[str]) -> int:
        return sum(self._index.facts[path]["size"] for path in paths)


def _crashed(path: str, crash: Crash) -> Failure:
    return Failure("internal", Place(path), f"internal error: the check of this file crashed: {crash}")
