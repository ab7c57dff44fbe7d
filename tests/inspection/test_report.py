import json
from pathlib import Path

import pytest

IMAGE = """
@cuda.jit
def invert(image):
    x, y = cuda.grid(2)
    if x < image.shape[0] and y < image.shape[1]:
        image[x, y] = 255 - image[x, y]

def run(image):
    invert[((image.shape[0] + 15) // 16, (image.shape[1] + 31) // 32), (16, 32)](image)
"""
FLAT = """
@cuda.jit
def dim(pixels):
    i = cuda.grid(1)
    if i < pixels.size:
        pixels[i] //= 2
"""
TILE = """
@cuda.jit
def flip(a, order, out):
    tile = cuda.shared.array((32, 32), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    tile[y, x] = a[x, y]
    cuda.syncthreads()
    out[y, x] = tile[x, y] + a[order[x], 0]

flip[1, (32, 32)](np.zeros((32, 32), np.float32), np.zeros(32, np.int32), np.zeros((32, 32), np.float64))
"""


@pytest.fixture
def run_of(warplint):
    def run(*arguments):
        done = warplint("report", "--output-format", "json", *arguments)
        assert (done.code, done.err) == (0, "")
        (kernel,) = json.loads(done.out)["kernels"]
        (only,) = kernel["runs"]
        return only

    return run


@pytest.mark.parametrize(
    "call, flags", [("run(np.zeros((2013, 3971), np.uint8))", ()), ("", ("--size", "image=2013x3971"))]
)
def test_the_tail_of_an_image(warplint, program, call, flags):
    out = warplint("report", program(IMAGE + call), *flags).out
    assert "126x125 blocks of 16x32 threads" in out
    assert "70,377 of 8,064,000 (0.87%) idle" in out


def test_a_launch_in_three_dimensions(run_of, program):
    launch = run_of(program(FLAT + "dim[(5, 2, 1), (4, 3, 6)](np.zeros(20))"))["launch"]
    assert (launch["threads"], launch["warps_per_block"], launch["idle_lanes_per_block"]) == (720, 3, 24)


@pytest.mark.parametrize(
    "host, flags",
    [
        ("p = np.zeros(1920 * 1080)\ndim[-(-p.size // 192), 192](p)", ()),
        ("", ("--size", f"pixels={1920 * 1080}", "--block", "192")),
    ],
)
def test_the_blocks_of_a_frame(run_of, program, host, flags):
    launch = run_of(program(FLAT + host), *flags)["launch"]
    assert (launch["blocks"], launch["tail_threads"]) == (10_800, 0)


def test_each_access_has_its_cost(run_of, program):
    run = run_of(program(TILE))
    costs = {it["code"]: it["unknown"] or (it["cost"]["count"], it["cost"]["needed"]) for it in run["accesses"]}
    assert costs == {
        "a[x, y]": (32, 4),
        "tile[y, x]": (1, 1),
        "tile[x, y]": (32, 1),
        "order[x]": (4, 4),
        "a[order[x], 0]": "the index depends on data",
        "out[y, x]": (8, 8),
    }
    assert {it["code"] for it in run["accesses"] if it["costly"]} == {"a[x, y]", "tile[x, y]"}
    assert run["launch"]["static_shared_bytes"] == 4096


def test_a_complex_number_moves_in_halves(run_of, program):
    kernel = "@cuda.jit\ndef k(a):\n    a[3 * cuda.grid(1) + 1] = 0\nk[1, 32](np.zeros(99, np.complex64))"
    (access,) = run_of(program(kernel))["accesses"]
    assert (access["cost"]["requests"], access["cost"]["count"]) == (2, 48)


@pytest.mark.parametrize(
    "flags, blocks, limits",
    [
        ((), 2, ["warps"]),
        (("--registers", "40"), 1, ["registers"]),
        (("--shared-bytes", "99000"), 1, ["shared memory"]),
    ],
)
def test_occupancy_and_its_limit(run_of, program, flags, blocks, limits):
    held = run_of(program(TILE), "--target", "a100", *flags)["launch"]["occupancy"]
    assert (held["blocks"], held["limited_by"]) == (blocks, limits)


@pytest.mark.parametrize(
    "launch, target, note",
    [
        ("100, 64", "h100", "fewer blocks than multiprocessors: 32 of 132"),
        ("132, 64", "h100", None),
        ("10, 64", "any", "fewer blocks than multiprocessors"),
        ("100, 64", "any", None),
        ("100, (30, 40)", "any", "a block of 30x40 fails to launch"),
        ("np.ceil(99.5), 64", "any", "the grid is a float"),
    ],
)
def test_notes_on_a_launch(run_of, program, launch, target, note):
    notes = run_of(program(f"{FLAT}dim[{launch}](np.zeros(6400))"), "--target", target)["launch"]["notes"]
    assert notes[0].startswith(note) if note else not notes


def test_made_up_inputs_are_stated_and_put_no_lane_at_fault(run_of, program):
    run = run_of(program("@cuda.jit\ndef shift(a, far, out):\n    out[cuda.grid(1)] = a[cuda.grid(1) + far]"))
    assert "4-byte items in `a`, `out`" in run["launch"]["assumptions"]
    assert {it["lane_map"]["lanes"] for it in run["accesses"]} == {"o" * 32}
    assert not run["launch"]["notes"]


def test_a_file_that_only_launches_reports_the_kernel(run_of, program):
    program(FLAT, "kernels.py")
    launch = run_of(program("from kernels import dim\ndim[3, 64](np.zeros(150))", "host.py"))["launch"]
    assert (launch["place"]["path"], launch["tail_threads"]) == ("host.py", 42)


def test_launches_that_are_left_out_are_counted(warplint, program):
    out = warplint("report", program(FLAT + "".join(f"dim[{n}, 32](np.zeros(9))\n" for n in range(1, 11)))).out
    assert out.count("launch: ") == 8 and "only 8 of its 10 different launches" in out


def test_a_broken_file_does_not_stop_the_others(warplint, program):
    program(FLAT)
    program("def (:", "broken.py")
    done = warplint("report")
    assert done.code == 1 and "broken.py:3" in done.err and "dim (k.py:5)" in done.out


def test_worker_processes_give_the_same_report(warplint, program, monkeypatch):
    program(FLAT), program(TILE, "tile.py")
    alone = warplint("report", "-j", "1", "--target", "t4", "--size", "pixels=70")
    monkeypatch.setattr("warplint.inspection.overview._SECONDS", 10)
    assert warplint("report", "-j", "2", "--target", "t4", "--size", "pixels=70") == alone
    assert "pixels.shape = (70,)" in alone.out and "flip" in alone.out


def test_the_name_of_the_output_file_picks_the_format(warplint, program):
    warplint("report", program(FLAT), "-o", "out/figures.json")
    assert json.loads(Path("out/figures.json").read_text())["kernels"][0]["name"] == "dim"


@pytest.mark.parametrize(
    "flags, message",
    [
        (("--size", "pixel=3"), "no kernel here has a parameter `pixel`; the parameters are pixels"),
        (("--size", "pixels=3x4"), "`pixels` takes 1 number"),
        (("--size", "pixels=0"), "a length is at least 1"),
        (("--block", "64x64"), "over the limit of 1,024"),
        (("--grid", "0"), "is not between"),
        (("--registers", "256"), "from 1 to 255"),
        (("--target", "h10"), "did you mean `h100`"),
    ],
)
def test_bad_options(warplint, program, flags, message):
    done = warplint("report", program(FLAT), *flags)
    assert (done.code, done.out) == (2, "") and message in done.err
