"""What the server asks of the analysis. Each function runs in a worker process, on plain values."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from warplint.checker import check
from warplint.output.wording import as_finding, line_of, related_with_launch
from warplint.results import Finding, Place, Related
from warplint.server.drafts import Drafts, Spot, path_of, sources_of, spot_of


class Flags(TypedDict):
    """The server's command line, as keywords of `check`."""

    settings: Mapping[str, object]
    config: str | None
    isolated: bool


@dataclass(frozen=True)
class Mark:
    """A finding where an open file shows it."""

    finding: Finding
    spot: Spot
    related: tuple[tuple[Spot, str], ...] = ()
    is_at_home: bool = True  # otherwise the finding is in a closed file, and this is one of its related places


@dataclass
class Outcome:
    marks: list[Mark] = field(default_factory=list)
    kernels: set[str] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)  # of warplint itself


def checked(paths: list[Path], drafts: Drafts, flags: Flags, only_kernels: Collection[str] = ()) -> dict[Path, Outcome]:
    sources = sources_of(drafts)
    result = check(*paths, sources=sources, only_kernels=only_kernels, cache=not only_kernels, **flags)
    outcomes = {path: Outcome() for path in paths}
    for finding in result.findings:
        places = [finding.place] if path_of(finding.place) in drafts else [each.place for each in finding.related]
        for path, outcome in outcomes.items():
            anchors = [place for place in places if path_of(place) == path]
            outcome.marks += [_mark(finding, anchor, drafts) for anchor in anchors[:1]]
    for kernel in result.kernels:
        outcomes[path_of(kernel.place)].kernels.add(kernel.name)
    for error in result.errors:
        path = path_of(error.place)
        if error.kind == "internal":
            outcomes[paths[0]].failures.append(f"{line_of(error.place)}: {error.message}")
        elif path in outcomes and "cuda" in sources[path]:  # elsewhere, syntax is the business of other tools
            outcomes[path].marks.append(Mark(as_finding(error), spot_of(error.place, drafts)))
    return outcomes


def _mark(finding: Finding, anchor: Place, drafts: Drafts) -> Mark:
    related = [Related(finding.place, "the finding is here"), *related_with_launch(finding)]
    spots = tuple((spot_of(each.place, drafts), each.message) for each in related if each.place != anchor)
    return Mark(finding, spot_of(anchor, drafts), spots, anchor == finding.place)
