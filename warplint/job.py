"""Analyses the kernels that one file defines. This is the unit of work for a process, and of the cache."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from warplint import terms
from warplint.executor.solver import Solver
from warplint.executor.subject import Subject
from warplint.host.binding import Setup, setups_of
from warplint.host.code import HostCode
from warplint.host.launch import Launch
from warplint.host.likeness import likeness
from warplint.host.program import Parsed, Program
from warplint.host.survey import Survey
from warplint.ir.ops import Site
from warplint.ir.syntax import FunctionDef
from warplint.options import Options
from warplint.project.sources import Sources
from warplint.registry import Rule, installed_rules
from warplint.report import Report
from warplint.results import Finding, InputError, KernelStatus, Related
from warplint.sightings import Analysis, Sighting, internal_failure

MAX_SETUPS = 24
MAX_SETUPS_AT_A_SITE = 3  # with one block and a grid that is not fixed
MAX_RELATED = 40
Groups = dict[Hashable, list[tuple[Report, Setup]]]  # by cause


def analyse_file(path: Path, sources: Sources, parsed: Parsed, options: Options) -> Analysis:
    program, analysis = Program(sources, parsed, options), Analysis()
    with suppress(InputError, OSError):  # reported where the file itself is checked
        for rule in _rules(options, "file") if not options.only_kernels else ():
            analysis.sightings += [
                Sighting(_finding(rule, each)) for each in rule.reports(HostCode(*parsed(path), sources))
            ]
    if not sources.may_define_kernels(path):
        return analysis
    found = Survey(program, path).find()
    for definition, launches in found.launches.items():
        if options.only_kernels and definition.name not in options.only_kernels:
            continue
        try:
            _KernelCheck(program, definition, launches).run(analysis)
        except RecursionError:
            analysis.kernels.append(_skipped(definition, "it is nested too deeply"))
        except Exception as error:
            analysis.errors.append(internal_failure(definition.span.place(), error))
            analysis.kernels.append(_skipped(definition, "an internal error"))
    analysis.kernels += [_skipped(each, why) for each, why in found.skipped.items()]
    return analysis


def _rules(options: Options, *scopes: str) -> list[Rule]:
    return [rule for name in options.rules if (rule := installed_rules()[name]).scope in scopes]


def _skipped(definition: FunctionDef, why: str) -> KernelStatus:
    return KernelStatus(definition.name, definition.span.place(), 0, "skipped", why)


def _collect(rule: Rule, subject: Subject, groups: Groups) -> bool:
    """Add a rule's reports to those of the same cause. False if one of the causes is left unconfirmed."""
    subject.reported = {cause for cause, group in groups.items() if any(each.confirmed for each, _ in group)}
    for report in rule.reports(subject):
        cause = report.site.span if report.cause is None else report.cause
        groups.setdefault(cause, []).append((report, subject.setup))
        subject.reported.update([cause] * report.confirmed)
    return subject.reported >= groups.keys()


def _finding(rule: Rule, report: Report) -> Finding:
    return Finding(
        rule=rule.name,
        severity=rule.severity,
        verdict="confirmed" if report.confirmed else "unconfirmed",
        kernel="",
        place=report.site.span.place(),
        message=report.message,
        label=report.label,
        help=report.help,
        notes=tuple(report.notes),
        witness=report.witness,
        related=tuple(Related(span.place(), message) for span, message in report.related[:MAX_RELATED]),
    )


@dataclass
class _KernelCheck:
    program: Program
    definition: FunctionDef
    launches: list[Launch]
    reports: dict[Rule, Groups] = field(default_factory=dict)
    gaps: list[tuple[str, Site | None]] = field(default_factory=list)

    def run(self, analysis: Analysis) -> None:
        options, solver = self.program.options, Solver()
        subjects: dict[Hashable, Subject] = {}
        by_site: dict[Hashable, list[Subject]] = {}
        for setup in self._setups():
            key, launch = likeness(setup), setup.launch
            fellows = by_site.setdefault((launch.span, launch.generalised, setup.block), [])
            if key in subjects or len(fellows) >= MAX_SETUPS_AT_A_SITE:
                self._apply(_rules(options, "launch"), (subjects.get(key) or fellows[0]).relaunched(setup))
            elif len(subjects) < MAX_SETUPS:
                subject = subjects[key] = Subject(setup, solver, self.program.target, options.thresholds)
                fellows += [subject] * bool(terms.symbols_of(*setup.grid))
                self._apply(_rules(options, "kernel", "launch"), subject)
            else:
                self.gaps.append((f"it has more than {MAX_SETUPS} different launches", None))
        for rule, groups in self.reports.items():
            analysis.sightings += [self._sighting(rule, group) for group in groups.values()]
        analysis.kernels.append(self._status())

    def _apply(self, rules: list[Rule], subject: Subject) -> None:
        for rule in rules:
            groups = self.reports.setdefault(rule, {})
            overruns = subject.solver.effort.overruns
            if not _collect(rule, subject, groups) and subject.solver.effort.overruns > overruns:
                _collect(rule, subject.shrunk(), groups)
        self.gaps += [*subject.gaps, *[(subject.setup.unresolved or "", None)] * bool(subject.setup.unresolved)]

    def _setups(self) -> list[Setup]:
        """Those with the code's own values come first. Where the host rules out every launch, one is assumed."""
        launches = sorted(self.launches, key=lambda launch: launch.generalised)
        return [setup for launch in launches for setup in setups_of(launch)] or setups_of(Launch(launches[0].kernel))

    def _sighting(self, rule: Rule, group: list[tuple[Report, Setup]]) -> Sighting:
        group = [pair for pair in group if pair[0].confirmed] or group[:1]
        report, setup = group[0]
        place, launch = report.site.span.place(), setup.launch.span
        related = [(span, "called here") for span in report.site.calls] + report.related
        related += [(span, "set here") for span in report.origins]
        related += [(launch, "launched here")] if launch else []
        related += [(other.site.span, "also here") for other, _ in group[1:]]
        places = {place: Related(place, "")}
        for span, message in list(dict.fromkeys(related))[:MAX_RELATED]:
            places.setdefault(span.place(), Related(span.place(), message))
        finding = replace(
            _finding(rule, report),
            kernel=self.definition.name,
            assumptions=(*setup.assumptions * bool(report.witness), *report.assumptions),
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
