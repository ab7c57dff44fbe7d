"""An explanation as a picture in the terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from warplint.hardware.limits import WARP
from warplint.hardware.memory import BANK_BYTES
from warplint.inspection.model import (
    BlockAccess,
    Explanation,
    Gathering,
    LaunchFigures,
    Picture,
    Reason,
    Seat,
    WarpAccess,
)
from warplint.output import text
from warplint.output.figures import (
    REACH_WORDS,
    VERBS,
    access_cost,
    cost_words,
    launch_facts,
    launch_premises,
    launch_title,
    point,
    runs_of,
    where,
    wrapped,
)
from warplint.output.terminal import Palette, harmless, table
from warplint.output.wording import count
from warplint.results import Result

MAX_ROUNDS = 12
_WIDTH = 100


def render(explanation: Explanation, paint: Palette) -> str:
    findings = text.render(Result(findings=list(explanation.findings)), paint)
    return findings + "\n\n".join("\n".join(lines) for part in _parts(explanation, paint) if (lines := [*part])) + "\n"


def _parts(explanation: Explanation, paint: Palette) -> Iterator[Iterator[str]]:
    yield _heading(explanation, paint)
    if picture := explanation.picture:
        yield _rounds(picture, paint)
        yield _block(picture, explanation.launch, paint)
        yield _warp(picture, explanation.launch, paint)
        yield from (_access(access, picture, paint) for access in picture.accesses)
        yield from (_gathering(each, paint) for each in picture.gatherings)
        yield _race(picture, explanation.launch, paint)
        yield (f"{paint('strong', 'note')}: {harmless(note)}" for note in picture.notes)


def _heading(explanation: Explanation, paint: Palette) -> Iterator[str]:
    place, launch = explanation.place, explanation.launch
    yield paint("strong", harmless(f"{where(place)}, in `{explanation.kernel}`"))
    yield f"{paint('frame', f'{place.line:4} |')} {harmless(place.text.strip()[: 2 * _WIDTH])}"
    which = f" {explanation.launch_number} of {explanation.launch_count}" * (explanation.launch_count > 1)
    facts = [(f"launch{which}", launch_title(launch))]
    facts += launch_premises(launch) if explanation.picture else launch_facts(launch)
    facts += [(f"`{each.name}`", REACH_WORDS[each.same_across]) for each in explanation.variables]
    for title, words in facts:
        yield "  " + "\n    ".join(wrapped(harmless(f"{title}: {words}"), _WIDTH))


def _rounds(picture: Picture, paint: Palette) -> Iterator[str]:
    if not picture.rounds or not picture.rounds[0].counters:
        return
    listed = [*picture.rounds[:MAX_ROUNDS]]
    listed += [picture.shown] if picture.shown and picture.shown not in listed else []
    more = ["..."] * (len(listed) < len(picture.rounds) or picture.skips_rounds)
    rows = [
        ["round", *(".".join(map(str, each.counters)) for each in listed), *more],
        ["active warps", *(str(each.warps) for each in listed), *more],
        ["active threads", *(str(each.threads) for each in listed), *more],
    ]
    yield paint("strong", "each time that the block comes here")
    yield from (f"  {row}" for row in table(rows).splitlines())


def _block(picture: Picture, launch: LaunchFigures, paint: Palette) -> Iterator[str]:
    title, shown = f"block {point(picture.seat.id.block, launch.grid)}", picture.shown
    if shown is None:
        yield paint("strong", f"{title}: no thread comes here{' in that round' * bool(picture.rounds)}")
        return
    when = f", round {'.'.join(map(str, shown.counters))}" * bool(shown.counters)
    yield paint("strong", f"{title}{when}: {count(shown.threads, 'thread')} active, in {count(shown.warps, 'warp')}")
    groups = [list(group) for _, group in groupby(picture.warps, lambda each: each.lanes)]
    names = [f"warp{'s' * (len(group) > 1)} {runs_of(each.warp for each in group)}" for group in groups]
    for name, group in zip(names, groups, strict=True):
        yield f"  {name:{max(map(len, names))}}  {_painted(group[0].lanes, paint)}"
    yield "  (o active, . idle" + ", X at fault" * any("X" in each.lanes for each in picture.warps) + ")"


def _warp(picture: Picture, launch: LaunchFigures, paint: Palette) -> Iterator[str]:
    yield paint("strong", _seat(picture.seat, launch))
    yield from (harmless(f"  {_reason(reason)}") for reason in picture.reasons)
    if not picture.reasons and picture.shown:
        yield "  every lane is active: no branch stands before this line"
    if launch.idle_lanes_per_block and picture.seat.warp == launch.warps_per_block - 1:
        yield f"  {_lanes(range(WARP - launch.idle_lanes_per_block, WARP))}: no thread, since the block ends"
    for split in picture.splits:
        ways = {"holds": split.taken, "fails": split.not_taken}
        said = ", and ".join(f"{verb} in {_lanes(lanes)}" for verb, lanes in ways.items() if lanes)
        yield harmless(f"  `{split.code}` {said}{': the warp splits' * all(ways.values())}")


def _seat(seat: Seat, launch: LaunchFigures) -> str:
    index = point(seat.id.thread, launch.block)
    number = f", number {seat.number} in its block," * (index != str(seat.number))
    return f"thread {index}{number} is lane {seat.lane} of warp {seat.warp}"


def _reason(reason: Reason) -> str:
    if reason.is_loop:
        why = f"the loop over `{reason.code}` {'goes on' if reason.holds else 'has ended'}"
    else:
        why = f"`{reason.code}` is {str(reason.holds).lower()}"
    return f"{_lanes(reason.lanes)} {'active' if reason.active else 'idle'}: {why} (line {reason.place.line})"


def _lanes(lanes: Sequence[int]) -> str:
    return f"lane{'s' * (len(lanes) != 1)} {runs_of(lanes)}"


def _access(access: BlockAccess, picture: Picture, paint: Palette) -> Iterator[str]:
    warp = access.warp
    title = f"{VERBS[warp.kind]} of `{warp.code}` ({warp.space}, {warp.itemsize}-byte items)"
    cost = access_cost(warp) if warp.lanes else "no lane of this warp makes it"
    yield f"{paint('strong', harmless(title))}: {paint('warning', cost) if warp.costly else cost}"
    yield from _lane_table(warp, paint)
    if warp.space == "shared":
        yield from _busiest_bank(warp)
    if (total := access.total) and len(picture.warps) > 1:
        yield f"  whole block: {count(total.requests, 'request')}, {cost_words(total)}"


def _lane_table(access: WarpAccess, paint: Palette) -> Iterator[str]:
    unit = {"global": "sector", "shared": "bank"}.get(access.space)
    columns = [(str(each.lane), ",".join(map(str, each.index)), str(each.unit), each.outside) for each in access.lanes]
    width = max((len(cell) for column in columns for cell in column[:3] if cell != "None"), default=1) + 1
    across = next(number for number in (32, 16, 8, 4, 1) if number * width <= _WIDTH - 8 or number == 1)
    for start in range(0, len(columns), across):
        part = columns[start : start + across]
        yield "  lane  " + paint("frame", "".join(lane.rjust(width) for lane, _, _, _ in part))
        yield "  index " + "".join(
            paint("error", at.rjust(width)) if bad else at.rjust(width) for _, at, _, bad in part
        )
        if unit:
            yield f"  {unit:6}" + "".join(number.rjust(width) for _, _, number, _ in part)
    if outside := [each.lane for each in access.lanes if each.outside]:
        yield f"  {paint('error', 'outside the array')}: {_lanes(outside)}"


def _busiest_bank(access: WarpAccess) -> Iterator[str]:
    if access.cost and access.cost.count > access.cost.needed:
        words = {each.unit: set[int]() for each in access.lanes}
        for each in access.lanes:
            words[each.unit].add(each.address // BANK_BYTES)
        bank = max(words, key=lambda unit: len(words[unit]))
        lanes = [each.lane for each in access.lanes if each.unit == bank]
        yield f"  bank {bank} serves {len(words[bank])} different words, to {_lanes(lanes)}"


def _gathering(gathering: Gathering, paint: Palette) -> Iterator[str]:
    everyone = len(gathering.arrived) + sum(len(each.threads) for each in gathering.absent)
    yield paint("strong", harmless(f"`{gathering.code}`: {len(gathering.arrived)} of {everyone} threads arrive"))
    yield f"  {_threads(gathering.arrived)}: here"
    for group in gathering.absent:
        at = f" at line {group.place.line}" if group.place else ""
        yield f"  {_threads(group.threads)}: {paint('error', 'waiting' if group.waits else 'ended')}{at}"


def _threads(numbers: Sequence[int]) -> str:
    return f"thread{'s' * (len(numbers) != 1)} {runs_of(numbers)}"


def _race(picture: Picture, launch: LaunchFigures, paint: Palette) -> Iterator[str]:
    if picture.racers:
        yield paint("strong", "the two threads that race")
        yield from (f"  block {point(seat.id.block, launch.grid)}: {_seat(seat, launch)}" for seat in picture.racers)


def _painted(lanes: str, paint: Palette) -> str:
    return lanes.rstrip().translate({ord("X"): paint("error", "X"), ord("o"): paint("success", "o")})
