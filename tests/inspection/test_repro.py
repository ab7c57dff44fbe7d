import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

HELPERS = """
REACH = 2
WEIGHTS = np.array([1.0, 2.0, 3.0], np.float32)

@cuda.jit(device=True)
def ahead(a, i):
    return a[i + REACH] * WEIGHTS[1]
"""
KERNEL = """import helpers

@cuda.jit
def smooth(a, out):
    i = cuda.grid(1)
    if i < a.size:
        out[i] = helpers.ahead(a, i=i)

open("ran", "w")
smooth[2, 32](np.zeros(50, np.float32), np.zeros(50, np.float32))
"""


def test_the_script_stands_alone_and_shows_its_fault(warplint, program):
    program(HELPERS, "helpers.py")
    program(KERNEL)
    done = warplint("repro", "helpers.py:9", "-o", "alone/show.py")
    assert done.code == 0 and "NUMBA_ENABLE_CUDASIM=1 python alone/show.py" in done.out
    simulated = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    ran = subprocess.run([sys.executable, "-I", "show.py"], cwd="alone", env=simulated, capture_output=True, text=True)
    assert "IndexError" in ran.stderr and "with size 50" in ran.stderr
    assert not list(Path().rglob("ran"))


@pytest.mark.parametrize(
    "name, advice, hangs",
    [
        ("out-of-bounds/inclusive_guard_tariff", "--tool memcheck", False),
        ("out-of-bounds/factory_tile_smaller_than_block", "memcheck may miss it", False),
        ("shared-race/rows_share_one_line_buffer", "--tool racecheck", False),
        ("global-race/in_degree_plain_increment", "No run-time tool shows this fault", False),
        ("divergent-barrier/leader_setup_indented_barrier", "No run-time tool shows this fault", True),
    ],
)
def test_advice(warplint, labelled, name, advice, hangs):
    out = warplint("repro", labelled(name)).out
    (script,) = Path().glob("repro_*.py")
    for text in (out, script.read_text()):
        assert advice in text and ("can hang" in text) == hangs


def test_a_fault_that_is_not_selected_still_warns_of_a_hang(warplint, program):
    body = (
        "    t = cuda.threadIdx.x\n    if t < 16:\n        cuda.syncthreads()\n    cuda.syncthreads()\n    a[t] = 0\n"
    )
    name = program(f"@cuda.jit\ndef k(a):\n{body}k[1, 32](np.zeros(20))")
    assert "can hang" in warplint("repro", f"{name}:9", "--select", "out-of-bounds", "-o", "-").err


def test_a_helper_that_lacks_its_decorator_stays_plain(warplint, labelled):
    script = ast.parse(warplint("repro", labelled("unsupported-in-kernel/helper_without_decorator"), "-o", "-").out)
    decorated = {node.name: bool(node.decorator_list) for node in script.body if isinstance(node, ast.FunctionDef)}
    assert decorated == {"logistic": False, "activate": True}


def test_a_launch_that_fails_is_copied_as_it_is(warplint, program):
    name = program("@cuda.jit\ndef k(a):\n    a[0] = 1\nk[40 // 128, 128](np.zeros(40))")
    assert "k[0, 128](a)" in warplint("repro", f"{name}:6", "-o", "-").out


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such name")
def test_names_and_strings_stay_text(warplint, program):
    kernel = 'NOTE = \'"""\\nimport re\'\n@cuda.jit\ndef k(a):\n    print(NOTE)\n    a[cuda.grid(1)] = 0\n'
    name = program(kernel + "k[1, 32](np.zeros(20))", "odd\nimport sys\n.py")
    nodes = list(ast.walk(ast.parse(warplint("repro", f"{name}:7", "-o", "-").out)))
    assert {node.name for node in nodes if isinstance(node, ast.alias)} == {"os", "numpy", "cuda"}
    assert '"""\nimport re' in [node.value for node in nodes if isinstance(node, ast.Constant)]


def test_only_its_own_scripts_are_overwritten(warplint, labelled):
    arguments = "repro", labelled("out-of-bounds/inclusive_guard_tariff"), "-o", "mine.py"
    Path("mine.py").write_text("precious")
    assert warplint(*arguments).code == 2 and Path("mine.py").read_text() == "precious"
    assert warplint(*arguments, "--force").code == warplint(*arguments).code == 0


def test_a_clean_line_points_to_the_finding(warplint, labelled):
    name, line = labelled("out-of-bounds/inclusive_guard_tariff").split(":")
    done = warplint("repro", f"{name}:{int(line) - 1}")
    assert done.code == 2 and f"there is one at line {line}" in done.err
