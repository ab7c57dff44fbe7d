"""Finds the kernels that a file has to do with, and their launches, as a check would."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from warplint.checker import AnyPath, _options, absolute, check
from warplint.host.launch import Launch
from warplint.host.program import Program, parser_of
from warplint.host.survey import Survey
from warplint.inspection.model import Line, Listing
from warplint.ir.syntax import FunctionDef, walk
from warplint.project.discovery import Discovery
from warplint.project.document import Document
from warplint.project.settings import SettingsFinder
from warplint.project.sources import Sources
from warplint.results import Failure, Finding, InputError, Place, UsageError


@dataclass(eq=False)
class FoundKernel:
    program: Program
    definition: FunctionDef
    launches: list[Launch]
    skipped: str | None = None  # why it has no launches

    @property
    def functions(self) -> list[FunctionDef]:
        """Itself, and the device functions that it calls."""
        return [self.definition, *{each for launch in self.launches for each in launch.kernel.graph.inlined}]

    @property
    def parameters(self) -> set[str]:
        return {each.name for each in self.definition.parameters}

    @property
    def paths(self) -> set[str]:
        """The files that hold its code or a launch of it."""
        spans = [*(each.span for each in self.functions), *(launch.span for launch in self.launches)]
        return {span.path for span in spans if span}

    def listing(self, function: FunctionDef) -> Listing:
        place = function.span.place()
        last = max((node.span.place().end_line for node in walk(function.body[-1:])), default=place.line)
        whole = next(it for it in listings(self.program.parsed(Path(place.path))[0]) if it.cell == place.cell)
        return Listing(place.path, place.cell, place.line, whole.lines[place.line - 1 : last])


Home = tuple[Sources, Path]  # a file that may define kernels, in its project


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
        self._projects: dict[Path, Sources] = {}  # by each file that was asked about
        self._sources = cache(lambda files: Sources(files, self._overlays))
        self._parser = cache(parser_of)
        self._surveys: dict[Home, list[FoundKernel]] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """A worker process gets the choices, and works out the rest anew."""
        return Workspace, (self._settings, self._config, self._isolated, self._overlays)

    def files(self, *paths: AnyPath) -> tuple[list[Path], list[Failure]]:
        files, failures = self._discovery.expand(map(absolute, paths), self._overlays)
        self._find_projects(files)
        return files, failures

    def document(self, path: Path) -> Document:
        try:
            return self._project_of(path).document(path)
        except OSError as error:
            raise InputError(Place(str(path)), f"cannot read: {error.strerror}") from error

    def place_of(self, line: Line) -> Place:
        """The whole line."""
        document = self.document(line.path)
        for listing in listings(document):
            if listing.cell == line.cell and line.number <= len(listing.lines):
                text = listing.lines[line.number - 1]
                return Place(document.path, line.cell, line.number, 1, line.number, len(text) + 1, text)
        hint = "; name a line of a notebook as FILE:CELL:LINE" if document.cells and not line.cell else ""
        raise UsageError(f"there is no line {line}{hint}")

    def kernels(self, path: Path) -> Iterator[FoundKernel]:
        """Those that a file defines, launches or has a device function of."""
        self.document(path)
        return (each for home in self.homes([path]) for each in self.survey(home) if str(path) in each.paths)

    def kernels_around(self, line: Line) -> list[FoundKernel]:
        """Those whose own code holds a line. They are found without a survey of the project's other kernels."""
        sources = self._project_of(line.path)
        kernels = self.survey((sources, line.path)) if sources.may_define_kernels(line.path) else []
        code = {each: each.listing(each.definition) for each in kernels}
        return [each for each in kernels if code[each].cell == line.cell and line.number in code[each].numbers]

    def homes(self, paths: Sequence[Path]) -> list[Home]:
        """Where the kernels may be defined that these files have to do with. The files themselves come first."""
        homes: list[Home] = []
        for sources in dict.fromkeys(map(self._project_of, paths)):
            named = {path for path in paths if self._project_of(path) is sources}
            imported = sources.needed_by(named)
            homes += [
                (sources, home)
                for home in sorted(filter(sources.may_define_kernels, sources.files), key=lambda it: it not in named)
                if home in imported or not named.isdisjoint(sources.needed_by([home]))
            ]
        return homes

    def survey(self, home: Home) -> list[FoundKernel]:
        if home not in self._surveys:
            sources, path = home
            options = _options(self._finder.for_folder(path.parent), None, use_cache=False, jobs=1)
            program = Program(sources, self._parser(sources), options)
            found = Survey(program, path).find()
            self._surveys[home] = [FoundKernel(program, *pair) for pair in found.launches.items()]
            self._surveys[home] += [FoundKernel(program, each, [], why) for each, why in found.skipped.items()]
        return self._surveys[home]

    def findings(self, *paths: AnyPath, kernels: Collection[str] = (), jobs: int = 1) -> list[Finding]:
        """Of the kernels with these names, or of all. Also those that a baseline records."""
        return check(
            *paths,
            settings=self._settings,
            config=self._config,
            isolated=self._isolated,
            sources=self._overlays,
            baseline="skip",
            cache=False,
            jobs=jobs,
            only_kernels=kernels,
        ).findings

    def _project_of(self, path: Path) -> Sources:
        if path not in self._projects:
            self._find_projects([path])
        return self._projects[path]

    def _find_projects(self, files: Sequence[Path]) -> None:
        by_root: dict[Path | None, list[Path]] = {}
        for file in files:
            by_root.setdefault(self._discovery.project_root(file.parent), []).append(file)
        for root, named in by_root.items():
            self._projects |= dict.fromkeys(named, self._sources(tuple(self._discovery.project_files(root, named))))


def listings(document: Document) -> Iterator[Listing]:
    starts = document.cells or [(0, 0)]
    ends = [*(start for start, _ in starts[1:]), len(document.lines)]
    for (start, cell), end in zip(starts, ends, strict=True):
        yield Listing(document.path, cell, 1, tuple(document.place(at, 0, at, 0).text for at in range(start, end)))


def findings_at(findings: list[Finding], line: Line) -> list[Finding]:
    """Those on the line, errors first. If there is none, those that point to it, as a race does."""
    ordered = sorted(findings, key=lambda each: each.severity)
    return [each for each in ordered if line.holds(each.place)] or [
        each for each in ordered if any(line.holds(related.place) for related in each.related)
    ]
