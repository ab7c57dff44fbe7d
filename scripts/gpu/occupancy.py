"""Compares warplint's occupancy and device properties with the driver's. Needs CuPy and a GPU.

Run it from the repository's root: `PYTHONPATH=. python scripts/gpu/occupancy.py h100`.
"""

import argparse
import random
import sys
from collections import Counter

import cupy  # type: ignore[import-not-found]
from cuda.bindings import driver  # type: ignore[import-not-found]

from warplint.hardware.occupancy import least_occupancy
from warplint.hardware.targets import Target, find_target

# Each kernel's live values, its cap on registers, and its static shared bytes.
KERNELS = [(1, 32, 0), (8, 32, 1000), (40, 40, 0), (60, 56, 4100), (80, 72, 0)]
KERNELS += [(100, 96, 12_000), (140, 128, 0), (200, 168, 300), (240, 255, 0), (2, 32, 45_000)]
BLOCKS = (1, 32, 33, 48, 64, 96, 100, 128, 160, 192, 250, 256, 320, 384, 512, 640, 768, 1000, 1024)
DYNAMIC_BYTES = (0, 0, 0, 100, 2048, 6273, 15_000, 40_000)
TRIES = 5
SOURCE = """
extern "C" __global__ void work(float *data, int rounds) {
    float live[LIVE];
    _Pragma("unroll") for (int i = 0; i < LIVE; i++) live[i] = data[i * 1024 + threadIdx.x];
    for (int round = 0; round < rounds; round++) {
        _Pragma("unroll") for (int i = 0; i < LIVE; i++) live[i] = live[i] * live[(i + 1) % LIVE] + 1;
    }
#if STATIC
    __shared__ char tile[STATIC];
    tile[threadIdx.x] = live[0];
    __syncthreads();
    live[0] = tile[rounds];
#endif
    _Pragma("unroll") for (int i = 0; i < LIVE; i++) data[i * 1024 + threadIdx.x] = live[i];
}
"""


def compare_occupancy(target: Target) -> bool:
    chance, equal, limits = random.Random(0), 0, Counter[str]()
    for live, cap, static in KERNELS:
        kernel = cupy.RawKernel(SOURCE, "work", (f"-DLIVE={live}", f"-DSTATIC={static}", f"--maxrregcount={cap}"))
        kernel.max_dynamic_shared_size_bytes = max(DYNAMIC_BYTES)
        for threads in chance.sample(BLOCKS, TRIES):
            dynamic = chance.choice(DYNAMIC_BYTES)
            shared, registers = kernel.shared_size_bytes + dynamic, kernel.num_regs
            theirs = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(kernel.kernel.ptr, threads, dynamic)
            ours = least_occupancy(target, threads, shared, registers)
            equal += ours.blocks == theirs
            limits.update(ours.limited_by)
            verdict = "equal  " if ours.blocks == theirs else "DIFFERS"
            print(f"{verdict} {threads=} {shared=} {registers=} warplint={ours.blocks} driver={theirs}")
    print(f"{equal} of {len(KERNELS) * TRIES} configurations equal; limited by {dict(limits)}")
    return equal == len(KERNELS) * TRIES


def compare_properties(target: Target) -> bool:
    attributes = {
        name: getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}", None) for name in target.properties
    }
    theirs = {name: driver.cuDeviceGetAttribute(key, 0)[1] for name, key in attributes.items() if key is not None}
    different = {name: value for name, value in theirs.items() if value != target.properties[name]}
    print(f"{len(theirs) - len(different)} of {len(theirs)} device properties equal", different or "")
    return not different


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=find_target, help="this machine's GPU")
    gpu = parser.parse_args().target
    sys.exit(not all([compare_occupancy(gpu), compare_properties(gpu)]))
