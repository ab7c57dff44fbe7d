"""Findings as the protocol's diagnostics."""

from dataclasses import replace
from pathlib import Path

from lsprotocol import types

from warplint.catalogue import UNUSED_IGNORE, catalogue
from warplint.output.terminal import harmless
from warplint.output.wording import FAILURE_RULES, details, headline
from warplint.server.documents import Documents
from warplint.server.jobs import Mark

SOURCE = "warplint"
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


def diagnostic_of(mark: Mark, documents: Documents, pages: Path) -> types.Diagnostic | None:
    """None while the mark's line has been edited and not checked again."""
    finding = mark.finding
    if (where := documents.range_of(mark.spot)) is None:
        return None
    if finding.rule in FAILURE_RULES:
        severity = types.DiagnosticSeverity.Information
        return types.Diagnostic(where, f"not checked: {finding.message}", severity, finding.rule, source=SOURCE)
    lines = [headline(finding), *details(replace(finding, launch=None))]  # the launch is a related place, which moves
    return types.Diagnostic(
        range=where,
        message="\n".join(map(harmless, lines)),
        severity=_SEVERITIES[finding.severity],
        code=finding.rule,
        code_description=types.CodeDescription(_page(finding.rule, pages).as_uri()),
        source=SOURCE,
        tags=[types.DiagnosticTag.Unnecessary] if finding.rule == UNUSED_IGNORE else None,
        related_information=[
            types.DiagnosticRelatedInformation(types.Location(spot.uri, there), message)
            for spot, message in mark.related
            if (there := documents.range_of(spot))
        ],
    )


def _page(rule: str, folder: Path) -> Path:
    """The page of the rule as it is installed, which needs no network and serves a user's own rules too."""
    page = folder / f"{rule}.md"
    if not page.exists():
        folder.mkdir(parents=True, exist_ok=True)
        page.write_text(catalogue()[rule].markdown, "utf-8")
    return page
