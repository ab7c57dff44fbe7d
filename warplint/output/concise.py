"""One line a finding."""

from warplint.output.terminal import Palette, harmless
from warplint.output.wording import entries, headline, position
from warplint.results import Finding, Result


def render(result: Result, paint: Palette) -> str:
    return "".join(line(finding, paint) for finding in entries(result))


def line(finding: Finding, paint: Palette) -> str:
    title = paint(finding.severity, f"{finding.severity}[{finding.rule}]")
    return f"{paint('strong', harmless(position(finding.place)))}: {title} {harmless(headline(finding))}\n"
