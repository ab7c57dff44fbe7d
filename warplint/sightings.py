"""What the analysis of one file's kernels gives, and how such analyses become one result."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from warplint.results import Failure, Finding, KernelStatus, Place, Related


@dataclass(frozen=True)
class Sighting:
    finding: Finding
    origins: tuple[Place, ...] = ()  # where a wrong value was set, the first such place last

    @property
    def cause(self) -> Place:
        """Sightings can merge only if this is the same."""
        return self.origins[-1] if self.origins else self.finding.place


@dataclass
class Analysis:
    sightings: list[Sighting] = field(default_factory=list)
    kernels: list[KernelStatus] = field(default_factory=list)
    errors: list[Failure] = field(default_factory=list)


def internal_failure(place: Place, error: BaseException) -> Failure:
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    where = f" in {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return Failure("internal", place, f"internal error: {type(error).__name__}{where}: {error}")


def merged_findings(sightings: Iterable[Sighting]) -> list[Finding]:
    """One finding a cause: not a helper's wrong value at each launch, nor a device function's fault in each kernel."""
    groups: dict[object, list[Sighting]] = {}
    for each in sorted(sightings, key=lambda each: (each.finding.verdict, each.finding.place, each.finding.kernel)):
        finding = each.finding
        key = finding.rule, each.cause, finding.message if each.origins else None
        groups.setdefault(key, []).append(each)
    return [_merged(group) for group in groups.values()]


def _merged(group: list[Sighting]) -> Finding:
    """A cause in another file is always the place, so that the finding does not move with the files that are named."""
    first, cause = group[0].finding, group[0].cause
    findings = [each.finding for each in group if each.finding.verdict == first.verdict]
    elsewhere = any(finding.place.path != cause.path for finding in findings)
    if elsewhere or len({finding.place for finding in findings}) > 1:
        shared = [place for place in group[0].origins if all(place in each.origins for each in group)]
        common = cause if elsewhere else shared[0]
        launches = [Related(finding.place, f"`{finding.kernel}` is launched with it here") for finding in findings]
        sources = [Related(place, "set here") for place in shared if place != common]
        return replace(first, place=common, related=tuple(dict.fromkeys(sources + launches)))
    calls = [related for finding in findings[1:] for related in finding.related]
    return replace(first, related=tuple(dict.fromkeys([*first.related, *calls])))
