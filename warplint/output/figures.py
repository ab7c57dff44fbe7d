"""The words for an inspection's figures, which the terminal, the page and the editor share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import PurePath
from textwrap import wrap

from warplint.checker import relative
from warplint.inspection.model import Cost, LaunchFigures, Reach, WarpAccess
from warplint.output.wording import _extent, count, line_of
from warplint.results import Place

REACH_WORDS: dict[Reach, str] = {
    "grid": "the same across the grid",
    "block": "the same within a block",
    "warp": "the same within a warp",
    "thread": "may differ from lane to lane",
}
VERBS = {"read": "read", "write": "write", "atomic": "atomic update"}
_GLUE = "\0"


def where(place: Place) -> str:
    return line_of(relative(place))


def line_in(place: Place, home: Place) -> str:
    """Just the line's number, where the place is in the same file and cell as `home`. Never a folder."""
    if (place.path, place.cell) == (home.path, home.cell):
        return str(place.line)
    return line_of(replace(place, path=PurePath(place.path).name))


def launch_title(launch: LaunchFigures) -> str:
    shape = f"{_extent(launch.grid, 'block')} of {_extent(launch.block, 'thread')}"
    return f"{where(launch.place) if launch.place else 'none in sight'}, {shape}"


def launch_facts(launch: LaunchFigures) -> Iterator[tuple[str, str]]:
    """Titles and texts."""
    yield from launch_premises(launch)
    yield "threads", f"{launch.threads:,} in {count(launch.blocks, 'block')} of {launch.threads_per_block:,}"
    yield "warps", f"{launch.warps:,}, {launch.warps_per_block} a block"
    idle = launch.idle_lanes_per_block
    share = _percent(idle, idle + launch.threads_per_block)
    yield "idle lanes", f"{idle} a block ({share})" if idle else "none"
    if tail := launch.tail_threads:
        yield "tail threads", f"{tail:,} of {launch.threads:,} ({_percent(tail, launch.threads)}) idle past the data"
    else:
        yield "tail threads", "none" if tail == 0 else "could not be counted"
    kinds = {"static": launch.static_shared_bytes, "dynamic": launch.dynamic_shared_bytes}
    shared = " and ".join(f"{size:,} bytes {kind}" for kind, size in kinds.items() if size)
    yield "shared memory", shared or "none"
    yield "occupancy", occupancy_words(launch)
    yield from (("note", note) for note in launch.notes)


def launch_premises(launch: LaunchFigures) -> Iterator[tuple[str, str]]:
    names: dict[object, list[str]] = {}  # arrays of one shape go together
    for name, value in launch.inputs.items():
        names.setdefault(tuple(value) if isinstance(value, list) else name, []).append(name)
    groups = [(group, key if isinstance(key, tuple) else launch.inputs[group[0]]) for key, group in names.items()]
    if groups:
        yield "inputs", ", ".join(f"{' = '.join(group)} = {value}" for group, value in groups)
    yield from (("assumed", assumption) for assumption in launch.assumptions)


def wrapped(words: str, width: int) -> list[str]:
    """Lines that break between a list's items, where they can."""
    glued = re.sub(r" (?==)|(?<==) (?=[-(\d])|(?<=\d,) (?=\d)", _GLUE, words)
    return [line.replace(_GLUE, " ") for line in wrap(glued, width, break_long_words=False, break_on_hyphens=False)]


def occupancy_words(launch: LaunchFigures) -> str:
    held = launch.occupancy
    figure = f"{held.fraction:.0%} on {launch.target}"
    if launch.target == "any":
        figure = "100% on any GPU" if held.fraction == 1 else f"at least {held.fraction:.0%}; on {held.capability}"
    if held.fraction < 1 or launch.target != "any":
        figure += f": {count(held.blocks, 'block')} and {held.warps} of {held.max_warps} warps a multiprocessor"
    if held.fraction < 1:
        names = {"warps": "the block's size", "blocks": "the number of blocks"}
        figure += f", limited by {' and '.join(names.get(limit, limit) for limit in held.limited_by)}"
    return f"{figure} ({f'{launch.registers} registers a thread' if launch.registers else 'registers not counted'})"


def cost_words(cost: Cost) -> str:
    spent = f"{cost.count:,} {cost.unit if cost.count != 1 else 'sector' if cost.unit == 'sectors' else 'pass'}"
    return f"{spent} where {cost.needed:,} would do" if cost.count > cost.needed else spent


def access_cost(access: WarpAccess) -> str:
    return cost_words(access.cost) if access.cost else access.unknown or f"{access.space} memory"


def runs_of(numbers: Iterable[int], most: int = 6) -> str:
    """Such as "0-15, 20"."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(sorted(numbers)), lambda at: at[1] - at[0])]
    words = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(words if len(words) <= most else [*words[: most - 2], "...", words[-1]])


def point(index: Sequence[int], extent: Sequence[int]) -> str:
    """An index without the axes that its grid or block lacks."""
    axes = max((axis + 1 for axis, size in enumerate(extent) if size > 1), default=1)
    return str(index[0]) if axes == 1 else str(tuple(index[:axes]))


def _percent(part: int, whole: int) -> str:
    return f"{100 * part / whole:.2g}%" if part * 10 < whole else f"{part / whole:.0%}"
