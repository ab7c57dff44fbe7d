"""A kernel in SSA form: ops in blocks, and blocks in loops. Device functions are inlined."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from warplint.ir.syntax import Span


class Code(Enum):
    """What an op does. The comments give its `data`, then its arguments."""

    CONSTANT = auto()  # the value
    PARAMETER = auto()  # the name; captured values that are not constants are parameters too
    PHI = auto()  # none; one argument for each of the block's sources
    ID = auto()  # ("threadIdx", 0) and its like
    APPLY = auto()  # the name of a pure function; its operands
    TUPLE = auto()  # none; the items
    SLICE = auto()  # none; start, stop, step
    ATTRIBUTE = auto()  # the name; the owner
    METHOD = auto()  # the name; the array, then the arguments
    GET = auto()  # how many items are being unpacked, or None; the array or tuple, the index
    SET = auto()  # none; the array, the index, the value
    ATOMIC = auto()  # the name; the array, the index, the operands
    ALLOCATE = auto()  # the memory space; the shape, the dtype
    BARRIER = auto()  # "block" or "grid", or the reduction "count", "and" or "or"; its predicate
    WARP = auto()  # the name; the mask, then the operands
    FENCE = auto()  # none
    ASSUME = auto()  # what a comment states, in words; the condition
    RANDOM = auto()  # none; the generator's state
    CALL = auto()  # words for it, a function whose code is out of sight; its arguments
    OPAQUE = auto()  # why it is not understood; whatever it is given


class Site(NamedTuple):
    span: Span
    calls: tuple[Span, ...] = ()  # the calls that lead here from the kernel, the outermost first


@dataclass(eq=False, slots=True, repr=False)
class Op:
    code: Code
    data: Any
    args: list[Op]
    site: Site
    block: Block | None = None  # constants and parameters stand in no block
    number: int = 0  # its place in the kernel's text, with calls inlined
    name: str = ""  # the first variable that holds it


@dataclass(eq=False, slots=True, repr=False)
class Block:
    """Ends in a branch (a condition and two targets), a jump, or the thread's end (no target)."""

    number: int
    loop: Loop | None
    sources: list[Block] = field(default_factory=list)
    phis: list[Op] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    condition: Op | None = None
    targets: list[Block] = field(default_factory=list)
    site: Site | None = None  # of the condition, or of the `return`, `raise` or `assert` that ends the thread


@dataclass(eq=False, slots=True, repr=False)
class Loop:
    """The blocks that a loop statement spans. A value leaves it only through a phi."""

    parent: Loop | None
    site: Site
    items: list[Block | Loop] = field(default_factory=list)  # in topological order, the header first
    counter: Op | None = None  # a `for` loop's round, from 0
    trips: Op | None = None  # and how many rounds it has if nothing breaks it
    leaves_early: bool = False

    @property
    def header(self) -> Block:
        header = self.items[0]
        assert isinstance(header, Block)
        return header


def loops_around(block: Block | None) -> list[Loop]:
    """From the outermost in."""
    loops: list[Loop] = []
    loop = block.loop if block else None
    while loop:
        loops.insert(0, loop)
        loop = loop.parent
    return loops
