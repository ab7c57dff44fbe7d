"""GitLab's Code Quality report."""

import hashlib
import json
from collections import Counter

from warplint.output.wording import entries, headline_with_cell, in_file
from warplint.project.baseline import Identity, identity
from warplint.results import Result

_SEVERITIES = {"error": "major", "warning": "minor"}


def render(result: Result) -> str:
    seen: Counter[Identity] = Counter()
    issues = []
    for finding in entries(result):
        key, place = identity(finding, finding.place.path), in_file(finding.place)
        seen[key] += 1  # GitLab merges equal fingerprints
        lines = {"begin": place.line, "end": max(place.line, place.end_line)}
        issues.append(
            {
                "description": headline_with_cell(finding),
                "check_name": finding.rule,
                "fingerprint": hashlib.sha256(json.dumps([*key, seen[key]]).encode()).hexdigest(),
                "severity": _SEVERITIES[finding.severity],
                "location": {"path": place.path, "lines": lines},
            }
        )
    return json.dumps(issues, indent=2) + "\n"
