"""The full format: each finding with its source, witness and lane map."""

from collections.abc import Iterator

from warplint.output.terminal import Palette, Role, harmless, width
from warplint.output.wording import LAUNCHED_HERE, entries, headline, position, remarks
from warplint.results import Finding, LaneMap, Place, Related, Result

_CONTEXT = 100  # characters kept before a span, of it, and after it, so that a generated line cannot fill the screen


def render(result: Result, paint: Palette) -> str:
    return "".join("\n".join(_lines(finding, paint)) + "\n\n" for finding in entries(result))


def _lines(finding: Finding, paint: Palette) -> Iterator[str]:
    launch = finding.launch and Related(finding.launch, LAUNCHED_HERE)  # the remarks name it
    related = [each for each in finding.related if each != launch and position(each.place) != position(finding.place)]
    digits = max(2, len(str(max(each.line for each in (finding.place, *(each.place for each in related))))))
    margin = " " * digits

    def excerpt(place: Place, arrow: str, marker: str, role: Role, label: str) -> Iterator[str]:
        yield f"{margin}{paint('frame', arrow)} {harmless(position(place))}"
        if place.text:
            before, span, after = _split(place)
            bar, underline = paint("frame", f"{margin} |"), marker * max(1, width(span))
            yield bar
            yield f"{paint('frame', f'{place.line:{digits}} |')} {before}{span}{after}".rstrip()
            yield f"{bar} {' ' * width(before)}{paint(role, f'{underline} {harmless(label)}'.rstrip())}"
            yield bar
        elif label:
            yield f"{margin} {paint('frame', '|')} {harmless(label)}"

    title = paint(finding.severity, f"{finding.severity}[{finding.rule}]")
    yield title + paint("strong", f": {harmless(headline(finding))}")
    yield from excerpt(finding.place, "-->", "^", finding.severity, finding.label)
    for each in related:
        yield from excerpt(each.place, ":::", "-", "frame", each.message)
    for title, text in remarks(finding):
        yield f"{margin} {paint('frame', '=')} {paint('strong', title)}: {harmless(text)}".rstrip()
        if title == "witness" and finding.witness:
            yield from (f"{margin}   {row}" for row in lane_rows(finding.witness.warps, finding.severity, paint))


def lane_rows(warps: tuple[LaneMap, ...], fault: Role, paint: Palette) -> Iterator[str]:
    digits = max((len(str(each.warp)) for each in warps), default=1)
    painted = {ord("X"): paint(fault, "X"), ord("o"): paint("success", "o")}
    for each in warps:
        yield f"warp {each.warp:<{digits}}  {each.lanes.rstrip().translate(painted)}"


def _split(place: Place) -> tuple[str, str, str]:
    """The first line of a place as it is shown: before the span, the span, and after it."""
    start = place.column - 1
    end = max(start, place.end_column - 1) if place.end_line == place.line else len(place.text.rstrip())
    before, span, after = place.text[:start], place.text[start:end], place.text[end:]
    if len(before) > _CONTEXT:
        before = "..." + before[-_CONTEXT:]
    if len(span) > _CONTEXT:
        span, after = span[:_CONTEXT], "..."
    if len(after) > _CONTEXT:
        after = after[:_CONTEXT] + "..."
    return _shown(before), _shown(span), _shown(after)


def _shown(source: str) -> str:
    return harmless(source.replace("\t", "    "))
