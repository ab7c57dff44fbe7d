"""Compares the requests, sectors and passes that `warplint explain` predicts with Nsight Compute's counters.

`predict FOLDER` needs warplint and no GPU. `measure FOLDER` needs numba-cuda and `ncu`, and no warplint.
"""

import argparse
import csv
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Case(NamedTuple):
    space: str
    dtype: str
    shape: tuple[int, ...]
    block: tuple[int, ...]
    access: str  # a load, or a store that ends in `= 1`
    guard: str = "True"
    order: str = "C"


# None of these is in the tables of tests/hardware.
CASES = [
    Case("global", "float32", (4096,), (96,), "a[5 * tx + 3]"),
    Case("global", "float64", (4096,), (80,), "a[tx // 3 + 7]"),
    Case("global", "int16", (4096,), (128,), "a[7 * tx + 1]"),
    Case("global", "uint8", (4096,), (100,), "a[13 * tx]", "tx % 3 != 0"),
    Case("global", "complex64", (4096,), (64,), "a[3 * tx + 1]"),
    Case("global", "complex128", (4096,), (48,), "a[tx // 2 + 1]"),
    Case("global", "int32", (4096,), (256,), "a[(tx * 37) % 1000]"),
    Case("global", "float32", (4096,), (64,), "a[(tx & 3) * 256 + (tx >> 2)]"),
    Case("global", "float32", (50, 70), (12, 10), "a[ty + 1, tx + 2]"),
    Case("global", "float64", (50, 70), (12, 10), "a[ty, tx]", order="F"),
    Case("global", "float32", (33, 33), (32, 4), "a[tx, ty]", "tx > ty * 6"),
    Case("global", "int64", (9, 11, 13), (5, 6, 7), "a[tz, ty, tx]"),
    Case("global", "uint8", (40, 40, 4), (24, 3), "a[ty, tx, 2]"),
    Case("global", "float32", (4096,), (72,), "a[6 * tx + 5] = 1"),
    Case("global", "float64", (60, 60), (20, 5), "a[tx, ty] = 1", "tx + ty < 17"),
    Case("shared", "float32", (2048,), (96,), "a[6 * tx + 1]"),
    Case("shared", "float32", (2048,), (128,), "a[12 * tx]", "tx % 3 == 0"),
    Case("shared", "int32", (2048,), (64,), "a[(tx * tx) % 2048]"),
    Case("shared", "float32", (2048,), (80,), "a[(tx & 7) * 64 + (tx >> 3)]"),
    Case("shared", "float64", (2048,), (96,), "a[6 * tx]"),
    Case("shared", "float64", (2048,), (64,), "a[(tx // 4) * 16]"),
    Case("shared", "int64", (2048,), (72,), "a[5 * tx + 2]"),
    Case("shared", "complex64", (2048,), (64,), "a[12 * tx]"),
    Case("shared", "int16", (4096,), (96,), "a[24 * tx + 1]"),
    Case("shared", "uint8", (8192,), (64,), "a[96 * tx + 3]"),
    Case("shared", "float32", (24, 24), (24, 8), "a[tx, ty]"),
    Case("shared", "float64", (20, 12), (12, 10), "a[tx, ty]"),
    Case("shared", "float32", (8, 8, 8), (8, 4, 2), "a[tx, tz, ty]"),
    Case("shared", "float32", (32, 34), (32, 3), "a[tx, ty] = 1"),
    Case("shared", "float64", (2048,), (64,), "a[4 * tx] = 1", "tx < 50"),
    Case("global", "complex64", (4096,), (80,), "a[tx + 5]"),
    Case("global", "complex64", (30, 30), (10, 7), "a[ty, 2 * tx] = 1"),
    Case("global", "complex128", (4096,), (40,), "a[3 * tx] = 1"),
    Case("shared", "complex64", (2048,), (96,), "a[tx + 1]"),
    Case("shared", "complex128", (2048,), (64,), "a[tx]"),
    Case("shared", "complex128", (2048,), (96,), "a[6 * tx + 1]"),
    Case("shared", "complex128", (2048,), (64,), "a[tx // 2]"),
    Case("shared", "complex128", (2048,), (64,), "a[4 * tx] = 1"),
]
METRICS = {
    ("global", "ld"): (
        "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
        "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    ),
    ("global", "st"): (
        "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
        "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    ),
    ("shared", "ld"): ("smsp__inst_executed_op_shared_ld.sum", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum"),
    ("shared", "st"): ("smsp__inst_executed_op_shared_st.sum", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum"),
}


def is_store(case: Case) -> bool:
    return case.access.endswith("= 1")


def program(number: int, case: Case) -> str:
    """A kernel in which the access is the only one of its kind, and the compiler cannot drop it."""
    first = ", ".join("0" * len(case.shape))
    lines = ["tx, ty, tz = cuda.threadIdx.x, cuda.threadIdx.y, cuda.threadIdx.z"]
    if case.space == "shared":
        lines += [f"a = cuda.shared.array({case.shape}, np.{case.dtype})"]
        lines += [] if is_store(case) else [f"a[{first}] = tx", "cuda.syncthreads()"]
    lines += [f"if {case.guard}:", f"    {'' if is_store(case) else 'out[tx] = '}{case.access}  # measured"]
    if case.space == "shared" and is_store(case):
        lines += ["cuda.syncthreads()", f"out[tx] = a[{first.replace('0', 'tx', 1)}]"]
    body = "".join(f"    {line}\n" for line in lines)
    array = f'cuda.to_device(np.zeros({case.shape}, np.{case.dtype}, order="{case.order}"))'
    return (
        f"import numpy as np\nfrom numba import cuda\n\n\n"
        f"@cuda.jit\ndef case_{number}({'a' if case.space == 'global' else 'unused'}, out):\n{body}\n\n"
        f"case_{number}[1, {case.block}]({array}, cuda.to_device(np.zeros(1024, np.{case.dtype})))\n"
    )


def predict(folder: Path) -> int:
    from warplint.inspection.explanation import Question, explain
    from warplint.inspection.model import Line
    from warplint.inspection.workspace import Workspace

    folder.mkdir(parents=True, exist_ok=True)
    predictions = []
    for number, case in enumerate(CASES):
        source, path = program(number, case), folder / "case.py"
        line = Line(path.absolute(), source[: source.index("# measured")].count("\n") + 1)
        picture = explain(Workspace(isolated=True, sources={path: source}), Question(line)).picture
        assert picture
        total = next(each.total for each in picture.accesses if each.warp.array == "a")
        assert total
        predictions.append([total.requests, total.count])
    (folder / "accesses.json").write_text(json.dumps(predictions))
    return 0


def measure(folder: Path) -> int:
    script = folder / "all_accesses.py"
    script.write_text("\n".join(program(*pair) for pair in enumerate(CASES)) + "cuda.synchronize()\n")
    metrics = ",".join(name for pair in METRICS.values() for name in pair)
    launcher = Path(__file__).with_name("launcher.py")
    command = ["ncu", "--clock-control", "none", "--csv", "--page", "raw", "-k", "regex:case_", "--metrics", metrics]
    done = subprocess.run([*command, sys.executable, launcher, script], capture_output=True, text=True, timeout=240)
    rows = list(csv.DictReader(line for line in done.stdout.splitlines() if line.startswith('"')))[1:]
    if len(rows) != len(CASES):
        sys.exit(f"ncu profiled {len(rows)} of {len(CASES)} kernels:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    equal = 0
    for case, row, predicted in zip(CASES, rows, json.loads((folder / "accesses.json").read_text()), strict=True):
        counted = [int(row[name].replace(",", "")) for name in METRICS[case.space, "st" if is_store(case) else "ld"]]
        equal += counted == predicted
        print("equal  " if counted == predicted else "DIFFERS", *case, "predicted", predicted, "counted", counted)
    print(f"{equal} of {len(CASES)} accesses equal")
    return int(equal < len(CASES))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=("predict", "measure"))
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    sys.exit((predict if arguments.step == "predict" else measure)(arguments.folder))
