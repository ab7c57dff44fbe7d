"""Analyses the kernels that one file defines. This is the unit of work for a process, and of the cache."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from warplint.executor.solver import Solver
from warplint.executor.subject import Subject
from warplint.host.binding import Setup, setups_of
from warplint.host.launch import Launch
from warplint.host.program import Parsed, Program
from warplint.host.survey import Survey
from warplint.ir.arrays import View
from warplint.ir.ops import Site
from warplint.ir.syntax import FunctionDef
from warplint.options import Options
from warplint.sightings import Analysis, Sighting, internal_failure
from warplint.project.sources import Sources
from warplint.registry import Rule, installed_rules
from warplint.report import Report
from warplint.results import Finding, KernelStatus, Related

MAX_SETUPS = 24
MAX_RELATED = 40


def analyse_file(path: Path, sources: Sources, parsed: Parsed, options: Options) -> Analysis:
    program = Program(sources, parsed, options)
    found, analysis = Survey(program, path).find(), Analysis()
    for definition, launches in found.launches.items():
        if options.only_kernels and definition.name not in options.only_kernels:
            continue
        try:
            _KernelCheck(program, definition, launches).run(analysis)
        except RecursionError:
            analysis.kernels.append(
                KernelStatus(definition.name, definition.span.place(), 0, "skipped", "it is nested too deeply")
            )
        except Exception as error:
            analysis.errors.append(internal_failure(definition.span.place(), error))
            analysis.kernels.append(
                KernelStatus(definition.name, definition.span.place(), 0, "skipped", "an internal error")
            )
    analysis.kernels += [
        KernelStatus(each.name, each.span.place(), 0, "skipped", why) for each, why in found.skipped.items()
    ]
    return analysis


@dataclass
class _KernelCheck:
    program: Program
    definition: FunctionDef
    launches: list[Launch]
    reports: dict[Rule, dict[Hashable, list[tuple[Report, Setup]]]] = field(default_factory=dict)
    gaps: list[tuple[str, Site | None]] = field(default_factory=list)

    def run(self, analysis: Analysis) -> None:
        options, solver = self.program.options, Solver()
        rules = [installed_rules()[name] for name in options.rules]
        for setup in self._setups():
            subject = Subject(setup, solver, self.program.target, options.thresholds)
            for rule in rules:
                groups = self.reports.setdefault(rule, {})
                subject.reported = {
                    cause for cause, group in groups.items() if any(each.confirmed for each, _ in group)
                }
                for report in rule.check(subject):
                    cause = report.site.span if report.cause is None else report.cause
                    groups.setdefault(cause, []).append((report, setup))
                    subject.reported.update([cause] * report.confirmed)
            self.gaps += [*subject.gaps, *[(setup.unresolved or "", None)] * bool(setup.unresolved)]
        for rule, groups in self.reports.items():
            analysis.sightings += [self._sighting(rule, group) for group in groups.values()]
        analysis.kernels.append(self._status())

    def _setups(self) -> Iterator[Setup]:
        """Each different setup once, those with the code's own values first."""
        seen = set()
        for launch in sorted(self.launches, key=lambda launch: launch.generalised):
            for setup in setups_of(launch):
                if (key := _signature(setup)) not in seen:
                    seen.add(key)
                    if len(seen) > MAX_SETUPS:
                        self.gaps.append((f"it has more than {MAX_SETUPS} different launches", None))
                        return
                    yield setup
        if not seen:  # the host's own conditions rule out every launch
            yield from setups_of(Launch(self.launches[0].kernel))

    def _sighting(self, rule: Rule, group: list[tuple[Report, Setup]]) -> Sighting:
        group = [pair for pair in group if pair[0].confirmed] or group[:1]
        report, setup = group[0]
        place, launch = report.site.span.place(), setup.launch.span
        related = [(span, "called here") for span in report.site.calls] + report.related
        related += [(span, "set here") for span in report.origins]
        related += [(launch, "launched here")] if launch else []
        related += [(other.site.span, "also here") for other, _ in group[1:]]
        places = {place: Related(place, "")}
        for span, message in related[:MAX_RELATED]:
            places.setdefault(span.place(), Related(span.place(), message))
        finding = Finding(
            rule=rule.name,
            severity=rule.severity,
            verdict="confirmed" if report.confirmed else "unconfirmed",
            kernel=self.definition.name,
            place=place,
            message=report.message,
            label=report.label,
            help=report.help,
            notes=tuple(report.notes),
            assumptions=(*setup.assumptions, *report.assumptions),
            witness=report.witness,
            related=tuple(places.values())[1:],
        )
        if not report.confirmed:
            self.gaps.append((f"a possible {rule.name} fault could not be replayed", report.site))
        return Sighting(
            replace(finding, launch=launch.place() if launch else None), tuple(span.place() for span in report.origins)
        )

    def _status(self) -> KernelStatus:
        count = len({launch.span for launch in self.launches if launch.span})
        reason = None
        if self.gaps:
            why, site = self.gaps[0]
            reason = f"{why} (line {site.span.place().line})" if site else why
        return KernelStatus(
            self.definition.name, self.definition.span.place(), count, "partial" if reason else "analysed", reason
        )


def _signature(setup: Setup) -> Hashable:
    launch = setup.launch
    buffers: dict[object, int] = {}

    def plain(value: object) -> Hashable:
        if isinstance(value, View):
            number = buffers.setdefault(value.buffer, len(buffers))
            return number, value.buffer in launch.unset, value.frame, value.origin, value.axes
        if isinstance(value, tuple | list):
            return tuple(map(plain, value))
        return type(value) is float, value

    steering = [
        plain(value) if isinstance(value, View | tuple) or op in launch.kernel.usage.steering else None
        for op, value in setup.arguments.items()
    ]
    return (
        launch.kernel,
        launch.span,
        setup.grid,
        setup.block,
        setup.facts,
        setup.shared_bytes,
        tuple(steering),
        plain(launch.configuration[:2]),
        launch.generalised,
    )
