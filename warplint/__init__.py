"""A static linter for CUDA-style Python kernels. `check` is the way in; docs/api.md describes it."""

from warplint.check_result import CheckResult
from warplint.checker import check
from warplint.results import Failure, Finding, KernelStatus, LaneMap, Place, Related, ThreadId, UsageError, Witness

__all__ = [
    "CheckResult",
    "Failure",
    "Finding",
    "KernelStatus",
    "LaneMap",
    "Place",
    "Related",
    "ThreadId",
    "UsageError",
    "Witness",
    "check",
]
