"""What the kernel of a labelled program should compute, in NumPy, for the programs that do not check it themselves.

By the program's name: the parameter that holds the result, and its value from the arguments before the launch.
"""

import numpy as np


def _smoothed(ring):
    return 0.5 * ring + 0.25 * (np.roll(ring, 1) + np.roll(ring, -1))


def _eliminated(m, pivot):
    m[pivot + 1 :, pivot:] -= np.outer(m[pivot + 1 :, pivot] / m[pivot, pivot], m[pivot, pivot:])
    return m


def _neighbour_sums(board):
    wide = np.pad(board, 1)
    return wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]


def _pieces(values, length):
    return np.split(values, range(length, values.size, length))


def _histogram(samples, lo, hi, hist):
    bins = ((samples - lo) / (hi - lo) * hist.size).astype(int)
    return hist + np.bincount(bins[(0 <= bins) & (bins < hist.size)], minlength=hist.size)


def _bitmap(levels, cut, words):
    return [sum(int(bit) << at for at, bit in enumerate(word)) for word in _pieces(levels > cut, 32)]


REFERENCES = {
    "bitonic_barrier_per_stage": ("keys", lambda keys: np.sort(keys)),
    "bits_packed_into_shared_words": ("words", _bitmap),
    "block_histogram_increment": ("hist", lambda pixels, hist: hist + np.bincount(pixels // 16, minlength=hist.size)),
    "block_total_called_twice": ("samples", lambda samples: (samples - samples.mean()) / samples.std()),
    "ceiling_of_floor_division": ("out", lambda gradient, bound: np.clip(gradient, -bound, bound)),
    "celsius_floor_grid": ("fahrenheit", lambda celsius: celsius * 1.8 + 32),
    "closest_hit_plain_minimum": ("per_block", lambda depths: [piece.min() for piece in _pieces(depths, 64)]),
    "csr_rows_from_pointer_length": ("totals", lambda indptr, data: np.add.reduceat(data, indptr[:-1])),
    "dataclass_volume_depth_unguarded": ("volume", lambda volume: volume * 0.9),
    "digit_counts_flushed_early": ("totals", lambda numbers: np.bincount(numbers % 10, minlength=10)),
    "either_axis_guard_vignette": (
        "image",
        lambda image, strength: image / (1 + strength * np.indices(image.shape).sum(axis=0)),
    ),
    "elimination_clears_its_own_factor": ("m", _eliminated),
    "flat_image_invert": ("result", lambda pixels: 1 - pixels),
    "floor_grid_of_small_batch": ("batch", lambda batch: batch / 2),
    "forall_decay": ("values", lambda values, rate: values * np.exp(-rate)),
    "gamma_early_return": ("out", lambda image, gamma: image**gamma),
    "gravity_tiles_reloaded": ("phi", lambda x: -(((x[:, None] - x) ** 2 + 0.01) ** -0.5).sum(axis=1)),
    "helper_given_one_buffer_twice": ("ring", lambda ring: _smoothed(_smoothed(ring))),
    "histogram_increment": ("hist", _histogram),
    "in_degree_plain_increment": ("degree", lambda edges, degree: np.bincount(edges[:, 1], minlength=degree.size)),
    "inclusive_guard_tariff": ("cost", lambda kwh, rate: 4.5 + rate * kwh),
    "keyword_flag_from_thread_row": ("image", lambda image: 2 * image),
    "leader_setup_indented_barrier": ("tracks", lambda tracks, gains: tracks * gains[:, None]),
    "leader_updates_maximum": ("best", lambda x: [x.max()]),
    "matmul_one_barrier": ("c", lambda a, b: a @ b),
    "numpy_ceil_blocks": ("dst", lambda src: abs(src)),
    "reverse_without_barrier": ("dst", lambda src: src.reshape(-1, 128)[:, ::-1].ravel()),
    "rounded_to_nearest_block": ("kelvin", lambda celsius: celsius + 273.15),
    "row_scale_broadcast_each_round": ("out", lambda table: table / table[:, :1]),
    "saxpy_ceil_grid": ("out", lambda alpha, x, y: alpha * x + y),
    "second_launch_shorter_buffer": ("buffer", lambda buffer, value: np.full_like(buffer, value)),
    "softmax_scratch_reuse": ("probs", lambda logits: np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)),
    "split_inner_axis_accumulates": ("c", lambda a, b, c: c + a @ b),
    "symmetrise_through_view": ("m", lambda m: (m + m.T) / 2),
    "tail_guard_difference": ("out", lambda x: np.concatenate([np.diff(each, prepend=0) for each in _pieces(x, 128)])),
    "tree_max_indented": ("maxima", lambda values, maxima: values.reshape(maxima.size, -1).max(axis=1)),
    "true_division_in_helper": ("prices", lambda prices: prices * 1.2),
    "tuple_moves_upper_edge": ("out", _neighbour_sums),
}
