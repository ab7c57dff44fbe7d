"""What an inspection is asked, and what it answers: plain data, with nothing of the analysis behind it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Literal

from warplint.hardware.limits import Dim3
from warplint.hardware.occupancy import Occupancy
from warplint.results import Failure, Finding, LaneMap, Place, ThreadId

Reach = Literal["grid", "block", "warp", "thread"]


@dataclass(frozen=True)
class Line:
    path: Path  # absolute
    number: int
    cell: int = 0

    def holds(self, place: Place) -> bool:
        return (place.line, place.cell) == (self.number, self.cell) and os.path.abspath(place.path) == str(self.path)

    def __str__(self) -> str:
        return f"{os.path.relpath(self.path)}:{f'cell {self.cell}:' * bool(self.cell)}{self.number}"


@dataclass(frozen=True)
class Scenario:
    """What the user chooses in place of the code."""

    sizes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # an array's shape or a number, by parameter
    grid: Dim3 | None = None
    block: Dim3 | None = None
    shared_bytes: int | None = None  # dynamic shared memory
    registers: int | None = None  # of a thread

    @property
    def changes_launch(self) -> bool:
        return bool(self.sizes or self.grid or self.block or self.shared_bytes is not None)


@dataclass(frozen=True)
class LaunchFigures:
    place: Place | None  # None where no launch is in sight
    grid: Dim3
    block: Dim3
    inputs: dict[str, int | float | list[int]]  # as in a witness
    assumptions: tuple[str, ...]
    blocks: int
    threads: int
    warps_per_block: int
    warps: int
    idle_lanes_per_block: int  # of the last warp, which hold no thread
    tail_threads: int | None  # past the end of the data; None where they cannot be counted
    static_shared_bytes: int
    dynamic_shared_bytes: int
    target: str
    registers: int | None
    occupancy: Occupancy  # where the target is "any", the lowest of all
    notes: tuple[str, ...]

    @property
    def threads_per_block(self) -> int:
        return prod(self.block)


@dataclass(frozen=True)
class Cost:
    unit: Literal["sectors", "passes"]
    requests: int
    count: int
    needed: int  # if the data lay side by side, or no banks conflicted


@dataclass(frozen=True)
class Lane:
    """The cell that one lane accesses."""

    lane: int
    index: tuple[int, ...]
    address: int  # in bytes from the start of the allocation
    unit: int | None  # the sector of global memory, or the bank of shared memory
    outside: bool  # an index does not fit its axis


@dataclass(frozen=True)
class WarpAccess:
    """One warp at one access."""

    place: Place
    code: str
    array: str
    space: str  # "global", "shared", "local" or "constant"
    kind: str  # "read", "write" or "atomic"
    itemsize: int
    block: Dim3
    lane_map: LaneMap
    lanes: tuple[Lane, ...]
    cost: Cost | None  # None for local and constant memory, and where `unknown` says why
    unknown: str | None = None
    costly: bool = False  # by the thresholds in the settings; the rules also ask whether it can be helped


@dataclass(frozen=True)
class Variable:
    name: str
    place: Place  # where it gets this value
    same_across: Reach  # the widest group whose threads are sure to agree on it; "thread" if lanes may differ


@dataclass(frozen=True)
class KernelRun:
    launch: LaunchFigures
    accesses: tuple[WarpAccess, ...]  # a typical warp at each, in its costliest round


@dataclass(frozen=True)
class Listing:
    """Some lines of a file, or of a notebook's cell."""

    path: str
    cell: int
    first: int
    lines: tuple[str, ...]

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + len(self.lines))


@dataclass(frozen=True)
class KernelFigures:
    name: str
    place: Place
    runs: tuple[KernelRun, ...] = ()
    variables: tuple[Variable, ...] = ()
    problem: str | None = None  # why something is missing
    code: tuple[Listing, ...] = ()  # its own, then that of its device functions


@dataclass(frozen=True)
class Overview:
    kernels: tuple[KernelFigures, ...]
    errors: tuple[Failure, ...]


@dataclass(frozen=True)
class Reason:
    """A branch that brings lanes to a line, or keeps them from it."""

    place: Place
    code: str
    is_loop: bool
    holds: bool
    lanes: tuple[int, ...]
    active: bool


@dataclass(frozen=True)
class Round:
    """One time that a block comes to a line."""

    counters: tuple[int, ...]  # of the loops around it, the outermost first
    threads: int
    warps: int


@dataclass(frozen=True)
class BlockAccess:
    warp: WarpAccess
    total: Cost | None  # over the warps that were replayed


@dataclass(frozen=True)
class Split:
    """Where a warp's lanes go at a branch."""

    code: str
    taken: tuple[int, ...]
    not_taken: tuple[int, ...]


@dataclass(frozen=True)
class Absence:
    threads: tuple[int, ...]  # by their numbers in the block
    waits: bool  # at another barrier or warp operation; otherwise they have ended
    place: Place | None


@dataclass(frozen=True)
class Gathering:
    """Who comes to a barrier or a warp operation."""

    code: str
    arrived: tuple[int, ...]
    absent: tuple[Absence, ...]


@dataclass(frozen=True)
class Seat:
    """Where a thread sits in its block."""

    id: ThreadId
    number: int
    warp: int
    lane: int


@dataclass(frozen=True)
class Picture:
    """A block at a line, and one of its warps in detail."""

    seat: Seat
    rounds: tuple[Round, ...]
    skips_rounds: bool  # a long loop has more rounds than those
    shown: Round | None  # None where no thread comes to the line
    warps: tuple[LaneMap, ...]
    reasons: tuple[Reason, ...]
    accesses: tuple[BlockAccess, ...]
    splits: tuple[Split, ...]
    gatherings: tuple[Gathering, ...]
    racers: tuple[Seat, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Explanation:
    place: Place
    kernel: str
    launch: LaunchFigures
    launch_number: int  # from 1
    launch_count: int
    findings: tuple[Finding, ...]
    variables: tuple[Variable, ...]
    picture: Picture | None  # None for the line of a launch


@dataclass(frozen=True)
class FlowNode:
    number: int
    lines: tuple[str, ...]  # source, each with its line's number
    same_across: Reach | None  # for a branch: the threads that go one way together
    has_barrier: bool


@dataclass(frozen=True)
class FlowGraph:
    kernel: str
    nodes: tuple[FlowNode, ...]
    edges: tuple[tuple[int, int, str], ...]  # from, to, label


@dataclass(frozen=True)
class Recipe:
    """A way to run a script so that its fault shows."""

    tool: str
    command: str  # up to the script's name
    shows: str


@dataclass(frozen=True)
class Reproduction:
    finding: Finding
    script: str
    recipes: tuple[Recipe, ...]  # none where no run-time tool shows the fault
    notes: tuple[str, ...]
    hang: str | None  # why the script may never end
