"""Programs that would exhaust a checker which followed them to the end."""


def program(kernel: str = "pass", host: str = "pass", top: str = "") -> str:
    """A right kernel and its launch, with more code in each, and before both."""

    def indented(code: str) -> str:
        return "\n".join(f"    {line}" for line in code.split("\n"))

    return (
        f"from numba import cuda\n{top}\n"
        f"@cuda.jit\ndef work(values):\n    i = cuda.grid(1)\n{indented(kernel)}\n"
        "    if i < values.size:\n        values[i] = 1\n"
        f"def run():\n    n = 1000\n{indented(host)}\n    work[(n + 127) // 128, 128](cuda.device_array(n))\n"
    )


def nested(header: str, depth: int, body: str) -> str:
    return "".join(f"{' ' * level}{header.format(level)}\n" for level in range(depth)) + " " * depth + body


DEVICE = "@cuda.jit(device=True)\n"
DOUBLING_CALLS = "{0}def f0(x):\n    return x + 1\n" + "".join(
    f"{{0}}def f{n + 1}(x):\n    return f{n}(x) + f{n}(x + 1)\n" for n in range(40)
)

EXTREMES = {
    "host_recursion": program(host="n = down(n)", top="def down(n):\n    return down(n + 1) + down(n + 2)"),
    "device_recursion": program("i = down(i)", top=f"{DEVICE}def down(n):\n    return down(n + 1) + down(n + 2)"),
    "host_call_tree": program(host="n = f40(n)", top=DOUBLING_CALLS.format("")),
    "device_call_tree": program("i = f40(i)", top=DOUBLING_CALLS.format(DEVICE)),
    "class_of_itself": program(host="n = A().n", top="class A:\n    def __init__(self):\n        self.n = A().n"),
    "list_in_itself": program(host="a = []\na.append(a)\nn = len(str(a)) + (a == a[0])"),
    "host_power": program(host="n = 10**10**10"),
    "kernel_power": program("i += 10**10**10"),
    "global_power": program("tile = cuda.shared.array(N, 'f4')\ntile[i] = 0", top="N = 10**10**10"),
    "host_shift": program(host="n = 1 << 10**12"),
    "kernel_shift": program("i = (i << 10**12) + (1 << 10**12)"),
    "symbol_power": program("i = (i + values.size) ** 10**9"),
    "long_literal": program(host="n = 0x" + "f" * 20_000),
    "host_squaring": program(host="n = 3\n" + "n = n * n\n" * 60),
    "kernel_squaring": program("k = 3\n" + "k = k * k\ni = i * i + k\n" * 60),
    "long_sequences": program(host="n = len([0] * 10**10) + len('x' * 10**10) + len(list(range(10**10)))"),
    "doubled_sequence": program(host="a = (1, 2)\n" + "a = a + a\n" * 60 + "n = len(a)"),
    "shared_tuples": program(host="a = (1, 2)\n" + "a = (a, a)\n" * 60 + "n = len(a)"),
    "wide_format": program(host="n = len(f'{n:9999999999}') + len('%9999999999d' % n)"),
    "library_calls": program(host="n = math.factorial(10**9) + pow(9, 10**10) + sum(range(10**12))", top="import math"),
    "huge_axis": program("i += values.shape[2**63]"),
    "huge_shared_array": program("tile = cuda.shared.array(10**12, 'f4')\nvalues[0] = tile[i]"),
    "huge_launch": program(host="work[2**31 - 1, 1024](cuda.device_array(2**41 - 5000))"),
    "endless_module": program(top="while True:\n    pass"),
    "endless_host": program(host="while True:\n    n += 1"),
    "endless_kernel": program("while True:\n    i += 1\n    cuda.syncthreads()"),
    "long_kernel_loop": program("for k in range(10**18):\n    values[k] = 0"),
    "nested_loops": program(nested("for k{} in range(8):", 12, "values[i] += 1")),
    "nested_host_loops": program(host=nested("for k{} in range(8):", 18, "n += 1")),
    "nested_branches": program(nested("if i > {}:", 95, "values[i] = 2")),
    "nested_functions": program(host=nested("def f{}():", 95, "work[1, 32](cuda.device_array(32))")),
    "nested_brackets": program("i = " + "(" * 190 + "i" + ")" * 190),
    "too_many_brackets": program("i = " + "(" * 5000 + "i" + ")" * 5000),
    "long_sum": program("i = " + " + ".join(["i"] * 2500)),
    "too_long_sum": program("i = " + " + ".join(["i"] * 50_000)),
    "long_elif": program("if i == 0:\n    pass\n" + "".join(f"elif i == {n}:\n    pass\n" for n in range(1, 900))),
    "long_attributes": program(host="n = n" + ".real" * 2500),
    "many_signs": program("i = " + "-" * 2500 + "i"),
    "broken_and_deep": program("i = = " + "-" * 100_000 + "i"),
}
