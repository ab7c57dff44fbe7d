"""numba-cuda-mlir and CuPy are tables over the same IR, so the rules find the same faults in them."""

import re
from pathlib import Path

import pytest
from probes import RULES, in_dialect

from warplint.frontend.dialects import NUMBA_CUDA, NUMBA_MLIR

FIXTURES = Path(__file__).parents[2] / "fixtures"
WARP_RULES = sorted(folder.name for folder in (FIXTURES / "cupy").iterdir())
NUMBA = "import numpy as np\nfrom numba import cuda\n@cuda.jit\ndef kernel(a):\n    a[0] = 0\na = np.zeros(1)\n"
CUPY = """
import cupy as cp
from cupyx import jit

@jit.rawkernel({options})
def kernel(a, b):
    i = jit.grid(1)
    {body}

a, b = cp.zeros(64), cp.zeros(64)
{launch}
"""


def cupy(body="b[i] = a[i]", launch="kernel[1, 64](a, b)", options=""):
    return CUPY.format(options=options, body=body.replace("\n", "\n    "), launch=launch)


def labels(text, word="expect"):
    return set(re.findall(r"[\w-]+", ",".join(re.findall(rf"# {word}:(.*)", text))))


@pytest.mark.parametrize("rule", WARP_RULES)
def test_cupy_fixtures_give_their_labels(lint, rule):
    texts = [path.read_text() for path in sorted((FIXTURES / "cupy" / rule).glob("*.py"))]
    assert {rule in labels(text) for text in texts} == {True, False}
    for text in texts:
        assert set(lint(program=text)) == labels(text), text


@pytest.mark.parametrize("rule", WARP_RULES)
def test_mlir_gives_the_findings_of_numba_cuda(lint, rule):
    texts = [path.read_text() for path in sorted((FIXTURES / rule).glob("*.py"))]
    for is_faulty in (True, False):
        text = next(text for text in texts if (rule in labels(text)) == is_faulty)
        program = in_dialect(text.replace("import cuda, ", "import cuda\nfrom numba import "), NUMBA_MLIR)
        assert "numba_cuda_mlir" in program
        assert bool(lint([rule], program=program)) == is_faulty, text


@pytest.mark.parametrize("launch", ["kernel[[1], [1]](a)", "kernel[2, 1, 0, 0, 2](a)", "kernel[1, 1, 0, 60_000](a)"])
def test_mlir_takes_launches_that_numba_cuda_refuses(lint, launch):
    found = [lint(["invalid-launch"], program=in_dialect(NUMBA + launch, each)) for each in (NUMBA_CUDA, NUMBA_MLIR)]
    assert found == [["invalid-launch"], []]


@pytest.mark.parametrize(
    "launch",
    [
        "kernel[1, {}](a, b)",
        "kernel[(1,), ({},)](a, b, stream=None, shared_mem=0)",
        "kernel((1,), ({},), (a, b))",
        "kernel(args=(a, b), block=({},), grid=(1,))",
    ],
)
def test_each_cupy_launch_form_is_read(lint, launch):
    assert lint(program=cupy(launch=launch.format(64))) == []
    assert set(lint(program=cupy(launch=launch.format(96)))) == {"out-of-bounds"}


@pytest.mark.parametrize(
    ("grid", "expected"),
    [("1.0", []), ("(cp.ceil(0.5),)", []), ("0", []), ("(1, 1, 1, 1)", []), ("[1]", ["invalid-launch"])],
)
def test_cupy_takes_grids_that_numba_refuses(lint, grid, expected):
    assert lint(["invalid-launch"], program=cupy(launch=f"kernel[{grid}, 64](a, b)")) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("b[i] = a[i - 1]", ["out-of-bounds"]),
        ("if i > 0:\n    b[i] = a[i - 1]", []),
        ("b[i] = a[i - 1 + 1]", []),
        ("b[i] = a[(i - 1) % 64]", []),
        ("b[i] = a[max(i - 1, 0)]", ["out-of-bounds"]),
        ("b[i] = a[max(cp.int32(i) - 1, 0)]", []),
        ("j = cp.int64(i) - 1\nif j >= 0:\n    b[i] = a[j]", []),
        ("j = 0\nj = i - 1\nif j >= 0:\n    b[i] = a[j]", []),
        ("j = i - 1\nif j >= 0 and j < a.size:\n    b[i] = a[j]", []),
        ("j = i - a.size // 2\nif j >= 0:\n    b[i] = a[j]", []),
    ],
)
def test_cupy_ids_are_unsigned(lint, body, expected):
    assert lint(program=cupy(body)) == expected


def test_cupy_ids_meet_signed_numbers_in_numpy_mode(lint):
    body = "j = i - 1\nif j >= 0:\n    b[i] = a[j]"
    assert lint(program=cupy(body, options="mode='cuda'")) == ["out-of-bounds"]
    assert lint(program=cupy(body, options="mode='numpy'")) == []


def test_cupy_is_not_held_to_numbas_compiler(lint):
    body = "s = jit.shared_memory(cp.float64, SIZE + 1)\ns[i] = a[i]\nb[i] = cp.sqrt(s[i])"
    assert lint([*RULES, "out-of-bounds"], program="SIZE = 63" + cupy(body)) == []
    assert lint([*RULES, "out-of-bounds"], program="SIZE = 62" + cupy(body)) == ["out-of-bounds"]
