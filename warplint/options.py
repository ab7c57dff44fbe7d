"""What the analysis needs to know of the settings."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Thresholds:
    sector_ratio: float = 4  # an access is uncoalesced from this many times the sectors that its data needs
    bank_ratio: float = 4  # and has a bank conflict from this many times the passes


@dataclass(frozen=True)
class Options:
    rules: tuple[str, ...]
    target: str | None = None
    thresholds: Thresholds = Thresholds()
    kernel_wrappers: tuple[str, ...] = ()  # dotted names of decorators that act as `cuda.jit`
    only_kernels: tuple[str, ...] = ()  # analyse just the kernels of these names; none means all
    cache_dir: Path | None = None
    jobs: int = 1
