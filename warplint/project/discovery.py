"""Turns the paths that were named into files, and finds the project round each."""

from __future__ import annotations

import os
import stat
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from warplint.project.gitignores import Gitignore, Verdicts, gitignores_above
from warplint.project.settings import SettingsFinder
from warplint.results import Failure, Place

_SUFFIXES = (".py", ".ipynb")
_PROJECT_MARKERS = ("warplint.toml", "pyproject.toml", "setup.py", "setup.cfg", ".git")
_ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta"})
_SKIPPED_FOLDERS = frozenset(
    ".bzr .direnv .eggs .git .hg .ipynb_checkpoints .mypy_cache .nox .pixi .pytest_cache .ruff_cache .svn .tox .venv "
    ".warplint_cache __pycache__ __pypackages__ _build dist node_modules site-packages venv".split()
)


def project_root(folder: Path) -> Path | None:
    for each in (folder, *folder.parents):
        if any(os.path.exists(os.path.join(each, marker)) for marker in _PROJECT_MARKERS):
            return each
    return None


class Discovery:
    """One run's view of the file system. All paths are absolute."""

    def __init__(self, settings: SettingsFinder, verdicts: Verdicts | None = None) -> None:
        self._settings, self._verdicts = settings, verdicts or Verdicts()
        self._walks: dict[Path, tuple[list[Path], list[Failure]]] = {}
        self.project_root = cache(project_root)

    def expand(self, paths: Iterable[Path], unsaved: Collection[Path]) -> tuple[list[Path], list[Failure]]:
        """The files to report on, and the paths that could not be read."""
        files: set[Path] = set()
        failures: list[Failure] = []
        for path in paths:
            try:
                mode = stat.S_IFREG if path in unsaved else path.stat().st_mode
            except OSError as error:
                failures.append(_unreadable(path, error))
                continue
            if not (is_folder := stat.S_ISDIR(mode)) and not stat.S_ISREG(mode):  # a pipe can be read only once
                failures.append(Failure("input", Place(str(path)), "cannot read: not a file; name standard input as -"))
                continue
            if self._is_forced_out(path, is_folder):
                continue
            found, failed = self._walk(path) if is_folder else ([path], [])
            files.update(found)
            failures += failed
        return sorted(files, key=str), failures

    def project_files(self, root: Path | None, named: Collection[Path]) -> list[Path]:
        """Where the launches and helpers of the named files are looked up."""
        files = set(named)
        if root:
            return sorted(files.union(self._walk(root)[0]), key=str)
        folders = {file.parent for file in named}
        packages = {folder: _top_package(folder) for folder in folders}
        for package in set(packages.values()):
            files.update(self._walk(package)[0] if package else ())
        for folder in {package.parent if package else folder for folder, package in packages.items()}:
            files.update(self._scan(folder, descend=False)[0])
        return sorted(files, key=str)

    def _is_forced_out(self, path: Path, is_folder: bool) -> bool:
        settings = self._settings.for_folder(path.parent)
        if not settings.force_exclude:
            return False
        inside_project = path.relative_to(self.project_root(path.parent) or path.parent).parts
        excluded = any(patterns.verdict(str(path), is_folder) for patterns in settings.exclude)
        return excluded or not _SKIPPED_FOLDERS.isdisjoint(inside_project)

    def _walk(self, top: Path) -> tuple[list[Path], list[Failure]]:
        if top not in self._walks:
            self._walks[top] = self._scan(top, descend=True)
        return self._walks[top]

    def _scan(self, top: Path, descend: bool) -> tuple[list[Path], list[Failure]]:
        files, failures = [], []
        spared = cache(lambda patterns: patterns.sparing(str(top)))  # a folder that is asked for is never excluded
        pending = [(top, gitignores_above(top))]
        while pending:
            folder, gitignores = pending.pop()
            try:
                with os.scandir(folder) as listing:
                    entries = {entry.name: entry for entry in listing}
            except OSError as error:
                failures.append(_unreadable(folder, error))
                continue
            if folder != top and not _ENVIRONMENT_MARKERS.isdisjoint(entries):
                continue
            if ".git" in entries:
                gitignores = [Gitignore.of_repository(folder, top)]
            if ".gitignore" in entries:
                gitignores = [Gitignore(folder, folder / ".gitignore", top), *gitignores]
            settings = self._settings.for_folder(folder)
            excludes = [spared(patterns) for patterns in settings.exclude]
            candidates = sorted(_candidates(entries.values()))
            ignored = self._verdicts.ignored(candidates, gitignores if settings.respect_gitignore else [])
            for path, is_folder in candidates:
                if path in ignored or any(patterns.verdict(path, is_folder) for patterns in excludes):
                    continue
                if not is_folder:
                    files.append(Path(path))
                elif descend:
                    pending.append((Path(path), gitignores))
        return files, failures


def _candidates(entries: Iterable[os.DirEntry[str]]) -> Iterator[tuple[str, bool]]:
    """Source files and folders. A link to a folder is not followed, so no walk can loop."""
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            if entry.name not in _SKIPPED_FOLDERS:
                yield entry.path, True
        elif entry.name.endswith(_SUFFIXES) and (entry.is_file(follow_symlinks=False) or os.path.isfile(entry)):
            yield entry.path, False


def _top_package(folder: Path) -> Path | None:
    package = None
    while folder != package and os.path.isfile(folder / "__init__.py"):
        package, folder = folder, folder.parent
    return package


def _unreadable(path: Path, error: OSError) -> Failure:
    return Failure("input", Place(str(path)), f"cannot read: {error.strerror}")
