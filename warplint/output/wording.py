"""The words that several formats share."""

from collections.abc import Iterator, Sequence

from warplint.results import Failure, Finding, Place, Related, Result, Witness

LAUNCHED_HERE = "launched here"
FAILURE_RULES = {
    "input-error": "A file could not be read, decoded or parsed.",
    "internal-error": "warplint failed on a file.",
}


def entries(result: Result) -> list[Finding]:
    """The failures, dressed as findings, and then the findings: for formats that have one list."""
    return [*map(as_finding, result.errors), *result.findings]


def as_finding(failure: Failure) -> Finding:
    return Finding(f"{failure.kind}-error", "error", "confirmed", "", failure.place, failure.message, "", "")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def line_of(place: Place) -> str:
    return f"{place.path}:cell {place.cell}:{place.line}" if place.cell else f"{place.path}:{place.line}"


def position(place: Place) -> str:
    return f"{line_of(place)}:{place.column}"


def in_file(place: Place) -> Place:
    """The place as a tool that knows no cells can show it: a notebook's is the start of the file."""
    return Place(place.path) if place.cell else place


def headline(finding: Finding) -> str:
    return finding.message + " (unconfirmed)" * (finding.verdict == "unconfirmed")


def headline_with_cell(finding: Finding) -> str:
    """The headline, with the position that `in_file` loses."""
    place = finding.place
    return f"cell {place.cell}:{place.line}:{place.column}: " * bool(place.cell) + headline(finding)


def related_with_launch(finding: Finding) -> list[Related]:
    related = list(finding.related)
    if finding.launch and finding.launch not in (finding.place, *(each.place for each in related)):
        related.append(Related(finding.launch, LAUNCHED_HERE))
    return related


def remarks(finding: Finding) -> Iterator[tuple[str, str]]:
    """What follows a finding's excerpt, as titles and texts."""
    witness = finding.witness
    for note in finding.notes:
        yield "note", note
    launch = [line_of(finding.launch)] if finding.launch else []
    if witness and witness.grid and witness.block:
        launch.append(f"{_extent(witness.grid, 'block')} of {_extent(witness.block, 'thread')}")
    if launch:
        yield "launch", ", ".join(launch)
    if witness and witness.inputs:
        yield "inputs", _inputs(witness)
    for assumption in finding.assumptions:
        yield "assumed", assumption
    if witness and (witness.summary or witness.warps):
        yield "witness", witness.summary
    if finding.help:
        yield "help", finding.help


def details(finding: Finding) -> list[str]:
    """The label and the remarks as plain lines."""
    return [finding.label] * bool(finding.label) + [f"{title}: {text}" for title, text in remarks(finding) if text]


def details_with_related(finding: Finding) -> list[str]:
    return [*details(finding), *(f"{position(each.place)}: {each.message}" for each in finding.related)]


def _extent(sizes: Sequence[int], noun: str) -> str:
    while len(sizes) > 1 and sizes[-1] == 1:
        sizes = sizes[:-1]
    return count(sizes[0], noun) if len(sizes) == 1 else f"{'x'.join(map(str, sizes))} {noun}s"


def _inputs(witness: Witness) -> str:
    shown = {name: tuple(value) if isinstance(value, list) else value for name, value in witness.inputs.items()}
    return ", ".join(f"{name} = {value}" for name, value in shown.items())
