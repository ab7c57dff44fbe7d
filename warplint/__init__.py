"""A static linter for CUDA-style Python kernels. `check` is the way in; docs/api.md describes it."""

# Nothing is imported here, not even `typing`: under `python -m warplint` the working directory is still on the path.
TYPE_CHECKING = False
if TYPE_CHECKING:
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

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from warplint import checker, results

        return getattr(results if hasattr(results, name) else checker, name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
