"""Judges a proposed change by checking the text before it and after it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Literal

from warplint.catalogue import UNUSED_IGNORE
from warplint.check_result import CheckResult
from warplint.fixes.proposal import Proposal
from warplint.fixes.workspace import Workspace
from warplint.results import Finding

Verdict = Literal["proven", "likely"]

# A fix must not trade a finding for a fault that the user's settings happen to hide.
_STRICT: dict[str, object] = {"ignore": [], "show-unconfirmed": True, "force-exclude": False, "per-file-ignores": {}}


class Trials:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._results: dict[Hashable, CheckResult] = {}

    def judge(self, finding: Finding, proposal: Proposal, texts: Mapping[Path, str]) -> Verdict | None:
        """None if the change fails. It is only likely to be good where the kernel is partly analysed as it is."""
        scope = self._scope(finding, proposal)
        before = self._check(*scope, {})
        if _identity(finding) not in _identities(before):
            return None
        after = self._check(*scope, texts)
        if _is_worse(after, before) or not _identities(after) + Counter([_identity(finding)]) <= _identities(before):
            return None
        own = [kernel for kernel in after.kernels if kernel.name == finding.kernel]
        if not own or any(each.kernel == finding.kernel and each.rule in proposal.rules_out for each in after.findings):
            return None
        return "proven" if all(kernel.status == "analysed" for kernel in own) else "likely"

    def new_findings(self, finding: Finding, proposal: Proposal, texts: Mapping[Path, str]) -> list[Finding]:
        """Those that the change brings about."""
        scope = self._scope(finding, proposal)
        before, after = self._check(*scope, {}), self._check(*scope, texts)
        new = _identities(after) - _identities(before)
        return [each for each in after.findings if _identity(each) in new]

    def _scope(self, finding: Finding, proposal: Proposal) -> tuple[frozenset[Path], tuple[str, ...]]:
        """The files and the kernels that the change may bear on. No kernel stands for all."""
        path, files = proposal.code.path, self._workspace.files_of(finding)
        if proposal.is_within(finding.kernel):
            return files, (finding.kernel,)
        project = self._workspace.project_of(path)
        files |= project.users_of(path)
        # A check gives the status of a kernel only if its file is named.
        return files.union(filter(project.may_define_kernels, project.needed_by(files))), ()

    def _check(self, files: frozenset[Path], kernels: tuple[str, ...], changed: Mapping[Path, str]) -> CheckResult:
        key = (files, kernels, frozenset({**self._workspace.texts, **changed}.items()))
        if key not in self._results:
            chosen = (self._workspace.options.get("settings") or {}).get("extend-select")
            settings = _STRICT | {"extend-select": [*(chosen if isinstance(chosen, list) else ()), "correctness"]}
            self._results[key] = self._workspace.check(
                files, baseline="skip", only_kernels=kernels, changed=changed, settings=settings
            )
        return self._results[key]


def _identity(finding: Finding) -> Hashable:
    """What stays the same when a change moves or rewrites the finding's line."""
    return finding.rule, finding.kernel, finding.message, finding.verdict


def _identities(result: CheckResult) -> Counter[Hashable]:
    return Counter(_identity(finding) for finding in result.findings if finding.rule != UNUSED_IGNORE)


def _is_worse(after: CheckResult, before: CheckResult) -> bool:
    """Whether findings could have gone only because less is seen."""

    def sight(result: CheckResult) -> Counter[Hashable]:
        seen: Counter[Hashable] = Counter()
        for kernel in result.kernels:
            levels = range(("skipped", "partial", "analysed").index(kernel.status) + 1)
            seen.update((kernel.place.path, kernel.name, level) for level in levels)
            seen[kernel.place.path, kernel.name, "launches"] += kernel.launches
        return seen

    return len(after.errors) > len(before.errors) or after.ignored > before.ignored or not sight(before) <= sight(after)
