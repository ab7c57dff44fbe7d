"""The project's text as it stands while fixes are tried, with nothing written."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from functools import cache, cached_property, lru_cache
from pathlib import Path

from warplint.check_result import CheckResult
from warplint.checker import AnyPath, BaselineMode, CheckOptions, Progress, absolute, check
from warplint.fixes.code import Code, parse
from warplint.fixes.files import Snapshot
from warplint.project.discovery import Discovery
from warplint.project.settings import SettingsFinder
from warplint.project.sources import Sources
from warplint.results import Finding

_PARSED_FILES = 16


class Workspace:
    def __init__(self, sources: Mapping[str, str] | Mapping[Path, str], options: CheckOptions) -> None:
        self.options = options
        # A file joins `texts` when it is first read, so every later check sees the text that the fixes were made for.
        self.texts = {absolute(path): text for path, text in sources.items()}
        self.snapshots: dict[Path, Snapshot] = {}
        self._parse = lru_cache(_PARSED_FILES)(parse)
        self.project_of = cache(self._read_project)  # who imports whom, which no fix changes

    def code(self, path: AnyPath) -> Code | None:
        """A file's syntax tree, unless it cannot be read or parsed. A check reports those."""
        path = absolute(path)
        if path not in self.texts:
            try:
                snapshot = Snapshot.of(path.read_bytes())
            except OSError:
                return None
            if not snapshot:
                return None
            self.snapshots[path], self.texts[path] = snapshot, snapshot.text
        return self._parse(path, self.texts[path])

    def defining(self, name: str, near: Code) -> list[Code]:
        """The file, if it seems to define or assign a name, or else those of its imports that do."""
        pattern = re.compile(rf"\bdef {name}\b|^\s*(?:self\.)?{name}\s*[:=]", re.MULTILINE)
        if not name or pattern.search(near.source.code):
            return [near] * bool(name)
        project = self.project_of(near.path)
        paths = sorted(project.needed_by([near.path]))
        found = (path for path in paths if pattern.search(project.searchable(path).decode(errors="replace")))
        return list(filter(None, map(self.code, found)))

    def files_of(self, finding: Finding) -> frozenset[Path]:
        places = (finding.place, finding.launch, *(each.place for each in finding.related))
        return frozenset(absolute(place.path) for place in places if place)

    def _read_project(self, path: Path) -> Sources:
        return Sources(self._discovery.project_files(self._discovery.project_root(path.parent), [path]), self.texts)

    def check(
        self,
        paths: Collection[Path],
        *,
        baseline: BaselineMode,
        only_kernels: Collection[str] = (),
        changed: Mapping[Path, str] = {},
        settings: Mapping[str, object] = {},
        progress: Progress | None = None,
    ) -> CheckResult:
        """Check the present text, with `changed` text and `settings` on top."""
        options = self.options | CheckOptions(settings={**(self.options.get("settings") or {}), **settings})
        texts = {**self.texts, **changed}
        return check(*paths, sources=texts, baseline=baseline, only_kernels=only_kernels, progress=progress, **options)

    @cached_property
    def _discovery(self) -> Discovery:
        settings, config = self.options.get("settings") or {}, self.options.get("config")
        isolated = self.options.get("isolated", False)
        return Discovery(SettingsFinder(settings, absolute(config) if config else None, isolated))
