"""What one warp's access to memory costs."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from warplint.hardware.limits import WARP

SECTOR_BYTES = 32
BANKS = 32
BANK_BYTES = 4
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


@dataclass(frozen=True)
class SharedCost:
    requests: int
    passes: int
    needed: int  # the passes that the same lanes would take with no conflict


def shared_cost(addresses: Mapping[int, int], itemsize: int) -> SharedCost:
    """The cost of each active lane's byte address. A bank gives one 4-byte word a pass."""
    in_pairs = any(
        all(addresses.get(lane ^ bit, address) == address for lane, address in addresses.items()) for bit in (1, 2)
    )
    width = WARP if itemsize <= BANK_BYTES or in_pairs else WARP // 2  # wide items go half a warp at a time
    groups = [
        [address for lane, address in addresses.items() if lane // width == part] for part in range(WARP // width)
    ]
    offsets = range(0, itemsize, WIDEST_REQUEST)
    words = [{(address + offset) // BANK_BYTES for address in group} for group in groups if group for offset in offsets]
    return SharedCost(
        len(offsets), sum(max(Counter(word % BANKS for word in each).values()) for each in words), len(words)
    )
