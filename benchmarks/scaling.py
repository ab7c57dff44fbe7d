"""Times the check of generated programs at one size and at ten times that size, and prints the ratios.

Start-up is left out, since it would hide the growth. Each check is of a text that the process has not seen.
"""

import argparse
import gc
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

import warplint
from warplint.project.workers import GC_THRESHOLD

FACTOR, TARGET = 10, 12
HEADER = "from numba import cuda\n"


def kernel(name: str, body: list[str]) -> str:
    head = f"@cuda.jit\ndef {name}(source, target):\n    i = cuda.grid(1)\n    if i < target.size:\n"
    return head + "".join(f"        {line}\n" for line in ["total = source[i]", *body, "target[i] = total"])


def launch(name: str, number: int) -> str:
    return (
        f"def run_{number}(source):\n    target = cuda.device_array_like(source)\n"
        f"    {name}[(source.size + 127) // 128 + {number}, 128](source, target)\n"
    )


def one_kernel(body: list[str]) -> str:
    return HEADER + kernel("work", body) + launch("work", 0)


def kernels(numbers: range) -> str:
    return HEADER + "".join(kernel(f"work_{n}", [f"total *= {n}"]) + launch(f"work_{n}", n) for n in numbers)


def statements(numbers: range) -> str:
    return one_kernel([f"total = total * source[i] + {n}" for n in numbers])


def stores(numbers: range) -> str:
    return one_kernel([f"target[i] += source[i] * {n}" for n in numbers])


def branches(numbers: range) -> str:
    return one_kernel([line for n in numbers for line in (f"if source[i] > {n}:", f"    total += {n}")])


def early_returns(numbers: range) -> str:
    return one_kernel([line for n in numbers for line in (f"if source[i] == {n}:", "    return")])


def launches(numbers: range) -> str:
    return HEADER + kernel("work", []) + "".join(launch("work", n) for n in numbers)


PROGRAMS = (kernels, statements, stores, branches, early_returns, launches)
_fresh = count(1, 10_000)


def cost(program: Callable[[range], str], size: int, repeats: int) -> tuple[float, str]:
    """The least CPU time, and how far the kernels were analysed."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for first in (next(_fresh) for _ in range(repeats)):
            text = program(range(first, first + size))
            gc.collect()
            start = time.process_time()
            result = warplint.check(sources={Path(folder, "generated.py"): text}, cache=False, isolated=True)
            times.append(time.process_time() - start)
    states = {each.reason or each.status for each in result.kernels} | {each.message for each in result.errors}
    return min(times), "; ".join(sorted(states))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, default=20, help="the smaller size")
    parser.add_argument("--repeats", type=int, default=3, help="checks at each size, of which the fastest counts")
    arguments = parser.parse_args()
    gc.set_threshold(GC_THRESHOLD)  # as the command has it
    cost(kernels, 1, 1)
    sizes = arguments.size, arguments.size * FACTOR
    print(f"| more | {sizes[0]} | {sizes[1]} | ratio (at most {TARGET}) | at {sizes[1]} |\n" + "|---" * 5 + "|")
    for program in PROGRAMS:
        (small, _), (large, state) = (cost(program, size, arguments.repeats) for size in sizes)
        name = program.__name__.replace("_", " ")
        print(f"| {name} | {small:.3f} s | {large:.3f} s | {large / small:.1f} | {state} |", flush=True)


if __name__ == "__main__":
    main()
