"""What hovers and inlay hints say of a file. `notes_on` runs in a worker process."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from warplint.inspection.model import LaunchFigures, Variable, WarpAccess
from warplint.output import figures
from warplint.output.terminal import palette_for
from warplint.output.text import lane_rows
from warplint.results import InputError
from warplint.server.drafts import Drafts, Spot, path_of, sources_of, spot_of
from warplint.server.jobs import Flags
from warplint.server.lines import lines_of
from warplint.server.scopes import function_at, mentions_in

_LANES_A_ROW = 16


@dataclass(frozen=True)
class Note:
    spot: Spot
    text: str  # plain, and laid out for a fixed-width font
    hint: str | None = None


def notes_on(drafts: Drafts, flags: Flags, path: Path) -> list[Note]:
    from warplint.inspection.overview import inspect_file  # the analysis stays out of the process that answers

    try:
        kernels = inspect_file(path, sources_of(drafts), **flags)
    except InputError:
        return []
    notes = []
    for run in (run for kernel in kernels for run in kernel.runs):
        launch = run.launch
        if launch.place and path_of(launch.place) == path:
            notes.append(Note(spot_of(launch.place, drafts), _launch_text(launch)))
        for access in (each for each in run.accesses if path_of(each.place) == path):
            hint = figures.access_cost(access) if access.costly else None
            notes.append(Note(spot_of(access.place, drafts), _access_text(access, launch), hint))
    variables = [each for kernel in kernels for each in kernel.variables if path_of(each.place) == path]
    return list(dict.fromkeys([*notes, *_variable_notes(variables, drafts)]))


def _launch_text(launch: LaunchFigures) -> str:
    facts = [("launch", figures.launch_title(launch)), *figures.launch_facts(launch)]
    return "\n".join(f"{title}: {text}" for title, text in facts)


def _access_text(access: WarpAccess, launch: LaunchFigures) -> str:
    lines = [f"{figures.VERBS[access.kind]} of {access.array}: {figures.access_cost(access)}"]
    lines += lane_rows((access.lane_map,), "error", palette_for(None, "never"))
    lines += _unit_rows(access) if access.cost else ()
    return "\n".join([*lines, f"launch: {figures.launch_title(launch)}"])


def _unit_rows(access: WarpAccess) -> Iterator[str]:
    units = {lane.lane: lane.unit for lane in access.lanes if lane.unit is not None}
    if access.space == "shared":
        yield "bank of each lane:"
    else:  # a sector's own number is long, and says nothing
        yield "sector of each lane, counting those touched:"
        in_order = sorted(set(units.values()))
        units = {lane: in_order.index(unit) for lane, unit in units.items()}
    for first in range(0, len(access.lane_map.lanes.rstrip()), _LANES_A_ROW):
        lanes = range(first, first + _LANES_A_ROW)
        yield f"{f'{first}-{lanes[-1]}':>7} |" + "".join(f"{units.get(lane, '.'):>3}" for lane in lanes)


def _variable_notes(variables: Iterable[Variable], drafts: Drafts) -> Iterator[Note]:
    """A note at each mention. An inspection judges assignments, so a use lists them all if there are several."""
    judged: dict[tuple[str, str, range], dict[tuple[str, int], str]] = {}
    for variable in sorted(variables, key=lambda each: list(figures.REACH_WORDS).index(each.same_across)):
        spot = spot_of(variable.place, drafts)
        in_function = judged.setdefault((spot.uri, spot.text, function_at(spot.text, spot.line)), {})
        in_function[variable.name, spot.line] = figures.REACH_WORDS[variable.same_across]  # the narrowest stays
    for (uri, text, lines), words in judged.items():
        mentions = list(mentions_in(text, lines))
        for name, line, column, is_set in mentions:
            set_on = [line] if is_set else sorted({each.line for each in mentions if each.name == name and each.is_set})
            spot = Spot(uri, text, line, column, line, column + len(name))
            if len(set_on) > 1:  # constants and copies are not judged, and speak for themselves
                each = (f"  line {at + 1}: {words.get((name, at)) or lines_of(text)[at].strip()}" for at in set_on)
                yield Note(spot, "\n".join([f"{name}: whichever of these a thread ran last", *each]))
            elif set_on and (name, set_on[0]) in words:
                yield Note(spot, f"{name}: {words[name, set_on[0]]}")
