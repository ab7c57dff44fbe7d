"""The GPUs that findings can be judged for."""

from dataclasses import dataclass

from warplint.hardware.limits import DEVICE_PROPERTIES
from warplint.results import UsageError


@dataclass(frozen=True)
class Target:
    name: str

    @property
    def properties(self) -> dict[str, int]:
        """What host code reads from `cuda.get_current_device()`."""
        return DEVICE_PROPERTIES


def find_target(name: str | None) -> Target:
    if name is not None:
        raise UsageError(f"unknown target `{name}`")
    return Target("any")
