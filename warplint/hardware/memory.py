"""What one warp's access to memory costs."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from warplint.hardware.limits import WARP

SECTOR_BYTES = 32
BANKS = 32
BANK_BYTES = 4
WIDEST_REQUEST = 8  # to global memory


@dataclass(frozen=True)
class GlobalCost:
    requests: int
    sectors: int
    needed: int  # the sectors that the same data would take if it lay side by side


def global_cost(addresses: Collection[int], itemsize: int, is_complex: bool = False) -> GlobalCost:
    """The cost of the active lanes' byte addresses, counted from an aligned allocation.

    Numba moves a complex number's two halves apart. That doubles every figure, and leaves their ratio as it is.
    """
    offsets = range(0, itemsize, itemsize // 2 if is_complex else WIDEST_REQUEST)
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
    width = min(WARP, BANKS * BANK_BYTES // itemsize * (2 if in_pairs else 1))  # the lanes that one pass can serve
    words: dict[int, set[int]] = {}
    for lane, address in addresses.items():
        words.setdefault(lane // width, set()).add(address // BANK_BYTES)
    passes = sum(max(Counter(word % BANKS for word in each).values()) for each in words.values())
    return SharedCost(1, passes, len(words))
