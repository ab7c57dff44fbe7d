"""What a check returns: plain data, with nothing of the analysis behind it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Severity = Literal["error", "warning"]
Verdict = Literal["confirmed", "unconfirmed"]
Status = Literal["analysed", "partial", "skipped"]


@dataclass(frozen=True, order=True)
class Place:
    """A stretch of source. Lines and columns count from 1, and the end column is past the last character."""

    path: str
    cell: int = 0  # in a notebook, the cell that the lines count in; otherwise 0
    line: int = 1
    column: int = 1
    end_line: int = 1
    end_column: int = 1
    text: str = field(default="", compare=False)  # the whole first line


@dataclass(frozen=True, order=True)
class Related:
    place: Place
    message: str


@dataclass(frozen=True)
class ThreadId:
    block: tuple[int, int, int]
    thread: tuple[int, int, int]


@dataclass(frozen=True)
class LaneMap:
    """One character a lane: `X` is at fault, `o` takes part rightly, `.` does not take part, a space has no thread."""

    warp: int
    lanes: str


@dataclass(frozen=True)
class Witness:
    grid: tuple[int, ...]
    block: tuple[int, ...]
    inputs: dict[str, int | float | list[int]] = field(default_factory=dict)
    threads: tuple[ThreadId, ...] = ()
    summary: str = ""
    warps: tuple[LaneMap, ...] = ()


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    verdict: Verdict
    kernel: str
    place: Place
    message: str
    label: str
    help: str
    notes: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    witness: Witness | None = None
    launch: Place | None = None
    related: tuple[Related, ...] = ()


@dataclass(frozen=True)
class KernelStatus:
    name: str
    place: Place
    launches: int
    status: Status
    reason: str | None = None


@dataclass(frozen=True)
class Failure:
    """A file that could not be read (`input`), or a fault in warplint itself (`internal`)."""

    kind: Literal["input", "internal"]
    place: Place
    message: str


@dataclass
class Result:
    findings: list[Finding] = field(default_factory=list)
    kernels: list[KernelStatus] = field(default_factory=list)
    errors: list[Failure] = field(default_factory=list)
    files: int = 0


class InputError(Exception):
    """A file cannot be read, decoded or parsed."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.failure = Failure("input", place, message)


class UsageError(Exception):
    """The options or the settings are wrong."""
