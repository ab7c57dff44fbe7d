"""From files to a result: picks the work that the named files need, and runs it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from warplint.options import Options
from warplint.project.index import Index
from warplint.project.sources import Sources
from warplint.results import Failure, InputError, Place, Result
from warplint.sightings import Analysis, internal_failure, merged_findings


def analyse(
    named: Sequence[Path],
    project: Sequence[Path],
    options: Options,
    overlays: Mapping[Path, str] = {},
    progress: Callable[[int, int], None] | None = None,
) -> Result:
    """Findings with a place in a `named` file. Launches and helpers are looked up in all of `project`."""
    from warplint.host.program import parser_of
    from warplint.job import analyse_file

    index = Index(map(str, [*named, *project]), {str(path): text for path, text in overlays.items()})
    sources = Sources((), {}, index)
    wanted = set(named)
    result = Result(files=len(wanted))
    for path in sorted(wanted):
        try:
            result.errors += sources.document(path).broken
        except InputError as error:
            result.errors.append(error.failure)
        except OSError as error:
            result.errors.append(Failure("input", Place(str(path)), f"cannot read: {error.strerror}"))
    near = map(Path, index.needed_by(index.users_of(map(str, wanted))))
    homes = [
        path
        for path in sorted(near)
        if sources.may_define_kernels(path) or (path in wanted and index.facts[str(path)]["copies"])
    ]
    parsed, analyses = parser_of(sources), []
    for done, path in enumerate(homes):
        try:
            analyses.append(analyse_file(path, sources, parsed, options))
        except Exception as error:
            analyses.append(Analysis(errors=[internal_failure(Place(str(path)), error)]))
        if progress:
            progress(done + 1, len(homes))
    names = set(map(str, wanted))
    for finding in merged_findings(each for analysis in analyses for each in analysis.sightings):
        if any(place.path in names for place in (finding.place, *(related.place for related in finding.related))):
            result.findings.append(finding)
    result.kernels = [kernel for analysis in analyses for kernel in analysis.kernels if kernel.place.path in names]
    result.errors += [error for analysis in analyses for error in analysis.errors]
    return result
