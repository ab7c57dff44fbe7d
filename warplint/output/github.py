"""Workflow commands, which GitHub Actions shows as annotations."""

from warplint.output.terminal import harmless
from warplint.output.wording import details_with_related, entries, headline, in_file, position
from warplint.results import Finding, Result

_MESSAGE_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_MESSAGE = str.maketrans(_MESSAGE_ESCAPES)
_IN_PROPERTY = str.maketrans(_MESSAGE_ESCAPES | {":": "%3A", ",": "%2C"})


def render(result: Result) -> str:
    return "".join(map(_command, entries(result)))


def _command(finding: Finding) -> str:
    place = in_file(finding.place)
    properties = {"title": f"warplint ({finding.rule})", "file": place.path, "line": place.line}
    if place.line == place.end_line:  # GitHub takes columns only within one line
        properties |= {"col": place.column, "endColumn": place.end_column}
    properties["endLine"] = max(place.line, place.end_line)
    listed = ",".join(f"{key}={harmless(str(value).translate(_IN_PROPERTY))}" for key, value in properties.items())
    # The log shows only the message, so it names the place too.
    lines = [f"{position(finding.place)}: {headline(finding)}", *details_with_related(finding)]
    message = "\n".join(map(harmless, lines)).translate(_IN_MESSAGE)
    return f"::{finding.severity} {listed}::{message}\n"
