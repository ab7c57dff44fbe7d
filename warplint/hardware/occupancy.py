"""How many blocks a multiprocessor holds at once, and what stops it from holding more."""

from dataclasses import dataclass

from warplint.hardware.limits import WARP, warps_in
from warplint.hardware.targets import REGISTERS, Architecture, Target

MAX_REGISTERS = 255  # of a thread
_REGISTER_UNIT = 256  # a warp gets its registers in multiples of this
_PARTITIONS = 4  # and all from one quarter of the register file


@dataclass(frozen=True)
class Occupancy:
    capability: str
    blocks: int
    warps: int
    max_warps: int
    limited_by: tuple[str, ...]  # of "warps", "blocks", "shared memory" and "registers"

    @property
    def fraction(self) -> float:
        return self.warps / self.max_warps


def occupancy(chip: Architecture, threads: int, shared_bytes: int = 0, registers: int | None = None) -> Occupancy:
    """For blocks of `threads` threads. Registers limit nothing unless their number is given."""
    warps = warps_in((threads, 1, 1))
    room = {"warps": chip.warps // warps, "blocks": chip.blocks}
    if shared := _rounded_up(shared_bytes + chip.reserved_shared, chip.shared_unit):
        room["shared memory"] = chip.shared // shared
    if registers:
        in_partition = REGISTERS // _PARTITIONS // _rounded_up(registers * WARP, _REGISTER_UNIT)
        room["registers"] = in_partition * _PARTITIONS // warps
    blocks = min(room.values())
    limits = tuple(name for name, count in room.items() if count == blocks)
    return Occupancy(chip.name, blocks, blocks * warps, chip.warps, limits)


def least_occupancy(target: Target, threads: int, shared_bytes: int = 0, registers: int | None = None) -> Occupancy:
    """That of the target, or where it is any GPU, the lowest of all."""
    options = (occupancy(chip, threads, shared_bytes, registers) for chip in target.architectures)
    return min(options, key=lambda each: each.fraction)


def _rounded_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
