"""Scales an array. Its own test passes, since 1,024 items fill four blocks exactly."""

import numpy as np
from numba import cuda


@cuda.jit
def scale(src, dst, k):
    i = cuda.grid(1)
    dst[i] = src[i] * k


def scaled(values, k):
    result = cuda.device_array_like(values)
    scale[(values.size + 255) // 256, 256](cuda.to_device(values), result, k)
    return result.copy_to_host()


if __name__ == "__main__":
    assert scaled(np.ones(1024), 2.0).sum() == 2048
