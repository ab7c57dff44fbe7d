"""The one `check` function behind the command, the API and the language server."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

from warplint.catalogue import UNUSED_IGNORE
from warplint.check_result import CheckResult
from warplint.options import Options
from warplint.project import baseline as baselines
from warplint.project import cache_folder
from warplint.project.discovery import Discovery
from warplint.project.head_start import HeadStart
from warplint.project.settings import Settings, SettingsFinder
from warplint.results import Finding, InputError, Place, Result, UsageError

if TYPE_CHECKING:
    from warplint.project.suppressions import Suppressions

AnyPath = str | os.PathLike[str]
BaselineMode = Literal["apply", "skip", "write"]
Progress = Callable[[int, int], None]

_DECLARED_ENCODING = re.compile(r"\A((?:[ \t\f]*(?:#.*)?\r?\n)??[ \t\f]*#.*?coding[:=][ \t]*)[-\w.]+")


class CheckOptions(TypedDict, total=False):
    """The keywords of `check` that stay the same over the many checks of a run that fixes."""

    settings: Mapping[str, object] | None
    config: AnyPath | None
    isolated: bool
    cache: bool
    jobs: int


def check(
    *paths: AnyPath,
    settings: Mapping[str, object] | None = None,
    config: AnyPath | None = None,
    isolated: bool = False,
    sources: Mapping[str, str] | Mapping[Path, str] | None = None,
    baseline: BaselineMode = "apply",
    cache: bool = True,
    jobs: int = 1,
    progress: Progress | None = None,
    only_kernels: Collection[str] = (),
) -> CheckResult:
    """Check files and folders: with none named, those of `sources`, or else the working directory.

    `settings` has the keys of warplint.toml, and beats each file's nearest settings file. `config` names the one
    settings file to use, and `isolated` uses none. `sources` gives text, by path, in place of what is on disk.
    With `only_kernels`, just the kernels of those names are analysed, and no ignore comment is judged unused.
    Wrong settings raise `UsageError`; a file that cannot be read is an entry in the result's `errors`.
    """
    if only_kernels and baseline == "write":
        raise UsageError("a baseline cannot be written from a check of only some kernels")
    overlays = {absolute(path): as_utf8(text) for path, text in (sources or {}).items()}
    named = [absolute(path) for path in paths or overlays or "."]
    head_start = HeadStart(settings or {}, named[0], cache)
    finder = SettingsFinder(settings or {}, absolute(config) if config else None, isolated)
    run = _Run(finder, head_start, named, overlays, only_kernels)
    findings = run.drop_ignored(run.analyse(cache, jobs, progress))
    findings = sorted(run.drop_unconfirmed(findings), key=lambda each: (each.place, each.rule, each.message))
    return run.finish(findings if baseline == "skip" else run.drop_baselined(findings, baseline == "write"))


class _Run:
    """The steps of one check. Paths are absolute until `finish`."""

    def __init__(
        self,
        finder: SettingsFinder,
        head_start: HeadStart,
        paths: list[Path],
        overlays: Mapping[Path, str],
        only_kernels: Collection[str],
    ) -> None:
        self._finder, self._overlays, self._only_kernels = finder, overlays, tuple(sorted(set(only_kernels)))
        self._head_start, self._discovery = head_start, Discovery(finder, head_start.verdicts)
        self._files, failures = self._discovery.expand(paths, overlays)
        self._result = CheckResult(errors=failures, files=len(self._files), paths=frozenset(self._files))
        self._suppressions = cache(self._read_suppressions)

    def analyse(self, use_cache: bool, jobs: int, progress: Progress | None) -> list[Finding]:
        """Run the engine once for each project and settings file."""
        groups: dict[tuple[Path | None, Settings], list[Path]] = defaultdict(list)
        for file in self._files:
            groups[self._discovery.project_root(file.parent), self._settings(file)].append(file)
        findings: dict[tuple[Place, str, str], Finding] = {}
        for (root, settings), named in groups.items():
            options = replace(_options(settings, root, use_cache, jobs), only_kernels=self._only_kernels)
            group = self._analyse_group(root, named, options, progress)
            self._head_start.keep(options.cache_dir)
            self._result.kernels += group.kernels
            self._result.errors += group.errors
            others = set(self._files).difference(named)
            for finding in group.findings:  # one that spans two groups is judged by the settings of its own file
                path = Path(finding.place.path)
                if path not in others and finding.rule in self._settings(path).rules:
                    findings.setdefault((finding.place, finding.rule, finding.message), finding)
        return list(findings.values())

    def drop_ignored(self, findings: list[Finding]) -> list[Finding]:
        """Apply the ignore comments and `per-file-ignores`, and add a finding for each comment that hid nothing."""
        kept = [finding for finding in findings if not self._is_ignored(finding)]
        self._result.ignored = len(findings) - len(kept)
        for file in self._checked_in_full():
            rules = self._settings(file).rules
            if UNUSED_IGNORE in rules and (comments := self._suppressions(file)):
                kept += [finding for finding in comments.unused(rules) if not self._is_ignored(finding)]
        return kept

    def drop_unconfirmed(self, findings: list[Finding]) -> list[Finding]:
        kept = [f for f in findings if f.verdict == "confirmed" or self._settings(f.place.path).show_unconfirmed]
        self._result.unconfirmed = len(findings) - len(kept)
        return kept

    def drop_baselined(self, findings: list[Finding], write: bool) -> list[Finding]:
        by_file: dict[tuple[Path, bool], list[Finding]] = {self._baseline_file(file): [] for file in self._files}
        for finding in findings:
            by_file.setdefault(self._baseline_file(Path(finding.place.path)), []).append(finding)
        checked = self._checked_in_full()
        kept: list[Finding] = []
        for (file, is_set), own in by_file.items():
            baseline = baselines.Baseline(file, must_exist=is_set and not write)
            if write and (own or is_set or os.path.exists(file)):
                baseline.record(own, lambda path, rule: path in checked and rule in self._settings(path).rules)
            kept += baseline.new_findings(own)
        self._result.baselined = len(findings) - len(kept)
        return kept

    def finish(self, findings: list[Finding]) -> CheckResult:
        """Give the findings their severity, make paths relative to the working directory, and sort."""
        result = self._result
        for finding in findings:
            settings = self._settings(finding.place.path)
            severity = settings.severity.get(finding.rule, finding.severity)
            result.failing += severity == "error" or settings.fail_on == "warning"
            related = tuple(replace(each, place=relative(each.place)) for each in finding.related)
            place, launch = relative(finding.place), finding.launch and relative(finding.launch)
            result.findings.append(replace(finding, severity=severity, place=place, launch=launch, related=related))
        result.findings.sort(key=lambda each: each.place)
        kernels = {replace(each, place=relative(each.place)) for each in result.kernels}
        result.kernels = sorted(kernels, key=lambda each: (each.place, repr(each)))
        errors = {replace(each, place=relative(each.place)) for each in result.errors}
        result.errors = sorted(errors, key=lambda each: (each.place, each.message))
        return result

    def _analyse_group(
        self, root: Path | None, named: list[Path], options: Options, progress: Progress | None
    ) -> Result:
        from warplint.engine import analyse

        return analyse(named, self._discovery.project_files(root, named), options, self._overlays, progress)

    def _settings(self, file: AnyPath) -> Settings:
        return self._finder.for_folder(Path(file).parent)

    def _checked_in_full(self) -> set[Path]:
        """The files of which it is known that a finding which is missing is gone."""
        if self._only_kernels:
            return set()
        return set(self._files).difference(Path(error.place.path) for error in self._result.errors)

    def _baseline_file(self, file: Path) -> tuple[Path, bool]:
        """The baseline for a file, and whether a setting names it."""
        if chosen := self._settings(file).baseline:
            return chosen, True
        return (self._discovery.project_root(file.parent) or Path.cwd()) / baselines.DEFAULT_NAME, False

    def _is_ignored(self, finding: Finding) -> bool:
        paths = {finding.place.path, *(each.place.path for each in finding.related)}
        # A list, not a generator: every comment that covers the finding must learn that it is used.
        hidden = [comments.hides(finding) for path in paths if (comments := self._suppressions(Path(path)))]
        return any(hidden) or self._settings(finding.place.path).ignores(finding.rule, finding.place.path)

    def _read_suppressions(self, file: Path) -> Suppressions | None:
        try:
            content = self._overlays[file].encode(errors="replace") if file in self._overlays else file.read_bytes()
            if b"warplint" not in content:
                return None
            from warplint.project.document import read_document
            from warplint.project.suppressions import Suppressions

            # LibCST could crash here, and the engine has already asked it.
            parses = all(error.place.path != str(file) for error in self._result.errors)
            return Suppressions(read_document(str(file), content, lambda _: parses, sound=parses))
        except (OSError, InputError):  # the engine reports these
            return None


def _options(settings: Settings, root: Path | None, use_cache: bool, jobs: int) -> Options:
    cache_dir = settings.cache_dir or cache_folder.default(root)
    return Options(
        rules=tuple(sorted(settings.rules - {UNUSED_IGNORE})),
        target=settings.target,
        thresholds=settings.thresholds,
        kernel_wrappers=settings.kernel_wrappers,
        cache_dir=cache_folder.prepare(cache_dir) if use_cache else None,
        jobs=jobs,
    )


def as_utf8(text: str) -> str:
    """Text that is already decoded, for a reader of its UTF-8 bytes, whom a `coding:` comment must not mislead."""
    return _DECLARED_ENCODING.sub(r"\1utf-8", text)


def absolute(path: AnyPath) -> Path:
    return Path(os.path.abspath(path))


def relative(place: Place) -> Place:
    path, here = Path(place.path), Path.cwd()
    return replace(place, path=(path.relative_to(here) if path.is_relative_to(here) else path).as_posix())
