"""Limits that hold on every GPU from compute capability 7.0 on, and the shape of a block."""

from math import prod

WARP = 32
MAX_THREADS = 1024
MAX_BLOCK = (1024, 1024, 64)
MAX_GRID = (2**31 - 1, 65535, 65535)
MAX_SHARED_BYTES = 48 * 1024

DEVICE_PROPERTIES = {
    "WARP_SIZE": WARP,
    "MAX_THREADS_PER_BLOCK": MAX_THREADS,
    "MAX_SHARED_MEMORY_PER_BLOCK": MAX_SHARED_BYTES,
    **{f"MAX_BLOCK_DIM_{axis}": limit for axis, limit in zip("XYZ", MAX_BLOCK, strict=True)},
    **{f"MAX_GRID_DIM_{axis}": limit for axis, limit in zip("XYZ", MAX_GRID, strict=True)},
}

Dim3 = tuple[int, int, int]


def warps_in(block: Dim3) -> int:
    return -(-prod(block) // WARP)


def idle_lanes(block: Dim3) -> int:
    """The lanes of a block's last warp that hold no thread."""
    return -prod(block) % WARP


def rank_of(index: Dim3, extent: Dim3) -> int:
    """A thread's number in its block, or a block's in its grid. Warps are runs of 32 in this order."""
    return index[0] + extent[0] * (index[1] + extent[1] * index[2])


def index_of(rank: int, extent: Dim3) -> Dim3:
    return rank % extent[0], rank // extent[0] % extent[1], rank // (extent[0] * extent[1])
