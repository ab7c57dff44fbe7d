"""The tables hold what Nsight Compute counted on an H200: one load a row, over all the warps of one block."""

import csv
from ast import literal_eval
from math import prod
from pathlib import Path

import pytest

from warplint.hardware.limits import WARP, index_of
from warplint.hardware.memory import global_cost, shared_cost
from warplint.inspection.explanation import Question, explain
from warplint.inspection.model import Line
from warplint.inspection.workspace import Workspace
from warplint.ir.values import DTYPES

PROGRAM = """\
import numpy as np
from numba import cuda

@cuda.jit
def load(passed, out):
    tx, ty, tz = cuda.threadIdx.x, cuda.threadIdx.y, cuda.threadIdx.z
    a = {array}
    if {guard}:
        value = a[{index}]

load[1, {block}](cuda.to_device(np.zeros({shape}, np.{dtype}, order="{order}")), np.zeros(1))
"""


def table(space, unit):
    with Path(__file__).with_name(f"{space}_loads.csv").open() as file:
        return [
            pytest.param(space, row, (int(row["requests"]), int(row[unit])), id=f"{space}-{number}")
            for number, row in enumerate(csv.DictReader(file), 2)
        ]


ROWS = table("global", "sectors") + table("shared", "passes")


def addresses_by_warp(row):
    shape, block = literal_eval(row["shape"]), literal_eval(row["block"])
    strides = [prod(shape[axis + 1 :] if row["order"] == "C" else shape[:axis]) for axis in range(len(shape))]
    access = eval(f"lambda tx, ty, tz: ({row['index']},) if {row['guard']} else None")
    warps = {}
    for rank in range(prod(block)):
        if index := access(*index_of(rank, block)):
            item = sum(at % length * stride for at, length, stride in zip(index, shape, strides, strict=True))
            warps.setdefault(rank // WARP, {})[rank % WARP] = item * DTYPES[row["dtype"]].itemsize
    return warps.values()


@pytest.mark.parametrize("space, row, counted", ROWS)
def test_the_model_gives_what_was_counted(space, row, counted):
    itemsize, warps = DTYPES[row["dtype"]].itemsize, addresses_by_warp(row)
    if space == "global":
        costs = [(it.requests, it.sectors) for it in (global_cost(lanes.values(), itemsize) for lanes in warps)]
    else:
        costs = [(it.requests, it.passes) for it in (shared_cost(lanes, itemsize) for lanes in warps)]
    assert tuple(map(sum, zip(*costs, strict=True))) == counted


@pytest.mark.parametrize("space, row, counted", ROWS[::14])
def test_explain_gives_what_was_counted(space, row, counted, tmp_path):
    array = "passed" if space == "global" else "cuda.shared.array({shape}, np.{dtype})".format(**row)
    path = tmp_path / "load.py"
    path.write_text(PROGRAM.format(array=array, **row))
    workspace = Workspace({"select": ["invalid-launch"]}, isolated=True)
    (access,) = explain(workspace, Question(Line(path, 9))).picture.accesses
    assert (access.total.requests, access.total.count) == counted
