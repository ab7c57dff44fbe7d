"""What one warp's access to memory costs."""

from collections.abc import Collection
from dataclasses import dataclass

SECTOR_BYTES = 32
WIDEST_REQUEST = 8  # Numba moves a complex128 as two 8-byte halves


@dataclass(frozen=True)
class GlobalCost:
    requests: int
    sectors: int
    needed: int  # the sectors that the same data would take if it lay side by side


def global_cost(addresses: Collection[int], itemsize: int) -> GlobalCost:
    """The cost of the active lanes' byte addresses, counted from an aligned allocation."""
    offsets = range(0, itemsize, WIDEST_REQUEST)
    sectors = sum(len({(address + offset) // SECTOR_BYTES for address in addresses}) for offset in offsets)
    needed = -(-len(set(addresses)) * itemsize // SECTOR_BYTES) * len(offsets)
    return GlobalCost(len(offsets), sectors, needed)
