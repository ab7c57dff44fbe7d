"""Builds the blocks, loops and phis of a graph while structured code is lowered."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from warplint.ir.graph import Graph
from warplint.ir.ops import Block, Code, Loop, Op, Site
from warplint.ir.values import DType, External, Unknown, Value, dtype_of
from warplint.terms import Term

_REMOVABLE = (Code.PHI, Code.ID, Code.APPLY, Code.TUPLE, Code.SLICE)
Variables = dict[str, Op]


class Arrival(NamedTuple):
    """A block that is to jump to a join that does not exist yet, and the variables at its end."""

    block: Block
    variables: Variables


class Builder:
    def __init__(self, dialect: str) -> None:
        self.graph, self.dialect = Graph(), dialect
        self.loop: Loop | None = None
        self.count = 0
        self.captured: dict[object, Op] = {}
        self.block: Block | None = None  # None after a jump, where code cannot be reached
        self.start([])

    def start(self, sources: Sequence[Block]) -> Block:
        block = self.block = Block(len(self.graph.blocks), self.loop, list(sources))
        self.graph.blocks.append(block)
        (self.loop or self.graph).items.append(block)
        for source in sources:
            source.targets.append(block)
        return block

    def emit(self, code: Code, data: Any, args: Sequence[Op], site: Site) -> Op:
        self.count += 1
        op = Op(code, data, [self._operand(arg) for arg in args], site, self.block, self.count)
        if self.block:
            (self.block.phis if code is Code.PHI else self.block.ops).append(op)
        return op

    def _operand(self, op: Op) -> Op:
        """A captured value that is not a plain constant becomes a parameter, which the launch fills."""
        if op.code is not Code.CONSTANT or _plain(op.data):
            return op
        key = op.data if isinstance(op.data, Unknown | External | Term) else id(op.data)
        if key not in self.captured:
            self.captured[key] = Op(Code.PARAMETER, op.name or op.site.span.code(), [], op.site)
            self.graph.captured[self.captured[key]] = op.data
        return self.captured[key]

    def leave(self, variables: Variables) -> list[Arrival]:
        block, self.block = self.block, None
        return [Arrival(block, dict(variables))] if block else []

    def branch(self, condition: Op, site: Site) -> Block:
        """End the block in a branch. Its arms are started next, the true one first."""
        assert self.block
        self.block.condition, self.block.site = self._operand(condition), site
        return self.block

    def join(self, arrivals: Sequence[Arrival], site: Site) -> Variables:
        """Start the block where `arrivals` meet."""
        if not arrivals:
            self.block = None
            return {}
        self.start([arrival.block for arrival in arrivals])
        variables = {}
        for name in dict.fromkeys(name for arrival in arrivals for name in arrival.variables):
            options = [arrival.variables.get(name) for arrival in arrivals]
            first = next(option for option in options if option)
            if all(_same(first, option) for option in options) and self._in_reach(first):
                variables[name] = first
            else:
                args = [option or constant(0, site) for option in options]
                variables[name] = self.emit(Code.PHI, None, args, site)
        return variables

    def _in_reach(self, op: Op) -> bool:
        loop = self.loop
        while op.block and loop and loop is not op.block.loop:
            loop = loop.parent
        return op.block is None or loop is op.block.loop

    def enter_loop(self, changed: Collection[str], variables: Variables, site: Site) -> Variables:
        """Start a loop's header, and return the phis of the variables that the loop changes."""
        assert self.block
        loop = Loop(self.loop, site)
        (self.loop or self.graph).items.append(loop)
        self.loop = loop
        self.start([self.block])
        initial = {name: [variables.get(name) or constant(0, site)] for name in changed}
        return {name: self.emit(Code.PHI, None, args, site) for name, args in initial.items()}

    def close_loop(self, phis: Variables, variables: Variables) -> None:
        """Make the current block, if there is one, the loop's only way back to its header."""
        assert self.loop
        if self.block:
            self.block.targets.append(self.loop.header)
            self.loop.header.sources.append(self.block)
            for name, phi in phis.items():
                phi.args.append(self._operand(variables[name]))
        self.loop = self.loop.parent

    def finish(self) -> Graph:
        """Drop the phis and pure ops that nothing uses."""
        graph = self.graph
        pending = [op for op in graph.ops() if op.code not in _REMOVABLE]
        pending += [block.condition for block in graph.blocks if block.condition]
        pending += [op for block in graph.blocks if block.loop for op in (block.loop.counter, block.loop.trips) if op]
        used = set(pending)
        while pending:
            fresh = [arg for arg in pending.pop().args if arg not in used]
            used.update(fresh)
            pending += fresh
        for block in graph.blocks:
            block.phis = [op for op in block.phis if op in used]
            block.ops = [op for op in block.ops if op in used]
        graph.captured = {op: value for op, value in graph.captured.items() if op in used}
        return graph


def constant(value: Value, site: Site) -> Op:
    return Op(Code.CONSTANT, value, [], site)


def _plain(value: Value) -> bool:
    if isinstance(value, tuple):
        return all(map(_plain, value))
    simple = isinstance(value, int | float | complex | str | DType) or value is None or value is ...
    return simple or dtype_of(value) is not None


def _same(first: Op, other: Op | None) -> bool:
    if other is None:
        return first.code is Code.CONSTANT and not isinstance(first.data, int | float)  # a function, say
    both_constant = first.code is other.code is Code.CONSTANT
    return first is other or (both_constant and type(first.data) is type(other.data) and first.data == other.data)
