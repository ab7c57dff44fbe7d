"""Finds the kernels that a file has to do with, and their launches, as a check would."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from warplint.checker import AnyPath, absolute, _options, check
from warplint.host.launch import Launch
from warplint.host.program import Program, parser_of
from warplint.host.survey import Survey
from warplint.ir.syntax import FunctionDef
from warplint.project.discovery import Discovery
from warplint.project.document import Document
from warplint.project.settings import SettingsFinder
from warplint.project.sources import Sources
from warplint.results import Failure, Finding, InputError, Place


@dataclass(frozen=True)
class Line:
    path: Path  # absolute
    number: int
    cell: int = 0

    def holds(self, place: Place) -> bool:
        return (place.line, place.cell) == (self.number, self.cell) and absolute(place.path) == self.path

    def __str__(self) -> str:
        return f"{os.path.relpath(self.path)}:{f'cell {self.cell}:' * bool(self.cell)}{self.number}"


@dataclass(eq=False)
class FoundKernel:
    program: Program
    definition: FunctionDef
    launches: list[Launch]
    skipped: str | None = None  # why it has no launches

    @property
    def paths(self) -> set[str]:
        """The files that hold its code or a launch of it."""
        spans = [self.definition.span, *(launch.span for launch in self.launches if launch.span)]
        spans += [function.span for launch in self.launches for function in launch.kernel.graph.inlined]
        return {span.path for span in spans}


class Workspace:
    """The files, settings and unsaved texts of one inspection."""

    def __init__(
        self,
        settings: Mapping[str, object] | None = None,
        config: AnyPath | None = None,
        isolated: bool = False,
        sources: Mapping[str, str] | Mapping[Path, str] | None = None,
    ) -> None:
        self._settings, self._config, self._isolated = settings, config, isolated
        self._overlays = {absolute(path): text for path, text in (sources or {}).items()}
        self._finder = SettingsFinder(settings or {}, absolute(config) if config else None, isolated)
        self._discovery = Discovery(self._finder)
        self._sources = cache(lambda files: Sources(files, self._overlays))
        self._parser = cache(parser_of)
        self._surveys: dict[object, list[FoundKernel]] = {}

    def files(self, *paths: AnyPath) -> tuple[list[Path], list[Failure]]:
        return self._discovery.expand(map(absolute, paths), self._overlays)

    def document(self, path: Path) -> Document:
        try:
            return self._parser(self._sources_around(path))(path)[0]
        except OSError as error:
            raise InputError(Place(str(path)), f"cannot read: {error.strerror}") from error

    def kernels(self, path: Path, program_type: type[Program] = Program) -> Iterator[FoundKernel]:
        """Those that a file defines, launches or has a device function of. Its own come first."""
        self.document(path)
        sources = self._sources_around(path)
        for home in sorted({*sources.needed_by([path]), *sources.users_of(path)}, key=lambda it: (it != path, it)):
            if sources.may_define_kernels(home):
                yield from (each for each in self._survey(sources, home, program_type) if str(path) in each.paths)

    def findings(self, *paths: AnyPath) -> list[Finding]:
        """Also those that a baseline records."""
        return check(
            *paths,
            settings=self._settings,
            config=self._config,
            isolated=self._isolated,
            sources=self._overlays,
            baseline="skip",
            cache=False,
        ).findings

    def findings_at(self, line: Line) -> list[Finding]:
        """Those on the line, errors first. If there is none, those that point to it, as a race does."""
        findings = sorted(self.findings(line.path), key=lambda each: each.severity)
        return [each for each in findings if line.holds(each.place)] or [
            each for each in findings if any(line.holds(related.place) for related in each.related)
        ]

    def _sources_around(self, path: Path) -> Sources:
        files = self._discovery.project_files(self._discovery.project_root(path.parent), [path])
        return self._sources(tuple(files))

    def _survey(self, sources: Sources, home: Path, program_type: type[Program]) -> list[FoundKernel]:
        key = sources, home, program_type
        if key not in self._surveys:
            options = _options(self._finder.for_folder(home.parent), None, use_cache=False, jobs=1)
            program = program_type(sources, self._parser(sources), options)
            found = Survey(program, home).find()
            self._surveys[key] = [FoundKernel(program, *pair) for pair in found.launches.items()]
            self._surveys[key] += [FoundKernel(program, each, [], why) for each, why in found.skipped.items()]
        return self._surveys[key]
