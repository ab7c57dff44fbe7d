"""What the rest of a program does can make a kernel compile, or a launch right, that alone would not be."""

import pytest

HEADER = "import numpy as np\nfrom numba import cuda\n"
ALLOCATES = HEADER + "@cuda.jit\ndef kernel(a):\n    a[cuda.grid(1)] = np.zeros(3)[0]\n"
CALLS = HEADER + "def one():\n    return 1\n@cuda.jit\ndef kernel(a):\n    a[cuda.grid(1)] = one()\n"
ALLOCATOR = "from numba import config\nconfig.CUDA_ENABLE_NRT = True\n"
SHAPED = HEADER + "@cuda.jit\ndef kernel(a, n):\n    s = cuda.shared.array(n, np.float32)\n    s[cuda.grid(1)] = 0\n"
GATHERS = HEADER + "@cuda.jit\ndef kernel(a):\n    a[a[cuda.grid(1)]] = 0\n"
DECLARED = HEADER + "@cuda.jit('void(float32[:])')\ndef kernel(a):\n    a[cuda.grid(1)] = 0\n"
PLAIN = HEADER + "@cuda.jit\ndef kernel(a):\n    a[0] = 0\n"
UNSUPPORTED, SHAPE, LAUNCH = ["unsupported-in-kernel"], ["non-constant-shape"], ["invalid-launch"]


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ({}, UNSUPPORTED),
        ({"stranger": ALLOCATOR}, UNSUPPORTED),
        ({"script": ALLOCATOR + "import package.kernels\n"}, []),
        ({"package__init": ALLOCATOR}, []),
    ],
)
def test_the_allocator_counts_where_it_may_run_with_the_kernel(lint, others, expected):
    assert lint(UNSUPPORTED, **{"package__init": "", "package__kernels": ALLOCATES} | others) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("print('extending the buffer')", UNSUPPORTED),
        ("from numba.extending import register_jitable\nregister_jitable(kernels.one)", []),
        ("def prepare():\n    kernels.one = cuda.jit(kernels.one)", []),
        ("def prepare(name):\n    setattr(kernels, name, cuda.jit(getattr(kernels, name)))", []),
    ],
)
def test_another_file_may_compile_a_plain_function(lint, script, expected):
    assert lint(UNSUPPORTED, kernels=CALLS, script=f"{HEADER}import kernels\n{script}\n") == expected


def test_a_parameter_as_a_shape_needs_a_launch(lint):
    assert lint(SHAPE, kernels=SHAPED) == []  # a kernel elsewhere may call it with a literal
    assert lint(SHAPE, kernels=SHAPED + "kernel[1, 8](np.zeros(8), 8)\n") == SHAPE


def test_a_constant_read_through_its_module_is_no_shape(lint):
    kernels = SHAPED.replace("(n,", "(sizes.TILE,")
    assert lint(SHAPE, sizes="TILE = 8\n", kernels=f"import sizes\n{kernels}") == SHAPE
    assert lint(SHAPE, kernels=f"from sizes import TILE\n{kernels.replace('sizes.', '')}") == []


@pytest.mark.parametrize(("kernel", "rules"), [(GATHERS, UNSUPPORTED), (DECLARED, LAUNCH)], ids=["index", "signature"])
def test_an_open_condition_may_pick_the_kernel_by_dtype(lint, kernel, rules):
    launch = "a = np.zeros(32)\nif {}:\n    kernel[1, 32](a)\n"
    assert lint(rules, program=kernel + launch.format("a.size > 0")) == rules
    assert lint(rules, program=kernel + launch.format("a.dtype.char in 'if'")) == []


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        ("np.full(32, 1.0)", LAUNCH),
        ("np.arange(32)", LAUNCH),
        ("np.full(32, np.float32(1))", []),
        ("np.array([np.float32(1), np.float32(2)])", []),
        ("np.zeros(32).astype('f')", []),
        ("np.zeros(32).view(np.float32)", []),
    ],
)
def test_a_signature_is_held_only_against_a_sure_dtype(lint, array, expected):
    assert lint(LAUNCH, program=f"{DECLARED}kernel[1, 2]({array})\n") == expected


@pytest.mark.parametrize(
    ("caller", "expected"),
    [
        ("kernel(np.zeros(1))", LAUNCH),
        ("def run(a):\n    kernel(a)", LAUNCH),
        ("def run(a):\n    kernel(a)\non_gpu = cuda.jit(device=True)(run)", []),
        ("def make():\n    def run(a):\n        kernel(a)\n    return run", []),
        ("import numba\n@numba.guvectorize(['f8[:]'], '(n)', target='cuda')\ndef run(a):\n    kernel(a)", []),
        ("import numba\n@numba.njit\ndef run(a):\n    kernel(a)", []),
    ],
)
def test_only_the_host_needs_a_grid_and_a_block(lint, caller, expected):
    assert lint(LAUNCH, program=f"{PLAIN}{caller}\n") == expected


def test_a_program_may_ask_the_driver_for_more_shared_memory(lint):
    program = PLAIN + "kernel[1, 1, 0, 60_000](np.zeros(1))\n"
    assert lint(LAUNCH, program=program) == LAUNCH
    assert lint(LAUNCH, program=f"from driver import CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES\n{program}") == []
