"""The GPUs that findings can be judged for."""

import re
from dataclasses import dataclass

from warplint.hardware.limits import DEVICE_PROPERTIES, WARP
from warplint.results import UsageError

KIB = 1024
REGISTERS = 65_536  # of a multiprocessor, and the most that a block may have


@dataclass(frozen=True)
class Architecture:
    """What one multiprocessor of a compute capability holds. Shared memory counts bytes."""

    capability: tuple[int, int]
    warps: int
    blocks: int
    shared: int

    @property
    def name(self) -> str:
        return "{}.{}".format(*self.capability)

    @property
    def reserved_shared(self) -> int:
        """What the driver takes for each block."""
        return KIB if self.capability >= (8, 0) else 0

    @property
    def shared_unit(self) -> int:
        return 128 if self.capability >= (8, 0) else 256


ARCHITECTURES = {
    each.name: each
    for each in (
        Architecture((7, 0), warps=64, blocks=32, shared=96 * KIB),
        Architecture((7, 2), warps=64, blocks=32, shared=96 * KIB),
        Architecture((7, 5), warps=32, blocks=16, shared=64 * KIB),
        Architecture((8, 0), warps=64, blocks=32, shared=164 * KIB),
        Architecture((8, 6), warps=48, blocks=16, shared=100 * KIB),
        Architecture((8, 7), warps=48, blocks=16, shared=164 * KIB),
        Architecture((8, 9), warps=48, blocks=24, shared=100 * KIB),
        Architecture((9, 0), warps=64, blocks=32, shared=228 * KIB),
        Architecture((10, 0), warps=64, blocks=32, shared=228 * KIB),
        Architecture((10, 3), warps=64, blocks=32, shared=228 * KIB),
        Architecture((11, 0), warps=48, blocks=24, shared=228 * KIB),
        Architecture((12, 0), warps=48, blocks=24, shared=100 * KIB),
    )
}

# Each GPU's compute capability and multiprocessors.
_GPUS = {
    "v100": ("7.0", 80),
    "t4": ("7.5", 40), "rtx2080ti": ("7.5", 68),
    "a100": ("8.0", 108), "a30": ("8.0", 56),
    "a10": ("8.6", 72), "a40": ("8.6", 84), "rtx3060": ("8.6", 28), "rtx3070": ("8.6", 46), "rtx3080": ("8.6", 68),
    "rtx3090": ("8.6", 82),
    "l4": ("8.9", 58), "l40s": ("8.9", 142), "rtx4060": ("8.9", 24), "rtx4070": ("8.9", 46), "rtx4080": ("8.9", 76),
    "rtx4090": ("8.9", 128),
    "h100": ("9.0", 132), "h100-pcie": ("9.0", 114), "h200": ("9.0", 132),
    "b200": ("10.0", 148),
    "rtx5080": ("12.0", 84), "rtx5090": ("12.0", 170),
}  # fmt: skip


@dataclass(frozen=True)
class Target:
    name: str
    architecture: Architecture | None = None  # None stands for every GPU
    multiprocessors: int | None = None  # known only for a GPU that is named

    @property
    def architectures(self) -> list[Architecture]:
        """Those that the target may be."""
        return [self.architecture] if self.architecture else list(ARCHITECTURES.values())

    @property
    def properties(self) -> dict[str, int | tuple[int, int]]:
        """What host code reads from `cuda.get_current_device()`. One that the target leaves open is missing."""
        known: dict[str, int | tuple[int, int]] = {
            **DEVICE_PROPERTIES,
            "MAX_REGISTERS_PER_BLOCK": REGISTERS,
            "MAX_REGISTERS_PER_MULTIPROCESSOR": REGISTERS,
            "TOTAL_CONSTANT_MEMORY": 64 * KIB,
        }
        if chip := self.architecture:
            known |= {
                "compute_capability": chip.capability,
                "COMPUTE_CAPABILITY_MAJOR": chip.capability[0],
                "COMPUTE_CAPABILITY_MINOR": chip.capability[1],
                "MAX_THREADS_PER_MULTI_PROCESSOR": chip.warps * WARP,  # Numba's old spelling
                "MAX_THREADS_PER_MULTIPROCESSOR": chip.warps * WARP,
                "MAX_BLOCKS_PER_MULTIPROCESSOR": chip.blocks,
                "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR": chip.shared,
                "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": chip.shared - chip.reserved_shared,
            }
        if self.multiprocessors:
            known["MULTIPROCESSOR_COUNT"] = self.multiprocessors
        return known


TARGETS = {
    "any": Target("any"),
    **{name: Target(name, chip) for name, chip in ARCHITECTURES.items()},
    **{name: Target(name, ARCHITECTURES[chip], count) for name, (chip, count) in _GPUS.items()},
}


def find_target(name: str | None) -> Target:
    """Takes `8.6`, `sm_86` or a GPU such as `RTX 3090`. With no name, what holds on all GPUs."""
    wanted = _plain("any" if name is None else name)
    if numbered := re.fullmatch(r"(?:sm|cc|compute)?(\d{1,2})\.?(\d)[af]?", wanted):
        wanted = f"{numbered[1]}.{numbered[2]}"
    for known, target in TARGETS.items():
        if _plain(known) == wanted:
            return target
    raise UsageError(f"unknown target `{name}`; did you mean `{_nearest(wanted)}`?")


def smallest_gpu(target: Target) -> Target | None:
    """Of the GPUs with a name that the target may be, the one with the fewest multiprocessors."""
    gpus = [TARGETS[name] for name in _GPUS if TARGETS[name].architecture in target.architectures]
    return min(gpus, key=lambda gpu: gpu.multiprocessors or 0, default=None)


def _plain(name: str) -> str:
    return re.sub(r"nvidia|geforce|tesla|[\s_-]", "", name.lower())


def _nearest(name: str) -> str:
    if re.fullmatch(r"\d{1,2}(\.\d)?", name):
        return min(ARCHITECTURES, key=lambda known: abs(float(known) - float(name)))
    from difflib import get_close_matches

    return get_close_matches(name, TARGETS, n=1, cutoff=0)[0]
