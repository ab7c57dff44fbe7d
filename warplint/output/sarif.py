"""SARIF 2.1.0, as GitHub's code scanning reads it."""

import json
import os
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from warplint.catalogue import Entry, catalogue
from warplint.output.wording import FAILURE_RULES, details, entries, headline_with_cell, in_file, related_with_launch
from warplint.results import Finding, Place, Result

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_DESCRIPTION_LIMIT = 1024
# Brackets make links and braces make placeholders (sections 3.11.5 and 3.11.6), and `a[i](...)` is a launch.
_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def render(result: Result) -> str:
    failures = [Entry(name, "error", "failures", True, page) for name, page in FAILURE_RULES.items()]
    rules = [_rule(entry) for entry in (*catalogue().values(), *failures)]
    run = {
        "tool": {"driver": {"name": "warplint", "version": version("warplint"), "rules": rules}},
        "invocations": [{"executionSuccessful": all(error.kind != "internal" for error in result.errors)}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding) for finding in entries(result)],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(entry: Entry) -> dict[str, object]:
    introduction = " ".join(entry.page.partition("\n#")[0].split())
    return {
        "id": entry.name,
        "shortDescription": {"text": entry.summary[:_DESCRIPTION_LIMIT]},
        "fullDescription": {"text": introduction[:_DESCRIPTION_LIMIT]},
        "help": {"text": entry.page, "markdown": entry.page},
        "defaultConfiguration": {"level": entry.severity},
        "properties": {"tags": [entry.group]},
    }


def _result(finding: Finding) -> dict[str, object]:
    related = list(enumerate(related_with_launch(finding), 1))
    lines = [line.translate(_ESCAPES) for line in (headline_with_cell(finding), *details(finding))]
    lines += [f"[{each.message.translate(_ESCAPES)}]({number})" for number, each in related]
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": "\n".join(lines)},
        "locations": [_location(finding.place)],
        "relatedLocations": [
            {"id": number, **_location(each.place), "message": {"text": each.message.translate(_ESCAPES)}}
            for number, each in related
        ],
        "properties": {"kernel": finding.kernel, "verdict": finding.verdict},
    }


def _location(place: Place) -> dict[str, object]:
    place = in_file(place)
    uri = Path(place.path).as_uri() if os.path.isabs(place.path) else quote(os.fsencode(place.path))
    end_line, end_column = max((place.line, place.column), (place.end_line, place.end_column))
    region = {"startLine": place.line, "startColumn": place.column, "endLine": end_line, "endColumn": end_column}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
