import csv
from pathlib import Path

import pytest

from warplint.hardware.occupancy import least_occupancy, occupancy
from warplint.hardware.targets import ARCHITECTURES, KIB, find_target


@pytest.mark.parametrize(
    "capability, threads, shared, registers, blocks, limits",
    [
        ("8.0", 256, 0, None, 8, ("warps",)),
        ("8.6", 1024, 0, None, 1, ("warps",)),
        ("8.6", 32, 0, None, 16, ("blocks",)),
        ("7.5", 65, 0, None, 10, ("warps",)),  # 65 threads take three warps
        ("7.0", 128, 48 * KIB, None, 2, ("shared memory",)),
        ("8.6", 128, 20 * KIB, None, 4, ("shared memory",)),  # five would fit, but for the driver's share
        ("7.0", 128, 0, 33, 12, ("registers",)),  # 33 are rounded up to 40
        ("9.0", 256, 0, 32, 8, ("warps", "registers")),
        ("9.0", 1024, 0, 65, 0, ("registers",)),
    ],
)
def test_blocks_and_what_limits_them(capability, threads, shared, registers, blocks, limits):
    held = occupancy(ARCHITECTURES[capability], threads, shared, registers)
    assert (held.blocks, held.limited_by) == (blocks, limits)


def test_the_answers_of_an_h200s_driver():
    with Path(__file__).with_name("occupancy.csv").open() as file:
        rows = [tuple(map(int, row.values())) for row in csv.DictReader(file)]
    assert len(rows) == 50
    assert [(*row[:3], least_occupancy(find_target("h200"), *row[:3]).blocks) for row in rows] == rows


def test_no_target_gives_the_lowest_of_all():
    assert least_occupancy(find_target("a100"), 1024).fraction == 1
    assert least_occupancy(find_target(None), 1024).fraction == pytest.approx(2 / 3)
