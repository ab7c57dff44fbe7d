"""A static linter for CUDA-style Python kernels. `check` is the way in; docs/api.md describes it."""

from warplint.checker import check
from warplint.outcome import Outcome
from warplint.results import Failure, Finding, KernelStatus, LaneMap, Place, Related, ThreadId, UsageError, Witness

__all__ = [
    "Failure",
    "Finding",
    "KernelStatus",
    "LaneMap",
    "Outcome",
    "Place",
    "Related",
    "ThreadId",
    "UsageError",
    "Witness",
    "check",
]
