"""Runs threads on numbers, one after another up to each barrier, and records what the watched ops do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any, NamedTuple

from warplint import terms
from warplint.executor.memory import Memory, as_stored
from warplint.executor.search import Example
from warplint.executor.semantics import Machine, shuffle_source
from warplint.executor.slicing import Slice
from warplint.executor.trace import AccessKind, Phase
from warplint.hardware.limits import WARP, rank_of
from warplint.host.binding import Setup, substituted
from warplint.ir.arrays import View
from warplint.ir.ops import Block, Code, Loop, Op, loops_around
from warplint.ir.values import Sourced, Value
from warplint.results import ThreadId
from warplint.terms import Kind, Role, Symbol, Term, Truth
from warplint.terms.operators import ON_NUMBERS

MAX_STEPS = 300_000
MAX_SWEEP = 4096
STEPS_A_CELL = 8
FULL_ROUNDS = 40  # a longer loop whose rounds are independent runs only its first ones and the witness's
_PLAIN = (int, float, bool, Sourced)
Position = tuple[tuple[int, int], ...]
Tamper = Callable[["Seen | Op", Any], Any]


class Seen(NamedTuple):
    """One access by one thread."""

    op: Op
    thread: ThreadId
    kind: AccessKind
    cell: View
    address: int
    value: Any
    phase: Phase
    position: Position


class Decision(NamedTuple):
    block: Block
    thread: ThreadId
    taken: bool
    position: Position


@dataclass
class Meeting:
    """The threads that came to one barrier or warp operation together, and where the others were."""

    op: Op
    position: Position
    arrived: dict[ThreadId, list[Any]]  # with their arguments
    elsewhere: dict[ThreadId, Op | Block]  # the op that each waits at, or the block in which it ended
    ended_before: set[ThreadId]  # those that ended at an earlier point in the text and the rounds


@dataclass
class Run:
    example: Example
    accesses: list[Seen] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    meetings: list[Meeting] = field(default_factory=list)
    memory: dict[Any, Any] = field(default_factory=dict)
    cut_short: bool = False  # it ran out of steps
    used_fill: bool = False
    steps: int = 0

    def stored(self, space: str = "") -> str:
        """What the threads have stored, in a form to compare with another run's."""
        return repr([(key[1:], value) for key, value in self.memory.items() if key[0].space == (space or key[0].space)])


class _OutOfSteps(Exception):
    pass


class Replay:
    def __init__(
        self,
        setup: Setup,
        example: Example,
        part: Slice,
        watched: Collection[Op | Block],
        memory: Memory,
        every_round: bool = False,
        tamper: Tamper | None = None,
    ) -> None:
        self.example, self.part, self.watched, self.memory, self.tamper = example, part, set(watched), memory, tamper
        self.graph, self.usage = setup.launch.kernel.graph, setup.launch.kernel.usage
        self.block_size, self.grid = setup.threads, [example.of(size) for size in setup.grid]
        self.constants = {
            op: self._concrete(value, number) for number, (op, value) in enumerate(setup.arguments.items())
        }
        self.allocations = {op: self._concrete(array, 0) for op, array in example.trace.allocations.items()}
        self.plans = {block: [(op, _shortcut(op)) for op in block.ops if op in part.ops] for block in self.graph.blocks}
        used = [arg for op in part.ops for arg in op.args] + [each.condition for each in part.branches]
        self.constants |= {op: op.data for op in used if op and op.code is Code.CONSTANT}
        self.wanted: dict[Loop, set[int]] = {}
        for symbol, value in example.values.items():
            if isinstance(symbol, Symbol) and symbol.role is Role.ROUND and isinstance(value, int):
                for counter, loop in example.trace.loops.items():
                    if counter.name == symbol.name.rstrip("'"):
                        self.wanted.setdefault(loop, set()).add(value)
        self.every_round = every_round
        self.visits = MAX_STEPS  # a thread stops when it has made this many watched accesses
        self.steps = MAX_STEPS
        self.run = Run(example, memory=memory.cells)
        self.passed: dict[object, int] = {}  # barriers, by the grid, block or warp that has passed them

    def _concrete(self, value: Value, number: int) -> Value:
        if isinstance(value, tuple):
            return tuple(self._concrete(item, number) for item in value)
        if isinstance(value, View):
            symbols = terms.symbols_of(
                *value.frame.shape, *value.origin, *value.shape, value.frame.offset, *value.strides
            )
            return substituted(value, {symbol: self.example.of(symbol) for symbol in symbols})
        if isinstance(value, Term) and value.op == "function" and value not in self.example.values:
            self.memory.filled = True
            return float(self.memory.fill(number * 3, False))
        return self.example.of(value) if isinstance(value, Term) else value

    def play(self, ids: Sequence[ThreadId], until: Callable[[Run], bool] = lambda _: False) -> Run:
        threads, allowed = [_Thread(self, each) for each in ids], self.steps
        try:
            for thread in threads:
                thread.advance(None)
            while (waiting := [thread for thread in threads if thread.waits_at]) and not until(self.run):
                first = min(thread.position for thread in waiting)
                self._release([thread for thread in waiting if thread.position == first], threads)
        except _OutOfSteps:
            self.run.cut_short = True
        self.run.used_fill, self.run.steps = self.memory.filled, allowed - self.steps
        return self.run

    def _release(self, ready: list[_Thread], threads: list[_Thread]) -> None:
        """The threads that are furthest behind go on, as if the others had waited for them."""
        op = ready[0].waits_at
        assert op
        by_warp = op.code is Code.WARP
        groups: dict[object, list[_Thread]] = {}
        for thread in ready:
            groups.setdefault(thread.warp if by_warp else thread.id.block, []).append(thread)
        if op.data == "grid":
            self.passed["grid"] = self.passed.get("grid", 0) + 1
        answers: dict[_Thread, Any] = {}
        for key, group in groups.items():
            if op in self.watched:
                arrived = {thread.id: thread.arguments for thread in group}
                peers = [
                    each
                    for each in threads
                    if (each.warp if by_warp else each.id.block) == key and each.id not in arrived
                ]
                self.run.meetings.append(
                    Meeting(
                        op,
                        group[0].position,
                        arrived,
                        {each.id: each.waits_at or each.block for each in peers if not each.stopped},
                        {each.id for each in peers if not each.waits_at and each.place(0) < group[0].position},
                    )
                )
            if not by_warp or op.data == "sync":
                self.passed[key] = self.passed.get(key, 0) + 1
            answers.update(zip(group, self._exchange(op, group) if by_warp else _reduced(op, group), strict=True))
        for thread in ready:
            thread.advance(answers[thread])

    def _exchange(self, op: Op, group: list[_Thread]) -> list[Any]:
        lanes = {thread.lane: thread.arguments for thread in group}
        answers = []
        for lane, args in lanes.items():
            members = {other: theirs for other, theirs in lanes.items() if not args or int(args[0]) >> other & 1}
            if op.data.startswith("shfl"):
                source = shuffle_source(op.data, lane, terms.as_int(args[2]))
                answer = members[source][1] if source in members else args[1]
                absent = source not in members and source in range(WARP)
                answers.append(self.tamper(op, answer) if self.tamper and absent else answer)
            else:
                answers.append(_vote(op.data, args, members))
        return answers


def _shortcut(op: Op) -> Callable[..., Any] | None:
    """The function behind an op that cannot fail on plain numbers. Most of a replay's steps are such."""
    total = op.code is Code.APPLY and len(op.args) == 2 and op.data in ("+", "-", "*", "<", "<=", ">", ">=", "==", "!=")
    return ON_NUMBERS[op.data] if total else None


def _reduced(op: Op, group: list[_Thread]) -> list[int]:
    count = sum(bool(thread.arguments and thread.arguments[0]) for thread in group)
    return [{"and": int(count == len(group)), "or": int(count > 0)}.get(op.data, count)] * len(group)


def _vote(name: str, args: list[Any], members: dict[int, list[Any]]) -> Any:
    def bits(keep: Callable[[Any], bool]) -> int:
        return sum(1 << lane for lane, theirs in members.items() if len(theirs) < 2 or keep(theirs[1]))

    everyone = bits(lambda _: True)
    if name.startswith("match"):
        same = bits(lambda value: bool(value == args[1]))
        return same if name == "match_any" else (everyone * (same == everyone), same == everyone)
    true = bits(bool)
    return {"all": true == everyone, "any": true != 0, "eq": true in (0, everyone)}.get(name, true)


_UPDATES: dict[str, Callable[..., Any]] = {
    "exch": lambda old, value: value,
    "cas": lambda old, expected, value: value if old == expected else old,
    "inc": lambda old, limit: 0 if old >= limit else old + 1,
    "dec": lambda old, limit: limit if old == 0 or old > limit else old - 1,
}
_REDUCTIONS: dict[str, Callable[..., Any]] = {"min": min, "max": max, "any": any, "all": all}
_UPDATE_OPERATORS = {"add": "+", "sub": "-", "and": "&", "or": "|", "xor": "^", "nanmax": "max", "nanmin": "min"}


class _Thread(Machine):
    def __init__(self, replay: Replay, identity: ThreadId) -> None:
        self.replay, self.id = replay, identity
        self.set_ids(identity.thread, identity.block, replay.block_size, replay.grid)
        number, self.lane = divmod(rank_of(identity.thread, replay.block_size), WARP)
        self.warp = (identity.block, number)
        self.values: dict[Op, Any] = defaultdict(int, replay.constants)
        self.visits = 0
        self.rounds: dict[Loop, int] = {}
        self.block = replay.graph.blocks[0]
        self.waits_at: Op | None = None
        self.arguments: list[Any] = []
        self.position: Position = ()
        self.stopped = False  # past the rounds that the witness needs
        self._steps = self._run()

    def advance(self, answer: Any) -> None:
        try:
            self.waits_at = self._steps.send(answer)
        except StopIteration:
            self.waits_at = None

    def _value(self, op: Op) -> Any:
        return op.data if op.code is Code.CONSTANT else self.values.get(op, 0)

    def place(self, number: int) -> Position:
        """Orders the moments of all threads as the text and the rounds do."""
        rounds = [(loop.header.number, self.rounds.get(loop, 0)) for loop in loops_around(self.block)]
        return (*rounds, (self.block.number, number))

    def _run(self) -> Generator[Op, Any, None]:
        replay, values, value = self.replay, self.values, self._value
        part = replay.part
        while True:
            block = self.block
            plan = replay.plans[block]
            replay.steps -= len(plan) + 1
            if replay.steps < 0:
                raise _OutOfSteps
            for op, shortcut in plan:
                args = [values[arg] for arg in op.args]
                if shortcut and type(args[0]) in _PLAIN and type(args[-1]) in _PLAIN:
                    result = shortcut(*args)
                elif op.code is Code.BARRIER or op.code is Code.WARP:
                    self.arguments, self.position = args, self.place(op.number)
                    result = yield op
                elif isinstance(result := self.compute(op, args), Term):  # a function that cannot be computed here
                    result = self.data(op, args)
                if type(result) is int and result.bit_length() > 64:
                    result = (result + 2**63) % 2**64 - 2**63
                values[op] = result
            target: Block | None = block.targets[0] if block.targets else None
            if block in part.branches and block.condition:
                taken = bool(value(block.condition))
                target = block.targets[not taken]
                if block in replay.watched:
                    replay.run.decisions.append(Decision(block, self.id, taken, self.place(0)))
            elif block.condition:
                target = replay.graph.post_dominators.get(block)
            if target is None or not self._enter(target):
                return

    def _enter(self, target: Block) -> bool:
        source, self.block = self.block, target
        if target.phis and source in target.sources:
            position = target.sources.index(source)
            self.values.update(
                [(phi, self._value(phi.args[position])) for phi in target.phis if phi in self.replay.part.ops]
            )
        if (loop := target.loop) and target is loop.header:
            self.rounds[loop] = self._next_round(loop) if source.number >= target.number else 0
            wanted = self.replay.wanted.get(loop)
            self.stopped = (
                loop.parent is None
                and not self.replay.every_round
                and self.rounds[loop] > max(wanted or [MAX_STEPS]) + FULL_ROUNDS
            )
        self.stopped |= self.visits >= self.replay.visits
        return not self.stopped

    def _next_round(self, loop: Loop) -> int:
        replay, number = self.replay, self.rounds.get(loop, 0) + 1
        if number < 3 or not loop.counter or not loop.trips or loop in replay.part.carrying or replay.every_round:
            return number
        trips = self._value(loop.trips)
        if trips > FULL_ROUNDS:
            number = min(each for each in (*replay.wanted.get(loop, ()), max(trips, number)) if each >= number)
            self.values[loop.counter] = number
        return number

    def _key(self, cell: View) -> tuple[Any, object, int]:
        space = cell.buffer.space
        address: Any = cell.address
        return cell.buffer, self.id if space == "local" else self.id.block if space == "shared" else None, address

    def _seen(self, op: Op, kind: AccessKind, cell: View, address: int, value: Any) -> Any:
        replay = self.replay
        if op not in replay.watched:
            return value
        self.visits += 1
        phase = Phase(*(replay.passed.get(key, 0) for key in ("grid", self.id.block, self.warp)))
        replay.run.accesses.append(seen := Seen(op, self.id, kind, cell, address, value, phase, self.place(op.number)))
        return replay.tamper(seen, value) if replay.tamper and kind == "read" else value

    def _read(self, op: Op, cell: View, key: tuple[Any, object, int]) -> Any:
        kind = cell.dtype.kind or (Kind.INT if op in self.replay.usage.integers else Kind.FLOAT)
        return self.replay.memory.read(*key, kind, cell.dtype)

    def load(self, op: Op, cell: View) -> Value:
        key = self._key(cell)
        return self._seen(op, "read", cell, key[2], self._read(op, cell, key))

    def store(self, op: Op, cell: View, value: Value) -> None:
        key = self._key(cell)
        self.replay.memory.cells[key] = self._seen(op, "write", cell, key[2], as_stored(value, cell.dtype))

    def update(self, op: Op, cell: View, operands: list[Value]) -> Value:
        key = self._key(cell)
        old = self._read(op, cell, key)
        new = (
            _UPDATES[op.data](old, *operands)
            if op.data in _UPDATES
            else terms.apply(_UPDATE_OPERATORS.get(op.data, op.data), old, *operands)
        )
        self.replay.memory.cells[key] = self._seen(op, "atomic", cell, key[2], as_stored(new, cell.dtype))
        return old

    def sweep(self, op: Op, array: View, value: Value | None) -> Value:
        shape: Any = array.shape
        cells = [
            cell
            for index in islice(product(*(range(min(n, MAX_SWEEP)) for n in shape)), MAX_SWEEP)
            if (cell := array.subscript(index, op.site.span))
        ]
        self.replay.steps -= STEPS_A_CELL * len(cells)
        if value is None and cells:
            return _REDUCTIONS.get(op.data, sum)([self.load(op, cell).real for cell in cells])
        for cell in cells:
            self.store(op, cell, value)
        return 0

    def allocate(self, op: Op, args: list[Value]) -> Value:
        return self.replay.allocations.get(op, 0)

    def select(self, condition: Truth, then: Value, otherwise: Value) -> Value:
        return then if condition else otherwise

    def data(self, op: Op, args: Sequence[Value]) -> Value:
        memory = self.replay.memory
        memory.filled = True
        noise = hash(tuple(arg for arg in args if isinstance(arg, int | float) and arg == arg)) % 1009
        number = memory.fill(noise, False)
        return int(number) if op in self.replay.usage.integers else number

    def unknown(self, op: Op, what: str, args: Sequence[Value]) -> Value:
        return self.data(op, args)
