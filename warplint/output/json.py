"""One JSON object with the findings, the kernels and the errors."""

import json
from dataclasses import asdict

from warplint.output.wording import related_with_launch
from warplint.results import Finding, Place, Result

_VERSION = 1


def render(result: Result) -> str:
    kernels = [
        {"name": each.name, **_place(each.place), "launches": each.launches, "status": each.status}
        | {"reason": each.reason}
        for each in result.kernels
    ]
    errors = [{"kind": each.kind, **_place(each.place), "message": each.message} for each in result.errors]
    findings = [_finding(finding) for finding in result.findings]
    return (
        json.dumps({"version": _VERSION, "findings": findings, "kernels": kernels, "errors": errors}, indent=2) + "\n"
    )


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "verdict": finding.verdict,
        "kernel": finding.kernel,
        **_place(finding.place),
        "message": finding.message,
        "label": finding.label,
        "notes": finding.notes,
        "help": finding.help,
        "assumptions": finding.assumptions,
        "witness": finding.witness and asdict(finding.witness),
        "launch": finding.launch and _place(finding.launch),
        "related": [{**_place(each.place), "message": each.message} for each in related_with_launch(finding)],
    }


def _place(place: Place) -> dict[str, object]:
    cell = {"cell": place.cell} if place.cell else {}
    span = {"line": place.line, "column": place.column, "end_line": place.end_line, "end_column": place.end_column}
    return {"path": place.path, **cell, **span}
