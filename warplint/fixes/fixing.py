"""From findings to checked fixes: for one finding, or for all of them in turn."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Unpack

from warplint.check_result import CheckResult
from warplint.checker import AnyPath, BaselineMode, CheckOptions, Progress, absolute
from warplint.fixes.files import Snapshot
from warplint.fixes.proposers import proposals_for
from warplint.fixes.trial import Trials
from warplint.fixes.workspace import Workspace
from warplint.results import Failure, Finding
from warplint.sightings import internal_failure

Texts = Mapping[str, str] | Mapping[Path, str]
_Wanted = Callable[[Path, str], bool]  # by the file that a fix changes, and its title


@dataclass(frozen=True)
class Fix:
    finding: Finding
    title: str
    safe: bool  # whether it keeps the results of a correct run
    texts: dict[Path, str]  # the whole new text of each file that it changes


@dataclass
class Fixed:
    result: CheckResult  # the check of the new text
    applied: list[Fix] = field(default_factory=list)
    texts: dict[Path, str] = field(default_factory=dict)  # the whole new text of each file that changed
    snapshots: dict[Path, Snapshot] = field(default_factory=dict)  # what was read from disk, to write it back
    withheld: int = 0  # the findings that are left for want of `unsafe`


def fixes_for(finding: Finding, sources: Texts | None = None, **options: Unpack[CheckOptions]) -> list[Fix]:
    """The checked fixes for one finding, the best first. Each is an alternative to the others."""
    workspace = Workspace(sources or {}, options)
    fixes: dict[str, Fix] = {}
    for fix in _checked_fixes(finding, workspace, Trials(workspace), lambda _, title: title not in fixes):
        fixes[fix.title] = fix
    return list(fixes.values())


def fix_all(
    *paths: AnyPath,
    sources: Texts | None = None,
    unsafe: bool = False,
    baseline: BaselineMode = "apply",
    progress: Progress | None = None,
    **options: Unpack[CheckOptions],
) -> Fixed:
    """Fix what `check(*paths)` finds until nothing more can be fixed. Only files that it checks are changed."""
    workspace = Workspace(sources or {}, options)
    named = [absolute(path) for path in paths or workspace.texts or "."]
    trials = Trials(workspace)
    fixed = Fixed(workspace.check(named, baseline=baseline, progress=progress), snapshots=workspace.snapshots)

    def fix_kernel(kernel: str, files: frozenset[Path]) -> None:
        withheld: set[int] = set()
        # Each fix moves the places of the other findings, so they are looked up again.
        for number, finding in enumerate(workspace.check(files, baseline=baseline, only_kernels=[kernel]).findings):
            for fix in _checked_fixes(finding, workspace, trials, lambda path, _: path in fixed.result.paths):
                if fix.safe or unsafe:
                    workspace.texts |= fix.texts
                    fixed.texts |= fix.texts
                    fixed.applied.append(fix)
                    return fix_kernel(kernel, files)
                withheld.add(number)
        fixed.withheld += len(withheld)

    failures: list[Failure] = []
    while True:  # it ends, since each fix leaves fewer findings
        count, fixed.withheld = len(fixed.applied), 0
        kernels: dict[tuple[str, frozenset[Path]], Finding] = {}
        for finding in fixed.result.findings:
            with _noting_failure(finding, failures):
                if any(proposals_for(finding, workspace)):
                    kernels[finding.kernel, workspace.files_of(finding) & fixed.result.paths] = finding
        for done, ((kernel, files), finding) in enumerate(kernels.items(), 1):
            with _noting_failure(finding, failures):
                fix_kernel(kernel, files)
            if progress:
                progress(done, len(kernels))
        if len(fixed.applied) == count:
            fixed.result.errors += dict.fromkeys(failures)
            return fixed
        fixed.result = workspace.check(named, baseline=baseline, progress=progress)


@contextmanager
def _noting_failure(finding: Finding, failures: list[Failure]) -> Iterator[None]:
    """A fault in one fix must not stop the others."""
    try:
        yield
    except Exception as error:
        failures.append(internal_failure(finding.place, error))


def _checked_fixes(finding: Finding, workspace: Workspace, trials: Trials, wanted: _Wanted) -> Iterator[Fix]:
    tried = set()
    for proposal in proposals_for(finding, workspace):
        path = proposal.code.path
        if wanted(path, proposal.title) and (text := proposal.text()) and text not in tried:
            tried.add(text)
            fix = Fix(finding, proposal.title, proposal.safe, {path: text})
            if proposal.adds_threads and (new := trials.new_findings(finding, proposal, fix.texts)):
                candidates = _with_guard(fix, new, workspace, wanted)
            else:
                candidates = iter([fix])
            for candidate in candidates:
                if verdict := trials.judge(finding, proposal, candidate.texts):
                    yield replace(candidate, safe=candidate.safe and verdict == "proven")
                    break


def _with_guard(fix: Fix, new: list[Finding], workspace: Workspace, wanted: _Wanted) -> Iterator[Fix]:
    """A grid that was rounded down needed no guard. Rounded up it does, so the two changes are one fix."""
    overrun = new[0]
    if len(new) == 1 and overrun.rule == "out-of-bounds" and workspace.code(overrun.place.path):
        title = f"{fix.title}, and guard the tail"
        for guard in proposals_for(overrun, Workspace(workspace.texts | fix.texts, workspace.options)):
            if wanted(guard.code.path, title) and (text := guard.text()):
                texts = fix.texts | {guard.code.path: text}
                # Of two files, a run that is killed may have written only one.
                yield Fix(fix.finding, title, fix.safe and guard.safe and len(texts) == 1, texts)
