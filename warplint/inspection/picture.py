"""Replays a block up to a line, and reads from the replay what its warps do there."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from warplint import terms
from warplint.executor.replay import Decision, Position, Run, Seen
from warplint.executor.search import Example, Undecided
from warplint.executor.subject import Subject
from warplint.executor.trace import Access, Branch, Event
from warplint.hardware.limits import WARP, Dim3
from warplint.inspection.accesses import is_outside, lane_map, warp_access
from warplint.inspection.evidence import Evidence
from warplint.inspection.model import Absence, BlockAccess, Cost, Gathering, Picture, Reason, Round, Seat, Split
from warplint.inspection.sizing import MADE_UP_SIZES
from warplint.inspection.statement import Statement
from warplint.ir.arrays import View
from warplint.ir.ops import Block, Code, Op, loops_around
from warplint.results import ThreadId
from warplint.terms import Term, Trait, Truth

MAX_RECORDS = 60_000
Counters = tuple[int, ...]


@dataclass(frozen=True)
class Focus:
    """What the user asks to see. The rest is chosen so that the line is reached."""

    block: Dim3 | None = None
    thread: Dim3 | None = None
    round: int | None = None  # of the innermost loop


class Scene:
    def __init__(self, subject: Subject, statement: Statement, focus: Focus, evidence: Evidence | None) -> None:
        self._subject, self._statement, self._focus, self._evidence = subject, statement, focus, evidence
        self._loops = loops_around(statement.block)
        self._deciding = {branch for branch, _ in subject.graph.deciding(statement.block)}
        self._events: list[Event] = [
            event
            for event in subject.trace.events
            if getattr(event, "op", None) in statement.ops or getattr(event, "block", None) in statement.branches
        ]
        self._witnesses = list(evidence.witness.threads) if evidence and evidence.witness else []
        self._notes: list[str] = []
        self._example = self._chosen_example()
        lead = self._witnesses[0] if self._witnesses else self._example.thread()
        self._lead = ThreadId(focus.block or lead.block, focus.thread or lead.thread)
        self._threads = subject.block_of(self._lead)
        self._run = self._replayed()
        self._visits = self._visits_in(self._run)

    def picture(self, is_race: bool) -> Picture:
        subject, visits = self._subject, self._visits
        counters = max(self._candidates(), key=self._interest, default=None)
        active = visits.get(counters, set()) if counters is not None else set()
        lead = self._lead
        if not self._focus.thread and not self._witnesses and active and lead not in active:
            lead = min(active, key=subject.rank)
        seen = [each for each in self._run.accesses if self._counters(each.position) == counters]
        gatherings = tuple(self._gatherings(counters, lead))
        at_fault = {subject.rank(each.thread) for each in seen if self._is_real and is_outside(each.cell)}
        at_fault |= {rank for each in gatherings for group in each.absent for rank in group.threads if self._witnesses}
        at_fault |= {subject.rank(each) for each in self._witnesses if is_race and each.block == lead.block}
        ranks = set(map(subject.rank, active))
        if not visits and not self._focus.block:
            self._notes.append("another block, other sizes or other data may bring a thread here")
        rounds = {key: self._round(key) for key in sorted(visits)}
        return Picture(
            seat=self._seat(lead),
            rounds=tuple(rounds.values()),
            skips_rounds=self._skips_rounds(),
            shown=rounds[counters] if counters is not None else None,
            warps=tuple(lane_map(subject, warp, ranks, at_fault) for warp in self._warps()),
            reasons=tuple(self._reasons(counters, lead, active)),
            accesses=tuple(self._accesses(seen, lead)),
            splits=tuple(self._splits(counters, lead)),
            gatherings=gatherings,
            racers=tuple(map(self._seat, self._witnesses)) if is_race else (),
            notes=tuple(self._notes),
        )

    def _chosen_example(self) -> Example:
        example = self._evidence.example if self._evidence else self._reaching_example()
        counters = [each for each, loop in example.trace.loops.items() if loop in self._loops]
        values = dict.fromkeys(counters, 0) | example.values  # a replay ends soon after the rounds that are named
        if self._focus.round is not None:
            values |= {each: self._focus.round for each in counters if example.trace.loops[each] is self._loops[-1]}
        return Example(values, example.trace)

    def _reaching_example(self) -> Example:
        """A thread, with memory contents, that comes to the line; in the block that was asked for, if one does."""
        trace = self._subject.trace
        pairs = [*zip(trace.block, self._focus.block or (), strict=False)]
        pairs += zip(trace.thread, self._focus.thread or (), strict=False)
        wishes = [terms.equal(*pair) for pair in pairs]
        wishes += [terms.equal(each, 0) for each in (*trace.block, *trace.thread) if isinstance(each, Term)]
        for mask in self._masks[:4]:
            with suppress(Undecided):
                if example := self._subject.search.find(mask, wishes=wishes):
                    return example
        return Example({}, trace)

    @cached_property
    def _masks(self) -> list[Truth]:
        """Who comes to the line. Where it makes no event, as a `return` or an assignment, the branch before says."""
        arms = self._subject.graph.control[self._statement.block]
        return [event.mask for event in self._events] or [
            terms.all_of(each.mask, each.condition if arm is each.block.targets[0] else terms.negate(each.condition))
            for each in self._subject.trace.of(Branch)
            for branch, arm in arms
            if branch is each.block
        ]

    def _replayed(self) -> Run:
        subject = self._subject
        run = self._first_reaching(alone=False)
        if run.cut_short:
            self._threads = subject.warp_of(self._lead)
            self._notes.append("the whole block takes too long to replay, so one warp ran alone")
            run = self._first_reaching(alone=True)
        if run.cut_short:
            self._notes.append("the replay ran out of steps, so lanes may be missing; try smaller sizes")
        elif _is_full(run):
            self._notes.append("the replay stopped early, so later rounds are missing")
        if self._depends_on_data:
            self._notes.append("this depends on data: the picture is for made-up memory contents")
        self._notes += [f"{why} (line {site.span.place().line})" for why, site in subject.gaps[:1]]
        return run

    @cached_property
    def _depends_on_data(self) -> bool:
        addresses = [event.cell.address for event in self._events if isinstance(event, Access)]
        return bool(terms.traits_of(*addresses, *self._masks) & Trait.DATA)

    @cached_property
    def _is_real(self) -> bool:
        """Whether an index outside its array is the kernel's doing, and not that of a made-up input."""
        setup = self._subject.setup
        made_up = self._depends_on_data or setup.block_is_guess or MADE_UP_SIZES in setup.assumptions
        return bool(self._evidence) or not made_up

    def _first_reaching(self, alone: bool) -> Run:
        """Of the ways to fill the memory, the finding's, or else the first that brings a thread to the line."""
        statement = self._statement
        ops = {event.op for event in self._events if hasattr(event, "op")}
        watched: list[Op | Block] = [*(op for op in statement.ops if op in ops), *statement.branches, *self._deciding]
        if any(op.code in (Code.BARRIER, Code.WARP) for op in ops):
            watched += self._subject.barriers  # where the absent threads may wait
        runs = self._subject.replays(self._example, watched, self._threads, until=_is_full, alone=alone)
        first = last = next(runs)
        for run in islice(runs, self._evidence.fill if self._evidence else 0):
            first = last = run
        while not self._visits_in(last) and (following := next(runs, None)):
            last = following
        return last if self._visits_in(last) else first

    def _counters(self, position: Position) -> Counters:
        rounds = dict(position[:-1])
        return tuple(rounds.get(loop.header.number, 0) for loop in self._loops)

    def _visits_in(self, run: Run) -> dict[Counters, set[ThreadId]]:
        """A thread comes to a block when it takes an arm that decides that directly."""
        block = self._statement.block
        arms = self._subject.graph.control[block]
        if not arms:
            return {(0,) * len(self._loops): set(self._threads)}
        visits: dict[Counters, set[ThreadId]] = {}
        is_header = block.loop is not None and block is block.loop.header
        for each in run.decisions:
            if each.block is block if is_header else (each.block, each.block.targets[not each.taken]) in arms:
                visits.setdefault(self._counters(each.position), set()).add(each.thread)
        return visits

    def _skips_rounds(self) -> bool:
        """A replay jumps over most of a long loop whose rounds do not depend on each other."""
        for loop in self._loops:
            positions = (dict(each.position[:-1]) for each in self._run.decisions if each.block is loop.header)
            seen = {rounds.get(loop.header.number, 0) for rounds in positions}
            if len(seen) <= max(seen, default=-1):
                return True
        return False

    def _candidates(self) -> list[Counters]:
        wanted = self._focus.round
        return [counters for counters in sorted(self._visits) if wanted is None or counters[-1] == wanted]

    def _interest(self, counters: Counters) -> tuple[bool, bool]:
        """The round of the fault, if there is one. Otherwise the first in which the thread takes part."""
        return counters in self._faulty_rounds, self._lead in self._visits[counters]

    @cached_property
    def _faulty_rounds(self) -> set[Counters]:
        if not self._evidence:
            return set()
        run, confirming = self._run, self._evidence.run
        positions = [each.position for each in run.accesses if is_outside(each.cell)]
        positions += [each.position for each in run.meetings if each.elsewhere and each.op in self._statement.ops]
        pair = [each for each in (confirming.accesses if confirming else ()) if each.thread in self._witnesses]
        touched: dict[object, set[ThreadId]] = {}
        for each in pair:
            touched.setdefault((each.cell.buffer, each.address, each.phase.block), set()).add(each.thread)
        positions += [
            each.position
            for each in pair
            if each.op in self._statement.ops and len(touched[each.cell.buffer, each.address, each.phase.block]) > 1
        ]
        return set(map(self._counters, positions))

    def _warps(self) -> list[int]:
        return sorted({self._subject.rank(thread) // WARP for thread in self._threads})

    def _round(self, counters: Counters) -> Round:
        threads = self._visits[counters]
        return Round(counters, len(threads), len({self._subject.rank(thread) // WARP for thread in threads}))

    def _seat(self, thread: ThreadId) -> Seat:
        number = self._subject.rank(thread)
        return Seat(thread, number, *divmod(number, WARP))

    def _lane(self, thread: ThreadId) -> int:
        return self._subject.rank(thread) % WARP

    def _reasons(self, counters: Counters | None, lead: ThreadId, active: set[ThreadId]) -> Iterator[Reason]:
        """An active lane passed every branch on the way. An idle one is idle for the last that it came to."""
        rounds = zip(self._loops, counters or (), strict=False)
        now = (*((loop.header.number, count) for loop, count in rounds), (self._statement.block.number, 0))
        history: dict[ThreadId, list[Decision]] = {thread: [] for thread in self._subject.warp_of(lead)}
        for each in self._run.decisions:
            if each.thread in history and each.block in self._deciding and (counters is None or each.position < now):
                history[each.thread].append(each)
        leading = set(self._subject.graph.deciding(self._statement.block))
        groups: dict[tuple[bool, Block, bool], list[int]] = {}
        for thread, decisions in history.items():
            latest = {each.block: each for each in decisions}.values() if thread in active else decisions[-1:]
            for each in latest:
                if thread not in active or (each.block, each.block.targets[not each.taken]) in leading:
                    groups.setdefault((thread in active, each.block, each.taken), []).append(self._lane(thread))
        for (is_active, branch, holds), lanes in sorted(groups.items(), key=lambda it: (not it[0][0], it[0][1].number)):
            assert branch.site
            is_for = bool(branch.loop and branch is branch.loop.header and branch.loop.trips)
            yield Reason(branch.site.span.place(), branch.site.span.code(), is_for, holds, tuple(lanes), is_active)

    def _accesses(self, seen: list[Seen], lead: ThreadId) -> Iterator[BlockAccess]:
        subject = self._subject
        events = {(each.op, each.kind, each.buffer): each for each in self._events if isinstance(each, Access)}
        for key, access in events.items():
            warps: dict[int, dict[ThreadId, View]] = {subject.rank(lead) // WARP: {}}
            for each in seen:
                if (each.op, each.kind, each.cell.buffer) == key:
                    warps.setdefault(subject.rank(each.thread) // WARP, {}).setdefault(each.thread, each.cell)
            views = [warp_access(subject, access, next(iter(it), lead), it, self._is_real) for it in warps.values()]
            yield BlockAccess(views[0], _total([each.cost for each in views if each.cost]))

    def _splits(self, counters: Counters | None, lead: ThreadId) -> Iterator[Split]:
        warp = set(self._subject.warp_of(lead))
        for branch in self._statement.branches:
            lanes: dict[bool, list[int]] = {True: [], False: []}
            for each in self._run.decisions:
                if each.block is branch and each.thread in warp and self._counters(each.position) == counters:
                    lanes[each.taken].append(self._lane(each.thread))
            if branch.site and (lanes[True] or lanes[False]):
                yield Split(branch.site.span.code(), tuple(lanes[True]), tuple(lanes[False]))

    def _gatherings(self, counters: Counters | None, lead: ThreadId) -> Iterator[Gathering]:
        rank, warp = self._subject.rank, set(self._subject.warp_of(lead))
        for meeting in self._run.meetings:
            ours = meeting.op.code is Code.BARRIER or not warp.isdisjoint(meeting.arrived)
            if ours and meeting.op in self._statement.ops and self._counters(meeting.position) == counters:
                groups: dict[Op | Block, list[int]] = {}
                for thread, where in meeting.elsewhere.items():
                    groups.setdefault(where, []).append(rank(thread))
                absent = [
                    Absence(tuple(ranks), isinstance(where, Op), where.site.span.place() if where.site else None)
                    for where, ranks in groups.items()
                ]
                yield Gathering(meeting.op.site.span.code(), tuple(map(rank, meeting.arrived)), tuple(absent))


def _is_full(run: Run) -> bool:
    return len(run.accesses) + len(run.decisions) > MAX_RECORDS


def _total(costs: list[Cost]) -> Cost | None:
    if not costs:
        return None
    requests, count = sum(each.requests for each in costs), sum(each.count for each in costs)
    return replace(costs[0], requests=requests, count=count, needed=sum(each.needed for each in costs))
