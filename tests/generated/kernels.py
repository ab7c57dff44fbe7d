"""A Hypothesis strategy for small programs: one kernel, its device functions, and a launch with fixed sizes.

Indices and conditions come from the ids, the counters and `flags`, which is only ever compared with zero. So a run for
each setting of the flags shows all that a program can do. Each line holds one statement.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from math import prod
from random import Random

from hypothesis import strategies as st

FLAGS = 2
BLOCKS = [(4, 1), (8, 1), (2, 1), (6, 1), (16, 1), (40, 1), (4, 2), (2, 3), (4, 4)]
MAX_DEPTH = 3


@dataclass
class Scope:
    """The names that a statement may use."""

    arrays: dict[str, tuple[int, ...]]
    varying: list[str]  # integers that may differ within a block
    uniform: list[str]
    data: list[str]  # loaded values, which never steer
    settable: list[str] = field(default_factory=list)
    depth: int = 0
    in_loop: bool = False
    divergent: bool = False
    exit: str = "return"


class Writer:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.block = self.pick(*BLOCKS)
        self.grid = (self.pick(2, 1, 3), self.pick(1, 2) if self.block[1] > 1 else 1)
        self.threads = prod(self.block) * prod(self.grid)
        self.risk = self.pick(0.02, 0.05, 0.1, 0.2)  # how often a precaution is left out
        self.bold_barriers = self.pick(False, True)  # also where threads may have parted
        self.functions: list[str] = []
        self.lines: list[str] = []
        self.indent = self.names = 0

    def pick(self, *options):
        return self.random.choice(options)

    def one_of(self, *makers: Callable):
        return self.pick(*makers)()

    def slips(self) -> bool:
        return self.random.random() < self.risk

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def emit(self, *lines: str) -> None:
        self.lines += ["    " * self.indent + line for line in lines]

    @contextmanager
    def under(self, header: str) -> Iterator[None]:
        self.emit(header)
        self.indent += 1
        yield
        self.indent -= 1

    def integer(self, names: list[str], depth: int = 2) -> str:
        form = self.pick(
            *["{a}"] * 3,
            *("{a} + {c}", "{a} - {c}", "{a} * {c}", "{c} - {a}", "{a} // {c}", "{a} % {c}", "{a} + {b}", "{a} - {b}"),
            *("{a} * {c} + {b}", "min({a}, {c})", "max({a}, {c})", "min({a}, {b})", "max({a}, {b})", "abs({a} - {c})"),
            *("{a} & {c}", "{a} | {c}", "{a} ^ {c}", "{a} >> 1", "{a} << 1", "{a} ^ {b}", "{a} * {b}"),
            "{a} if {b} < {c} else {c}",
        )
        a = _bracketed(self.integer(names, depth - 1)) if depth > 1 and self.pick(0, 0, 1) else self.pick(*names)
        return form.format(a=a, b=self.pick(*names), c=self.pick(1, 2, 3, 4, 7, 8))

    def condition(self, names: list[str], depth: int = 2) -> str:
        def compared() -> str:
            bound = self.pick(1, 0, 2, 3, 5, "n", self.pick(*names))
            return f"{_bracketed(self.integer(names))} {self.pick('<', '==', '>=', '!=', '>', '<=')} {bound}"

        def joined() -> str:
            form = self.pick("{} and {}", "{} or {}", "({}) & ({})", "not ({} and {})")
            return form.format(self.condition(names, 1), self.condition(names, 1))

        def flagged() -> str:
            return f"flags[{self.pick(0, 1, f'{self.pick(*names)} % {FLAGS}')}] > 0"

        return self.one_of(compared, compared, compared, flagged, *[joined] * (depth > 1))

    def bounded(self, scope: Scope, length: int, guards: list[str]) -> str:
        """Any index, kept within its axis unless the writer slips."""
        index = _bracketed(self.integer(scope.varying + scope.uniform))
        limit, low = length + self.slips(), -self.slips()
        style = self.pick("guard", "modulo", "clamp", "literal")
        if self.slips():
            return index
        if style == "guard":
            guards.append(self.pick(f"{low} <= {index} < {limit}", f"{index} > {low - 1} and {limit} > {index}"))
        return {
            "guard": index,
            "modulo": f"{index} % {limit}",
            "clamp": f"min(max({index}, {low}), {limit - 1})",
            "literal": str(self.pick(0, limit - 1, -1)),
        }[style]

    def own(self, scope: Scope, name: str, guards: list[str]) -> list[str]:
        """The cell of an array that no other thread has, or one that is easily taken for it."""
        indices = {"dst": ["i"], "plane": ["y", "x"], "tile": ["t"], "square": ["ty", "tx"]}[name]
        if self.slips():
            indices[-1] = _bracketed(self.integer([indices[-1], *scope.uniform], 1))
        if name in ("dst", "plane") and not self.slips():
            guards += [f"{index} < {name}.shape[{axis}]" for axis, index in enumerate(indices)]
        return indices

    def cell(self, scope: Scope, name: str, guards: list[str], anywhere: bool = False) -> str:
        if anywhere or name not in ("dst", "plane", "tile", "square") or self.slips():
            indices = [self.bounded(scope, length, guards) for length in scope.arrays[name]]
        else:
            indices = self.own(scope, name, guards)
        return f"{name}[{', '.join(indices)}]"

    def value(self, scope: Scope, guards: list[str]) -> str:
        def load() -> str:
            return self.cell(scope, self.pick(*(name for name in scope.arrays if name != "totals")), guards)

        def term() -> str:
            return self.one_of(load, lambda: self.pick(*scope.data), lambda: _bracketed(self.integer(scope.varying, 1)))

        return self.one_of(term, lambda: f"{term()} {self.pick('+', '-', '+ 2 *')} {term()}", lambda: "1")

    def guarded(self, guards: list[str], line: str) -> None:
        if guards:
            with self.under(f"if {' and '.join(dict.fromkeys(guards))}:"):
                self.emit(line)
        else:
            self.emit(line)

    def store(self, scope: Scope) -> None:
        guards: list[str] = []
        name = self.pick(*(name for name in scope.arrays if name not in ("src", "table", "totals")))
        self.guarded(
            guards, f"{self.cell(scope, name, guards)} {self.pick('=', '=', '+=')} {self.value(scope, guards)}"
        )

    def scatter(self, scope: Scope) -> None:
        """Whether two threads meet here hangs on the arithmetic alone."""
        index = self.pick("i * {c} + {u}", "i + {u} * {n}", "{n} - 1 - i", "i ^ {c}", "(i + {u}) % {n}", "t * 3 + b")
        index = index.format(c=self.pick(2, 3, 4), u=self.pick(*scope.uniform), n=self.threads)
        guards = [f"0 <= {_bracketed(index)} < spread.size"]
        self.guarded(guards, f"spread[{index}] = {self.value(scope, guards)}")

    def load(self, scope: Scope) -> None:
        guards: list[str] = []
        self.guarded(guards, f"{self.pick(*scope.data)} {self.pick('+=', '=')} {self.value(scope, guards)}")

    def neighbour(self, scope: Scope) -> None:
        """A stencil's read, whose guard may be one short at either edge."""
        offset = self.pick("- 1", "- 2", "+ 1", f"- {self.pick(*scope.uniform)} % 3")
        guards = [f"{-self.pick(0, 0, 1)} <= i {offset} < n"]
        self.guarded(guards, f"{scope.data[0]} += src[i {offset}]")

    def atomic(self, scope: Scope) -> None:
        guards: list[str] = []
        name = self.pick(*scope.arrays) if self.slips() else "totals"
        indices = [self.bounded(scope, length, guards) for length in scope.arrays[name]]
        index = indices[0] if len(indices) == 1 else f"({', '.join(indices)})"
        operation = self.pick("add", "sub") if name != "totals" else self.update
        self.guarded(guards, f"cuda.atomic.{operation}({name}, {index}, {self.value(scope, guards)})")

    def barrier(self, scope: Scope) -> None:
        if scope.divergent and not self.bold_barriers:
            self.store(scope)
        else:
            self.emit("cuda.syncthreads()")

    def exchange(self, scope: Scope) -> None:
        """A read of another thread's shared cell, between barriers."""
        names = [name for name in ("tile", "square") if name in scope.arrays]
        if not names or (scope.divergent and not self.bold_barriers):
            return self.load(scope)
        guards: list[str] = []
        self.emit(*["cuda.syncthreads()"] * (not self.slips()))
        self.guarded(guards, f"{scope.data[0]} += {self.cell(scope, self.pick(*names), guards, anywhere=True)}")
        self.emit(*["cuda.syncthreads()"] * (not self.slips()))

    def assign(self, scope: Scope) -> None:
        value = self.integer(scope.varying + scope.uniform, 1)
        if scope.settable and self.pick(0, 1):
            # No product, so that a value which is carried round a loop stays small.
            self.emit(f"{self.pick(*scope.settable)} {self.pick('+= 1', '-= 2', '//= 2', '+= t', '^= 1', '= b')}")
        else:
            self.emit(f"{(name := self.fresh('j'))} = {value}")
            scope.varying, scope.settable = [name, *scope.varying], [name, *scope.settable]

    def steering(self, scope: Scope) -> tuple[list[str], Scope]:
        """The names for a condition or a bound, and the scope under it."""
        varies = self.pick(True, False)
        inner = replace(scope, depth=scope.depth + 1, divergent=scope.divergent or varies)
        return scope.varying + scope.uniform if varies else scope.uniform, inner

    def branch(self, scope: Scope) -> None:
        for header in self.pick(["if {}:"], ["if {}:", "else:"], ["if {}:", "elif {}:", "else:"]):
            names, inner = self.steering(scope)
            with self.under(header.format(self.condition(names))):
                self.body(replace(inner), 2)
            scope = replace(scope, divergent=inner.divergent)

    def leave(self, scope: Scope) -> None:
        names, inner = self.steering(scope)
        with self.under(f"if {self.condition(names)}:"):
            self.emit(self.pick(*["break", "continue"] * 2 * scope.in_loop, scope.exit))
        scope.divergent = inner.divergent

    def loop(self, scope: Scope) -> None:
        names, inner = self.steering(scope)
        counter, start, stop = self.fresh("k"), self.pick(*names), self.pick(4, 2, 3, 9, 21)
        inner.in_loop = True
        if inner.divergent:
            inner.varying = [counter, *inner.varying]
        else:
            inner.uniform = [counter, *inner.uniform]
        start = start if start in ("t", "i", "b", "tx") else f"{start} % 4"
        if self.pick(0, 0, 1):
            first, test, step = self.pick(
                (start, f"< {stop}", "+= 2"),
                (stop, "> 0", "//= 2"),
                (1, f"<= {start}", "*= 2"),
                (stop, f"> {start}", "-= 3"),
            )
            self.emit(f"{counter} = {first}")
            with self.under(f"while {counter} {test}:"):
                early = self.pick(False, True)
                self.emit(*[f"{counter} {step}"] * early)
                self.body(replace(inner, in_loop=early), 2)  # a `continue` must not skip the step
                self.emit(*[f"{counter} {step}"] * (not early))
        else:
            stride = self.pick(1, 2, prod(self.block))
            bounds = self.pick(stop, f"{start}, {stop}, {stride}", f"{start} % 5", f"{stop}, {start}, -2", "n % 7")
            with self.under(f"for {counter} in range({bounds}):"):
                self.body(inner, 2)

    def call(self, scope: Scope) -> None:
        name = self.fresh("helper")
        passed = [*scope.arrays, "spread", "flags", "n", "i", "t", "b", "x", "y", "tx", "ty"]
        inner = Scope(scope.arrays, ["p", "t", "i"], ["b", "n"], ["v"], [], scope.depth + 1, False, scope.divergent)
        inner.exit = "return v"
        outer, self.lines, self.indent = (self.lines, self.indent), ["@cuda.jit(device=True)"], 0
        with self.under(f"def {name}({', '.join(passed)}, p):"):
            self.emit("v = 0")
            self.body(inner, 2)
            self.emit("return v")
        self.functions.append("\n".join(self.lines))
        self.lines, self.indent = outer
        self.emit(f"{scope.data[0]} = {name}({', '.join(passed)}, {self.integer(scope.varying + scope.uniform, 1)})")

    def call_for_index(self, scope: Scope) -> None:
        name, result = self.fresh("place"), self.fresh("j")
        self.functions.append(
            f"@cuda.jit(device=True)\ndef {name}(p, n, flags):\n    if {self.condition(['p'], 1)}:\n"
            f"        return {self.integer(['p', 'n'], 1)}\n    return {self.integer(['p'])}"
        )
        self.emit(f"{result} = {name}({self.pick(*scope.varying)}, n, flags)")
        scope.varying = [result, *scope.varying]

    def body(self, scope: Scope, most: int) -> None:
        simple = [self.store, self.load, self.exchange, self.assign, self.leave, self.atomic, self.barrier]
        simple += [self.store, self.scatter, self.neighbour, self.call_for_index]
        nested = [self.loop, self.branch, self.loop, self.branch, self.call] * (scope.depth < MAX_DEPTH)
        for _ in range(self.pick(*range(most // 2, most + 1))):
            self.pick(*simple, *nested)(scope)

    def allocate(self, arrays: dict[str, tuple[int, ...]]) -> None:
        size = prod(self.block)
        for name, space, shape, fill in [
            ("tile", "shared", (size,), ["tile[t] = i"]),
            ("square", "shared", self.block[::-1], ["square[ty, tx] = t"]),
            ("own", "local", (4,), ["for q in range({}):", "    own[q] = q + i"]),
            ("pairs", "local", (2, 2), ["for q in range({}):", "    pairs[q // 2, q % 2] = q"]),
        ]:
            if self.pick(*[1, 0] + [name == "tile"] * 2):
                arrays[name] = shape = (shape[0] + self.slips(), *shape[1:])
                self.emit(f"{name} = cuda.{space}.array({shape if shape[1:] else shape[0]}, int64)")
                self.emit(*(line.format(4 - self.slips()) for line in fill if len(fill) > 1))
                if space == "shared":
                    self.guarded([self.condition(["t", "i"], 1)] if self.slips() else [], fill[0])

    def program(self) -> str:
        (width, height), (across, down) = self.block, self.grid
        self.update = self.pick("add", "max", "min", "xor")  # one for the kernel, so that their order does not matter
        n = self.threads - self.pick(0, 1, 3) % self.threads
        plane = (height * down, width * across - self.pick(0, 1))
        arrays = {"dst": (n,), "src": (n,), "plane": plane, "table": (3, 4), "totals": (3,)}
        passed = arrays | {"spread": (self.threads * 2,), "flags": (FLAGS,)}
        self.emit("@cuda.jit")
        with self.under(f"def kernel({', '.join(passed)}, n):"):
            self.emit("tx, ty = cuda.threadIdx.x, cuda.threadIdx.y", "x, y = cuda.grid(2)")
            if height > 1:
                self.emit("t = ty * cuda.blockDim.x + tx", "b = cuda.blockIdx.y * cuda.gridDim.x + cuda.blockIdx.x")
                self.emit(self.pick("i = y * cuda.gridsize(2)[0] + x", f"i = b * {width * height} + t"))
            else:
                self.emit("t, b, i = tx, cuda.blockIdx.x, cuda.grid(1)")
            self.emit("v = 0")
            self.allocate(arrays)
            self.body(Scope(arrays, ["i", "t", *["x", "ty"] * (height > 1)], ["b", "n"], ["v"]), 6)
            self.guarded(["i < n"], "dst[i] = v")
        self.emit("", "")
        with self.under("def main():"):
            for name, shape in passed.items():
                fresh = name == "dst" and self.slips()
                made = "cuda.device_array({}, np.int64)" if fresh else "cuda.to_device(np.empty({}, np.int64))"
                self.emit(f"{name} = {made.format(shape)}")
            self.emit(f"kernel[{self.grid}, {self.block}]({', '.join(passed)}, {n})")
        header = "import numpy as np\nfrom numba import cuda, int64"
        return "\n\n\n".join([header, *self.functions, "\n".join(self.lines)]) + "\n"


def _bracketed(expression: str) -> str:
    return expression if expression.isalnum() else f"({expression})"


def programs() -> st.SearchStrategy[str]:
    # With a draw for each choice, Hypothesis gives mostly near copies of trivial kernels, and hardly a barrier fault.
    return st.randoms(use_true_random=True).map(lambda random: Writer(random).program())
