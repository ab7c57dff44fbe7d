"""Recovers what a finding rests on: its launch, its example and the replay that confirmed it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from warplint.checker import absolute
from warplint.executor.replay import Run
from warplint.executor.search import Example
from warplint.executor.solver import Solver
from warplint.executor.subject import Subject
from warplint.host.binding import setups_of
from warplint.inspection.workspace import FoundKernel
from warplint.ir.ops import Site
from warplint.registry import installed_rules
from warplint.results import Finding, Place, Witness


@dataclass
class Evidence:
    kernel: FoundKernel
    subject: Subject
    site: Site
    witness: Witness | None  # None for a fault that needs no threads
    example: Example
    fill: int  # which of the patterns filled the memory
    run: Run | None


def evidence_for(finding: Finding, kernels: Iterable[FoundKernel]) -> Evidence | None:
    """Runs the finding's rule again, since a finding is plain data and keeps none of this."""
    places = {_key(place) for place in (finding.place, *(each.place for each in finding.related))}
    nearest = None
    for kernel in (each for each in kernels if each.definition.name == finding.kernel):
        launches = sorted(kernel.launches, key=lambda launch: launch.generalised)
        solver, program = Solver(), kernel.program
        for setup in (setup for launch in launches for setup in setups_of(launch)):
            subject = _Watched(setup, solver, program.target, program.options.thresholds)
            for report in installed_rules()[finding.rule].reports(subject):
                if _key(report.site.span.place()) in places and (report.confirmed or finding.verdict != "confirmed"):
                    example = subject.examples.get(id(report.witness)) or Example({}, subject.trace)
                    fill, run = subject.last_runs.get(id(example), (0, None))
                    found = Evidence(kernel, subject, report.site, report.witness, example, fill, run)
                    if report.witness == finding.witness and _key(report.site.span.place()) == _key(finding.place):
                        return found
                    nearest = nearest or found
    return nearest


def _key(place: Place) -> object:
    return absolute(place.path), place.cell, place.line, place.column


class _Watched(Subject):
    """Notes the example behind each witness, and the last replay of each example."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.examples: dict[int, Example] = {}
        self.last_runs: dict[int, tuple[int, Run]] = {}
        self._witnesses: list[Witness] = []  # kept, so that no id is used twice

    def witness(self, example: Example, *args: Any, **keywords: Any) -> Witness:
        self._witnesses.append(witness := super().witness(example, *args, **keywords))
        self.examples[id(witness)] = example
        return witness

    def replays(self, example: Example, *args: Any, **keywords: Any) -> Iterator[Run]:
        for fill, run in enumerate(super().replays(example, *args, **keywords)):
            self.last_runs[id(example)] = fill, run
            yield run
