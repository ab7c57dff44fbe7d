"""The figures of every kernel in some files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from warplint.checker import AnyPath, Progress, absolute
from warplint.inspection.accesses import typical_accesses
from warplint.inspection.launches import launch_figures
from warplint.inspection.model import KernelFigures, KernelRun, Listing, Overview, Scenario, Variable
from warplint.inspection.sizing import check_names, numbered, setups_for
from warplint.inspection.uniformity import REACHES, Uniformity
from warplint.inspection.workspace import FoundKernel, Home, Workspace
from warplint.project.workers import Crash, run_all
from warplint.results import Failure, InputError, Place, UsageError
from warplint.sightings import internal_failure

MAX_LAUNCHES = 8
_SECONDS = 0.3  # a guess for one file, which only decides how many processes are worth starting


def inspect_file(
    path: AnyPath,
    sources: Mapping[str, str] | Mapping[Path, str] | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    config: AnyPath | None = None,
    isolated: bool = False,
) -> list[KernelFigures]:
    """The kernels that a file defines, launches or has a device function of. `sources` has unsaved texts, by path."""
    kernels = Workspace(settings, config, isolated, sources).kernels(absolute(path))
    return [_guarded_figures(kernel, Scenario(), []) for kernel in kernels]


def overview(
    workspace: Workspace, paths: list[AnyPath], scenario: Scenario, jobs: int = 1, progress: Progress | None = None
) -> Overview:
    """A file that cannot be read is an entry in `errors`, and does not stop the others."""
    files, errors = workspace.files(*paths)
    for file in files:
        try:
            errors += workspace.document(file).broken
        except InputError as error:
            errors.append(error.failure)
    homes = [str(path) for _, path in workspace.homes(files)]
    answers = run_all(_Inspector(workspace, paths, scenario), list(dict.fromkeys(homes)), jobs, len(homes) * _SECONDS)
    kernels: dict[Place, KernelFigures] = {}
    parameters: set[str] = set()
    for done, (home, part) in enumerate(answers, 1):
        if isinstance(part, Crash):
            part = _Part(errors=[Failure("internal", Place(home), f"internal error: the inspection crashed: {part}")])
        if part.refusal:
            raise UsageError(part.refusal)
        kernels |= {each.place: each for each in part.kernels}
        parameters |= part.parameters
        errors += part.errors
        if progress:
            progress(done, len(homes))
    if not errors:
        check_names(parameters, scenario)
    return Overview(tuple(kernels[at] for at in sorted(kernels)), tuple(sorted(errors, key=lambda it: it.place)))


@dataclass
class _Part:
    kernels: list[KernelFigures] = field(default_factory=list)
    parameters: set[str] = field(default_factory=set)
    errors: list[Failure] = field(default_factory=list)
    refusal: str | None = None  # why the scenario does not fit a kernel


@dataclass
class _Inspector:
    """Inspects the kernels that one file defines, here or in a worker process."""

    workspace: Workspace
    paths: list[AnyPath]
    scenario: Scenario

    def __call__(self, path: str) -> _Part:
        part = _Part()
        try:
            for home in (home for home in self._homes if str(home[1]) == path):
                for kernel in (each for each in self.workspace.survey(home) if not self._named.isdisjoint(each.paths)):
                    part.parameters |= kernel.parameters
                    part.kernels.append(_guarded_figures(kernel, self.scenario, part.errors))
        except UsageError as error:
            part.refusal = str(error)
        except Exception as error:
            part.errors.append(internal_failure(Place(path), error))
        return part

    @cached_property
    def _named(self) -> set[str]:
        return set(map(str, self.workspace.files(*self.paths)[0]))

    @cached_property
    def _homes(self) -> list[Home]:
        return self.workspace.homes(list(map(Path, sorted(self._named))))


def _guarded_figures(kernel: FoundKernel, scenario: Scenario, errors: list[Failure]) -> KernelFigures:
    name, place = kernel.definition.name, kernel.definition.span.place()
    try:
        return KernelFigures(name, place, problem=kernel.skipped) if kernel.skipped else _figures(kernel, scenario)
    except UsageError:
        raise
    except RecursionError:
        return KernelFigures(name, place, problem="it is nested too deeply")
    except Exception as error:
        errors.append(internal_failure(place, error))
        return KernelFigures(name, place, problem=errors[-1].message)


def _figures(kernel: FoundKernel, scenario: Scenario) -> KernelFigures:
    runs: list[KernelRun] = []
    variables: list[Variable] = []
    setups = setups_for(kernel, scenario)
    gaps = [f"only {MAX_LAUNCHES} of its {len(setups)} different launches are shown"] * (len(setups) > MAX_LAUNCHES)
    for setup in setups[:MAX_LAUNCHES]:
        subject = numbered(kernel, setup)
        run = KernelRun(launch_figures(subject, scenario.registers), tuple(typical_accesses(subject)))
        runs += [run] * (run not in runs)
        variables += Uniformity(setup).variables()
        gaps += [f"{why} (line {site.span.place().line})" for why, site in subject.gaps[:1]]
    narrowest = {(it.place, it.name): it for it in sorted(variables, key=lambda it: REACHES.index(it.same_across))}
    return KernelFigures(
        kernel.definition.name,
        kernel.definition.span.place(),
        tuple(runs),
        tuple(narrowest[key] for key in sorted(narrowest)),
        gaps[0] if gaps else None,
        _code(kernel),
    )


def _code(kernel: FoundKernel) -> tuple[Listing, ...]:
    own, *called = map(kernel.listing, kernel.functions)
    outside = (it for it in called if (it.path, it.cell) != (own.path, own.cell) or it.first not in own.numbers)
    return own, *sorted(outside, key=lambda it: (it.path, it.cell, it.first))
