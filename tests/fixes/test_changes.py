"""What each fix writes, whether it counts as safe, and where it must hold back."""

import textwrap
from pathlib import Path

import pytest

from warplint import check
from warplint.fixes import fix_all, fixes_for

HEAD = "import math\nimport numpy as np\nfrom numba import cuda, float32\n\nN = 32\n\n\n@cuda.jit\ndef k(a, b):\n"
GUARDED = "i = cuda.grid(1)\nif i < b.size:\n    b[i] = a[i]"
TILE = "s = cuda.shared.array(64, float32)\nt = cuda.threadIdx.x\ni = cuda.grid(1)\n"
ROUNDED_UP = "k[(n + 63) // 64, 64](a, b)"


def program(body, launch=ROUNDED_UP, shape="n", size=100):
    host = f"n = {size}\na = cuda.to_device(np.ones({shape}))\nb = cuda.to_device(np.ones({shape}))\n{launch}"
    return f"{HEAD}{textwrap.indent(body, '    ')}\n\n\ndef main():\n{textwrap.indent(host, '    ')}\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fixed(text, **options):
    result = fix_all(sources={"m.py": text}, unsafe=True, cache=False, **options)
    assert not result.result.errors
    return result.texts.get(Path("m.py").absolute(), text), result


def in_kernel(old, new, safe, **more):
    return program(old, **more), program(new, **more), safe


def at_launch(old, new, safe, body=GUARDED):
    return program(body, old), program(body, new), safe


CHANGES = {
    "early return": in_kernel(
        "i = cuda.grid(1)\n# double\nb[i] *= 2",
        "i = cuda.grid(1)\nif i >= b.shape[0]:\n    return\n# double\nb[i] *= 2",
        True,
    ),
    "early return that drops other work": in_kernel(
        "i = cuda.grid(1)\ncuda.atomic.add(a, 0, 1)\nif i % 2 == 0:\n    b[i] = 1",
        "i = cuda.grid(1)\nif i >= b.shape[0]:\n    return\ncuda.atomic.add(a, 0, 1)\nif i % 2 == 0:\n    b[i] = 1",
        False,
    ),
    "early return on two axes": in_kernel(
        "x, y = cuda.grid(2)\nb[y, x] = 1",
        "x, y = cuda.grid(2)\nif y >= b.shape[0] or x >= b.shape[1]:\n    return\nb[y, x] = 1",
        True,
        launch="k[(4, 13), (32, 8)](a, b)",
        shape="(n, n)",
    ),
    "off by one against the length": in_kernel(GUARDED.replace("<", "<="), GUARDED, True),
    "off by one in an exit": in_kernel(
        "i = cuda.grid(1)\nm = len(b)\nif(i>m): return\nb[i] = 1",
        "i = cuda.grid(1)\nm = len(b)\nif(i>=m): return\nb[i] = 1",
        True,
    ),
    "off by one against another bound": in_kernel(
        GUARDED.replace("< b.size", "<= 100"), GUARDED.replace("b.size", "100"), False
    ),
    "guards beside a barrier": in_kernel(
        TILE + "s[t] = a[i]\ncuda.syncthreads()\nb[i] = s[63 - t]",
        TILE + "s[t] = a[i] if i < a.shape[0] else 0\ncuda.syncthreads()\nif i < b.shape[0]:\n    b[i] = s[63 - t]",
        False,
    ),
    "guards beside a shuffle": in_kernel(
        "i = cuda.grid(1)\nv = a[i]\nv += cuda.shfl_down_sync(-1, v, 1)\nb[i] = v",
        "i = cuda.grid(1)\nv = a[i] if i < a.shape[0] else 0\nv += cuda.shfl_down_sync(-1, v, 1)\n"
        "if i < b.shape[0]:\n    b[i] = v",
        False,
    ),
    "floor grid with no guard": (
        program("i = cuda.grid(1)\nb[i] = 1", "k[n // 64, 64](a, b)"),
        program("i = cuda.grid(1)\nif i >= b.shape[0]:\n    return\nb[i] = 1"),
        True,
    ),
    "floor grid": at_launch("k[n // 64, 64](a, b)", ROUNDED_UP, True),
    "truncated grid": at_launch("k[int(n / 64), 64](a, b)", ROUNDED_UP, True),
    "floor grid that is also used elsewhere": at_launch(
        "g = n // 64\nk[g, 64](a, b)\nreturn g", "g = (n + 63) // 64\nk[g, 64](a, b)\nreturn g", False
    ),
    "float grid": at_launch("k[n / 64, 64](a, b)", ROUNDED_UP, True),
    "NumPy's ceiling": at_launch("k[np.ceil(n / 64), 64](a, b)", "k[int(np.ceil(n / 64)), 64](a, b)", True),
    "block spelt out in the grid": at_launch("k[(n + 49) // 50, 50](a, b)", ROUNDED_UP, False),
    "block with idle axes": at_launch("k[2, (50, 1, 1)](a, b)", "k[2, (64, 1, 1)](a, b)", False),
    "barrier in a tail guard": in_kernel(
        TILE + "# tail\nif i < a.size:  # why\n    s[t] = a[i]\n    cuda.syncthreads()  # wait\n    b[i] = s[0]",
        TILE
        + "# tail\nif i < a.size:  # why\n    s[t] = a[i]\ncuda.syncthreads()  # wait\nif i < a.size:\n    b[i] = s[0]",
        True,
    ),
    "guard whose test changes": in_kernel(
        TILE + "if(i < a.size):\n    j = i\n    i = 0\n    cuda.syncthreads()\n    b[j] = i",
        TILE + "active = (i < a.size)\nif active:\n    j = i\n    i = 0\ncuda.syncthreads()\nif active:\n    b[j] = i",
        True,
    ),
    "barrier in a loop in a guard": in_kernel(
        TILE
        + "if i < a.size:\n    r = 4\n    while r > 0:\n        b[i] += 1\n        cuda.syncthreads()\n        r -= 1",
        TILE + "r = 4\nwhile r > 0:\n    if i < a.size:\n        b[i] += 1\n    cuda.syncthreads()\n    r -= 1",
        False,
    ),
    "barrier in both arms": in_kernel(
        TILE + "if i < a.size:\n    s[t] = a[i]\n    cuda.syncthreads()\n    b[i] = s[63 - t]\n"
        "else:\n    s[t] = 0\n    cuda.syncthreads()",
        TILE + "if i < a.size:\n    s[t] = a[i]\nelse:\n    s[t] = 0\ncuda.syncthreads()\n"
        "if i < a.size:\n    b[i] = s[63 - t]",
        False,
    ),
    "return before a barrier": in_kernel(
        TILE + "if i >= a.size:\n    return\ns[t] = a[i]\ncuda.syncthreads()\nb[i] = s[0]",
        TILE + "if i < a.size:\n    s[t] = a[i]\ncuda.syncthreads()\nif i >= a.size:\n    return\nb[i] = s[0]",
        True,
    ),
    "return on data that may be NaN": in_kernel(
        TILE + "v = a[t]\nif v < 0:\n    return\nb[t] = v\ncuda.syncthreads()",
        TILE + "v = a[t]\nif not (v < 0):\n    b[t] = v\ncuda.syncthreads()\nif v < 0:\n    return",
        True,
        launch="k[1, 64](a, b)",
    ),
    "missing barrier in a tail guard": in_kernel(
        TILE + "if i < a.size:\n    s[t] = a[i]\n    b[i] = s[0]",
        TILE + "if i < a.size:\n    s[t] = a[i]\ncuda.syncthreads()\nif i < a.size:\n    b[i] = s[0]",
        True,
    ),
    "two barriers missing in a loop": in_kernel(
        TILE + "for r in range(3):\n    s[t] = a[t] + r\n    b[t] += s[63 - t]",
        TILE
        + "for r in range(3):\n    s[t] = a[t] + r\n    cuda.syncthreads()\n"
        + "    b[t] += s[63 - t]\n    cuda.syncthreads()",
        True,
        launch="k[1, 64](a, b)",
    ),
    "sum": in_kernel(
        GUARDED.replace("b[i] = a[i]", "b[0] = b[0] + a[i]  # all"),
        GUARDED.replace("b[i] = a[i]", "cuda.atomic.add(b, 0, a[i])  # all"),
        False,
    ),
    "maximum": in_kernel(
        GUARDED.replace("b[i] = a[i]", "b[0] = max(a[i], b[0])"),
        GUARDED.replace("b[i] = a[i]", "cuda.atomic.max(b, 0, a[i])"),
        False,
    ),
}
COLUMNS = (
    "s = cuda.shared.array((N, N), float32)\nx, y = cuda.threadIdx.x, cuda.threadIdx.y\n"
    "s[y, x] = a[y, x]\ncuda.syncthreads()\nb[y, x] = s[x, y]"
)
SQUARE = {"launch": "k[1, (32, 32)](a, b)", "shape": "(n, n)"}
CHANGES["tile"] = (
    program(COLUMNS, **SQUARE),
    program(COLUMNS.replace("N)", "N_PADDED)"), **SQUARE).replace("N = 32\n", "N = 32\nN_PADDED = N + 1\n"),
    True,
)


@pytest.mark.parametrize("name", CHANGES)
def test_change(name):
    old, new, safe = CHANGES[name]
    text, result = fixed(old)
    assert text == new
    assert all(fix.safe for fix in result.applied) == safe
    assert not result.result.findings


NO_FIX = {
    "the tile's shape is read": program(COLUMNS + " * s.shape[1]", **SQUARE),
    "the padded tile is over the limit": program(COLUMNS.replace("(N, N)", "(384, 32)"), **SQUARE),
    "the block's size is the data's too": program(GUARDED, "k[1, n](a, b)"),
    "the kernel counts threads by block": program("b[cuda.threadIdx.x] = 1", "k[1, 50](a, b)"),
    "every thread repeats the loop": program("for j in range(b.size):\n    b[j] += 1"),
    "bytes have no atomics": program(
        TILE.replace("float32", "np.uint8") + "s[t] = 0\ncuda.syncthreads()\ns[0] += 1", "k[1, 64](a, b)"
    ),
    "the guarded threads must fill the tile": program(
        TILE + "if i < a.size:\n    s[t] = a[i]\n    cuda.syncthreads()\n    b[i] = s[63 - t]"
    ),
    "a barrier does not order blocks": program(GUARDED + "\n    a[i] = b[(i + 1) % 100]"),
    "the index is a wrong formula": program("i = cuda.grid(1)\nif i < b.size:\n    j = i ^ 7\n    b[j] = 1"),
}


@pytest.mark.parametrize("name", NO_FIX)
def test_no_fix(name):
    _, result = fixed(NO_FIX[name])
    assert result.result.findings and not result.applied


def test_a_rule_that_is_not_selected_still_stops_a_fix():
    _, result = fixed(NO_FIX["the padded tile is over the limit"], settings={"select": ["bank-conflict"]})
    assert [each.rule for each in result.result.findings] == ["bank-conflict"] and not result.applied


def test_a_guard_is_not_widened_to_send_away_threads_that_fill_a_tile():
    body = (
        "s = cuda.shared.array((8, 8), float32)\nx, y = cuda.grid(2)\nu, v = cuda.threadIdx.x, cuda.threadIdx.y\n"
        "if x >= b.shape[1] and y >= b.shape[0]:\n    return\n"
        "s[v, u] = a[y, x]\ncuda.syncthreads()\nb[y, x] = s[u, v]"
    )
    sources = {"m.py": program(body, "k[(13, 13), (8, 8)](a, b)", "(n, n)")}
    (overrun,) = (each for each in check(sources=sources, cache=False).findings if each.rule == "out-of-bounds")
    assert not any(fix.title.startswith("Join") for fix in fixes_for(overrun, sources, cache=False))


def test_an_ignored_finding_is_not_fixed():
    _, result = fixed(program(GUARDED.replace("<", "<=") + "  # warplint: ignore[out-of-bounds]"))
    assert result.result.ignored == 1 and not result.applied


def test_a_fix_in_a_partly_analysed_kernel_is_unsafe():
    _, result = fixed(program(GUARDED.replace("<", "<=") + "\nunknown(b)"))
    assert [kernel.status for kernel in result.result.kernels] == ["partial"]
    assert [fix.safe for fix in result.applied] == [False]


def test_a_shared_helper_is_not_changed_if_that_breaks_another_kernel():
    helper = "def blocks(n):\n    return n // 64\n"
    user = "from grids import blocks\n" + program(GUARDED, "k[blocks(n), 64](a, b)")
    unguarded = "from grids import blocks\n" + program("b[cuda.grid(1) ^ 1] = 1", "k[blocks(n), 64](a, b)")
    sources = {"grids.py": helper, "one.py": user}
    for name, text in sources.items():
        Path(name).write_text(text)
    (finding,) = check("one.py", cache=False).findings
    (fix,) = fixes_for(finding, cache=False)
    assert fix.texts == {Path("grids.py").absolute(): helper.replace("n //", "(n + 63) //")} and not fix.safe
    assert not fix_all("one.py", unsafe=True, cache=False).texts  # grids.py was not asked for
    Path("two.py").write_text(unguarded.replace("def k", "def other").replace("k[", "other["))
    assert not fixes_for(finding, cache=False)


def test_a_grid_and_its_guard_in_two_files_change_together_or_not_at_all():
    kernel, _, host = program("i = cuda.grid(1)\nb[i] = 1", "k[n // 64, 64](a, b)").partition("def main")
    Path("kernel.py").write_text(kernel)
    Path("host.py").write_text(f"import numpy as np\nfrom numba import cuda\nfrom kernel import k\ndef main{host}")
    assert not fix_all("host.py", unsafe=True, cache=False).texts
    result = fix_all(".", unsafe=True, cache=False)
    assert [(fix.safe, len(fix.texts)) for fix in result.applied] == [(False, 2)] and not result.result.findings


def test_cupy_gets_its_own_spelling():
    old = (
        "from cupyx import jit\n\n@jit.rawkernel()\ndef k(a, b):\n    i = jit.grid(1)\n"
        "    if i < a.size:\n        b[0] += a[i]\n"
    )
    assert fixed(old)[0] == old.replace("b[0] += a[i]", "jit.atomic_add(b, 0, a[i])")
