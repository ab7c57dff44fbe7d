"""What hovers and inlay hints say of a file. `notes_on` runs in a worker process."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from warplint.frontend.outline import bare
from warplint.inspection.model import LaunchFigures, Variable, WarpAccess
from warplint.output import figures
from warplint.output.terminal import palette_for
from warplint.output.text import lane_rows
from warplint.results import InputError
from warplint.server.drafts import Drafts, Spot, path_of, sources_of, spot_of
from warplint.server.jobs import Flags
from warplint.server.lines import lines_of
from warplint.server.scopes import code_lines, function_at

_UNITS = {"sectors": "sectors", "passes": "banks"}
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
    if access.cost:
        units = {lane.lane: str(lane.unit) for lane in access.lanes if lane.unit is not None}
        width = max(map(len, units.values()), default=1)
        lines.append(f"{_UNITS[access.cost.unit]}, by lane:")
        for first in range(0, len(access.lane_map.lanes.rstrip()), _LANES_A_ROW):
            row = (units.get(lane, ".").rjust(width) for lane in range(first, first + _LANES_A_ROW))
            lines.append(f"  {f'{first}-{first + _LANES_A_ROW - 1}':>5} | {' '.join(row)}")
    return "\n".join([*lines, f"launch: {figures.launch_title(launch)}"])


def _variable_notes(variables: Iterable[Variable], drafts: Drafts) -> Iterator[Note]:
    """A note at each mention. Where a name is set more than once, a use lists what each assignment gives it."""
    assignments: dict[tuple[str, range, str], dict[Spot, set[str]]] = {}
    for variable in variables:
        spot = spot_of(variable.place, drafts)
        key = spot.uri, function_at(spot.text, spot.line), variable.name
        assignments.setdefault(key, {}).setdefault(spot, set()).add(figures.REACH_WORDS[variable.same_across])
    for (uri, lines, name), reaches in assignments.items():
        said = {spot: " or ".join(sorted(words)) for spot, words in reaches.items()}
        text = next(iter(said)).text
        for spot in _mentions(name, uri, text, lines):
            yield Note(spot, _variable_text(name, {spot: said[spot]} if spot in said else said))


def _variable_text(name: str, said: dict[Spot, str]) -> str:
    if len(said) == 1:
        return f"{name}: {next(iter(said.values()))}"
    each = (f"  as set on line {spot.line + 1}: {words}" for spot, words in said.items())
    return "\n".join([f"{name}: whichever of these a thread ran last", *each])


def _mentions(name: str, uri: str, text: str, lines: range) -> Iterator[Spot]:
    code = code_lines(text)
    for number in lines:
        line = lines_of(text)[number]
        for match in re.finditer(rf"(?<![\w.]){re.escape(name)}\b", line) if name in code[number] else ():
            if bare(line[: match.end()]).endswith(name):  # not in a comment
                yield Spot(uri, text, number, match.start(), number, match.end())
