import json
import re
from pathlib import Path

import pytest

SCALE = """
@cuda.jit
def scale(src, dst):
    i = cuda.grid(1)
    # A comment.
    if i < src.size:
        dst[i] = src[i] * 2

def run(src):
    scale[(src.size + 127) // 128, 128](src, np.zeros_like(src))

run(np.zeros(90, np.float32))
"""
TREE = """
@cuda.jit
def total(x, out):
    part = cuda.shared.array(1024, float32)
    t = cuda.threadIdx.x
    part[t] = x[t]
    cuda.syncthreads()
    half = cuda.blockDim.x // 2
    while half > 0:
        if t < half:
            part[t] += part[t + half]
        cuda.syncthreads()
        half //= 2
    if t == 0:
        out[0] = part[0]

total[1, 1024](np.zeros(1024, np.float32), np.zeros(1, np.float32))
"""
BRANCHES = r"""
@cuda.jit
def paint(x, n):
    t = cuda.threadIdx.x
    if n > 3:
        x[t] = 0  # "quoted" \N <b>bold</b> &amp; %%{init}%%
    if t < 32:
        x[t] = 1
    if t % 2:
        x[t] = 2

def run(x, n):
    paint[1, 64](x, n)
"""


def row(out, title):
    """The cells of every row of that title."""
    return [cell for cells in re.findall(rf"^  {title} +(.*)", out, re.MULTILINE) for cell in cells.split()]


def test_a_thread_is_placed_in_its_warp(warplint, program):
    done = warplint("explain", f"{program(SCALE)}:9", "--thread", "83")
    assert done.code == 0
    assert "thread 83 is lane 19 of warp 2" in done.out
    assert "lanes 0-25 active: `i < src.size` is true (line 8)" in done.out
    assert "lanes 26-31 idle: `i < src.size` is false (line 8)" in done.out
    assert row(done.out, "index") == 2 * [str(at) for at in range(64, 90)]
    assert row(done.out, "sector") == 2 * [str(at // 8) for at in range(64, 90)]


def test_the_warps_of_a_tree_reduction(warplint, program):
    out = warplint("explain", f"{program(TREE)}:13", "--round", "5", "--select", "invalid-launch").out
    assert row(out, "active warps") == "16 8 4 2 1 1 1 1 1 1".split()
    assert "round 5: 16 threads active, in 1 warp" in out


def test_any_round_of_a_long_loop(warplint, program):
    kernel = "@cuda.jit\ndef k(a):\n    for r in range(500):\n        a[r, cuda.grid(1)] = 0\n"
    out = warplint("explain", f"{program(kernel + 'k[1, 32](np.zeros((500, 32)))')}:6", "--round", "400").out
    assert row(out, "round")[-2:] == ["400", "..."] and row(out, "index")[0] == "400,0"


def test_options_set_the_sizes_and_the_block(warplint, program):
    out = warplint("explain", f"{program(SCALE)}:9", "--size", "src=1000", "--in-block", "7").out
    assert "8 blocks of 128 threads" in out and "block 7: 104 threads active, in 4 warps" in out


def test_options_set_the_launch(warplint, program):
    out = warplint(
        "explain", f"{program(SCALE)}:8", "--grid", "2", "--block", "48", "--in-block", "1", "--thread", "40"
    )
    assert "holds in lanes 0-9, and fails in lanes 10-15: the warp splits" in out.out
    assert "lanes 16-31: no thread" in out.out


def test_the_block_that_returns_early_is_found(warplint, program):
    kernel = "@cuda.jit\ndef k(a):\n    if cuda.grid(1) >= a.size:\n        return\n    a[cuda.grid(1)] = 0\n"
    assert "block 3: 28 threads active" in warplint("explain", f"{program(kernel + 'k[4, 32](np.zeros(100))')}:6").out


def test_a_block_that_never_comes(warplint, program):
    out = warplint("explain", f"{program(SCALE)}:9", "--grid", "2", "--in-block", "1").out
    assert "block 1: no thread comes here" in out


def test_the_line_of_a_launch_gives_its_figures(warplint, program):
    assert "tail threads: 38 of 128" in warplint("explain", f"{program(SCALE)}:12").out


def test_a_finding_in_host_code_leads_to_its_launch(warplint, program):
    program("THREADS = 100", "config.py")
    program(SCALE.replace("127", "99").replace("128", "THREADS").replace("\n", "from config import THREADS\n", 1))
    out = warplint("explain", "config.py:3").out
    assert "warning[block-size]" in out and "idle lanes: 28 a block" in out


def test_made_up_sizes_put_no_lane_outside(warplint, program):
    name = program("@cuda.jit\ndef shift(a, far, out):\n    out[cuda.grid(1)] = a[cuda.grid(1) + far]")
    arguments = "explain", f"{name}:5", "--select", "invalid-launch"
    assert "outside the array" not in warplint(*arguments).out
    sizes = "--size", "a=64", "--size", "far=40", "--grid", "1", "--block", "32"
    assert "outside the array: lanes 24-31" in warplint(*arguments, *sizes).out


@pytest.mark.parametrize(
    "name, said",
    [
        ("out-of-bounds/inclusive_guard_tariff", ["error[out-of-bounds]", "outside the array: lane 26"]),
        ("bank-conflict/private_counters_row_a_thread", ["16 passes where 1 would do", "serves 16 different words"]),
        ("divergent-barrier/table_load_loop_uneven_trips", ["16 of 32 threads arrive", "16-31: waiting at line 15"]),
        ("warp-mask-mismatch/scan_shuffles_under_lane_test", ["31 of 32 threads arrive"]),
        ("shared-race/running_maximum_in_place", ["the two threads that race"]),
    ],
)
def test_a_finding_is_pictured_on_its_witness(warplint, labelled, name, said):
    out = warplint("explain", labelled(name)).out
    assert [words for words in said if words not in out] == []


def test_the_racing_threads_are_those_of_the_finding(warplint, labelled):
    position = labelled("shared-race/rows_share_one_line_buffer")
    (finding,) = json.loads(warplint("check", "--no-cache", "--output-format", "json").out)["findings"]
    racers = warplint("explain", position).out.partition("the two threads that race")[2]
    named = [str(tuple(each["thread"][:2])) for each in finding["witness"]["threads"]]
    assert re.findall(r"thread (\(.*?\))", racers) == named


def test_a_device_function_in_another_file(warplint, program):
    program("@cuda.jit(device=True)\ndef pick(a, i):\n    return a[8 * i]", "helper.py")
    kernel = "@cuda.jit\ndef thin(a, out):\n    out[cuda.grid(1)] = pick(a, cuda.grid(1))\n"
    program(f"from helper import pick\n{kernel}thin[1, 32](np.zeros(256, np.float32), np.zeros(32))")
    assert "32 sectors where 4 would do" in warplint("explain", "helper.py:5").out


def test_a_line_of_a_notebook(warplint):
    cells = [{"cell_type": "code", "source": text} for text in ("import numpy as np\nfrom numba import cuda", SCALE)]
    Path("n.ipynb").write_text(json.dumps({"nbformat": 4, "cells": cells}))
    assert "90 threads active" in warplint("explain", "n.ipynb:2:7").out


def test_source_text_cannot_steer_the_terminal(warplint, program):
    out = warplint("explain", f"{program(SCALE.replace('* 2', '* 2  # ' + chr(27) + '[2J'))}:9").out
    assert "\x1b" not in out and r"\x1b[2J" in out


def test_dot_marks_the_branches_that_split(warplint, program):
    out = warplint("explain", f"{program(BRANCHES)}:6", "--graph").out
    marks = dict(re.findall(r"if ([^:]*):\\l(?:\((\w+))?", out))
    assert marks == {"n > 3": "", "t < 32": "warps", "t % 2": "divergent"}
    assert r"\"quoted\" \\N <b>bold</b> &amp;amp;" in out


def test_mermaid_keeps_source_as_text(warplint, program):
    out = warplint("explain", f"{program(BRANCHES)}:6", "--graph", "mermaid").out
    labels = "".join(re.findall(r'\["(.*)"\]', out)).replace("<br>", "")
    assert out.startswith("flowchart TD") and out.count("(divergent") == 1
    assert set(labels).isdisjoint('<>"&%')
    assert '"quoted" \\N <b>bold</b>' in re.sub(r"#(\d+);", lambda entity: chr(int(entity[1])), labels)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["k.py"], "expected a file and a line"),
        (["gone.py:3"], "cannot read"),
        (["k.py:99"], "there is no line k.py:99"),
        (["k.py:7"], "the nearest line with work is 8"),
        (["k.py:9", "--thread", "128"], "there is no thread 128"),
        (["k.py:9", "--in-block", "0,1"], "there is no block 0,1"),
        (["k.py:9", "--launch", "2"], "there is no launch 2"),
        (["k.py:9", "--round", "0"], "is in no loop"),
    ],
)
def test_bad_questions(warplint, program, arguments, message):
    program(SCALE)
    done = warplint("explain", *arguments)
    assert (done.code, done.out) == (2, "") and message in done.err
