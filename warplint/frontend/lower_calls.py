"""Lowers a kernel's calls: intrinsics by the dialect's table, and the project's functions by inlining."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from warplint.frontend import dialects
from warplint.frontend.builder import Variables
from warplint.frontend.dialects import Intrinsic, intrinsic, split_dialect
from warplint.frontend.lower_expressions import Expressions
from warplint.hardware.limits import WARP
from warplint.ir import syntax
from warplint.ir.ops import Code, Op
from warplint.ir.syntax import Node
from warplint.ir.values import DType, External, Function, Jitted, dtype_of

MAX_OPS = 20_000
MAX_CALL_DEPTH = 16
_LIBRARIES = ("numba", "numba_cuda_mlir", "cupyx", "cupy", "numpy")  # what they add to the tables could do anything


@dataclass(eq=False)
class Closure:
    """A function that a kernel defines inside itself."""

    function: Function
    variables: Callable[[], Variables]


@dataclass(eq=False)
class Iteration:
    """What a `for` loop goes over. The last two take the loop's round."""

    count: Callable[[], Op]
    continues: Callable[[Op], Op]
    item: Callable[[Op], Op]


class Calls(Expressions):
    @abstractmethod
    def inline(self, function: Function, variables: Variables, node: Node) -> Op: ...

    def apply(self, name: str, args: Sequence[Op], node: Node) -> Op:
        """In CuPy, arithmetic on ids is unsigned, so `i - 1` in thread 0 is 4,294,967,295."""
        if self.builder.dialect != dialects.CUPY_JIT:
            return super().apply(name, args, node)
        if name == "int64":  # a folded constant would pass for an int32
            return self.emit(Code.APPLY, name, args, node)
        if name not in (*dialects.RING_OPERATORS, "int32"):
            return super().apply(name, args, node)
        result = super().apply(name, [dialects.unwrapped(arg) for arg in args], node)
        if dialects.cupy_type(result) == "uint32" and (
            name in ("-", "neg") or any(map(dialects.may_be_negative, args))
        ):
            return super().apply("uint32", [result], node)
        return result

    def assign(self, target: Node, value: Op) -> None:
        """In CuPy, a variable keeps its first type."""
        if self.builder.dialect == dialects.CUPY_JIT and isinstance(target, syntax.Name):
            old = self.variables.get(target.name)
            if old and dialects.assigned_values(old) and dialects.cupy_type(value) == "uint32":
                kept = dialects.cupy_type(old)
                value = value if kept == "uint32" else self.apply(kept or "int64", [dialects.unwrapped(value)], target)
        super().assign(target, value)

    def call(self, node: syntax.Call) -> Op:
        callee = self.value(node.callee)
        args = [op for arg in node.args for op in self._arguments(arg)]
        keywords = {name or "**": self.value(value) for name, value in node.keywords}
        if callee.code is Code.ATTRIBUTE and callee.block:
            callee.block.ops.remove(callee)
            if callee.data == "sync" and not args:  # only a grid group has this method
                return self.emit(Code.BARRIER, "grid", [], node)
            return self.emit(Code.METHOD, callee.data, [*callee.args, *args], node)
        target = callee.data if callee.code is Code.CONSTANT else None
        if isinstance(target, External) and (found := intrinsic(target.name)):
            if (bound := self._bind_intrinsic(found, args, keywords, node)) is not None:
                return self._intrinsic(found, target.name, bound, node)
        elif isinstance(target, External | DType) and (dtype := dtype_of(target)) and len(args) == 1:
            return self.apply(
                "float"
                if dtype.name in ("float16", "float64")
                else dtype.name.rstrip("1286")
                if dtype.name[0] == "c"
                else dtype.name,
                args,
                node,
            )
        elif isinstance(target, Jitted | Function | Closure):
            function = target if isinstance(target, Function) else target.function
            if function.definition in self.stack or len(self.stack) >= MAX_CALL_DEPTH:
                return self.opaque("a recursive or very deep call", node, args)
            if self.builder.count > MAX_OPS:
                return self.opaque(f"a call after {MAX_OPS:,} inlined operations", node, args)
            if (variables := self._bind(function, args, keywords, node)) is not None and self.builder.block:
                return self.inline(
                    function, (target.variables() if isinstance(target, Closure) else {}) | variables, node
                )
        in_library = isinstance(target, External) and target.name.partition(".")[0] in _LIBRARIES
        code = Code.OPAQUE if in_library or isinstance(target, Jitted | Function | Closure) else Code.CALL
        return self.emit(code, f"the call of `{node.callee.span.code()}`", [*args, *keywords.values()], node)

    def _arguments(self, node: Node) -> list[Op]:
        if isinstance(node, syntax.Operation) and node.operator == "*" and len(node.operands) == 1:
            packed = self.value(node.operands[0])
            items = self.items(packed, node)
            return [self.opaque("unpacking with `*`", node, [packed])] if items is None else items
        return [self.value(node)]

    def _bind(self, function: Function, args: list[Op], keywords: Variables, node: Node) -> Variables | None:
        variables, rest = {}, list(args)
        for parameter in function.definition.parameters:
            name = parameter.name
            if parameter.kind == "*":
                variables[name], rest = self.emit(Code.TUPLE, None, rest, node), []
            elif rest:
                variables[name] = rest.pop(0)
            elif name in keywords:
                variables[name] = keywords[name]
            elif name in function.defaults:
                variables[name] = self.constant(function.defaults[name], parameter)
            else:
                return None
        return None if rest else variables

    def _bind_intrinsic(self, found: Intrinsic, args: list[Op], keywords: Variables, node: Node) -> list[Op] | None:
        names = found.parameters.split()
        if "width" in keywords and keywords["width"].data != WARP:  # CuPy's shuffles within parts of a warp
            return None
        if not names:
            return args + list(keywords.values()) * (found.code == "enumerate")
        defaults = dict(zip(names[::-1], [self.constant(value, node) for value in found.defaults[::-1]], strict=False))
        rest = [keywords.get(name) or defaults.get(name) for name in names[len(args) :]]
        return args[: len(names)] + [op for op in rest if op] if all(rest) else None

    def _intrinsic(self, found: Intrinsic, name: str, args: list[Op], node: Node) -> Op:
        if found.code is Code.APPLY:
            return self.apply(str(found.data), args, node)
        if isinstance(found.code, Code):
            return self.emit(found.code, found.data, args, node)
        zero, one = self.constant(0, node), self.constant(1, node)
        match found.code, args:
            case "grid" | "gridsize", [Op(code=Code.CONSTANT, data=1 | 2 | 3 as count)]:
                axes = [self._grid_axis(found.code == "gridsize", axis, node) for axis in range(count)]
                return axes[0] if count == 1 else self.emit(Code.TUPLE, None, axes, node)
            case "group", _:
                return self.constant(External(f"{split_dialect(name)[0]}.{found.data}"), node)
            case "group_sync", [Op(code=Code.CONSTANT, data=External() as group)]:
                if sync := intrinsic(f"{group.name}.sync"):
                    return self._intrinsic(sync, name, [], node)
            case "laneid", _:
                return self.emit(Code.ID, ("laneid", 0), [], node)
            case "lanemask_lt", _:
                return self.apply(
                    "-", [self.apply("<<", [one, self.emit(Code.ID, ("laneid", 0), [], node)], node), one], node
                )
            case "compare_and_swap", [array, old, new]:
                return self.emit(Code.ATOMIC, "cas", [array, zero, old, new], node)
            case "shared_memory", [dtype, size]:
                return self.emit(
                    Code.ALLOCATE,
                    "shared",
                    [zero if size.code is Code.CONSTANT and size.data is None else size, dtype],
                    node,
                )
            case "random", [states, index]:
                number = self.emit(Code.RANDOM, None, [self.emit(Code.GET, None, args, node)], node)
                self.emit(Code.SET, None, [states, index, number], node)
                return number
            case "identity", [value]:
                return value
            case "nothing", _:
                return self.constant(None, node)
            case "len", [value]:
                items = self.items(value, node)
                return (
                    self.emit(Code.ATTRIBUTE, "__len__", args, node)
                    if items is None
                    else self.constant(len(items), node)
                )
            case "divmod", [_, _]:
                return self.emit(Code.TUPLE, None, [self.apply(operator, args, node) for operator in ("//", "%")], node)
            case "range", [_] | [_, _] | [_, _, _]:
                start, stop, step = (zero, args[0], one) if len(args) == 1 else (*args, one)[:3]
                return self.constant(self._range(start, stop, step, node), node)
            case "enumerate", [values, *first]:
                inner = self.iteration(values, node)
                start = first[0] if first else zero
                return self._tuples([inner], lambda count: [self.apply("+", [count, start], node)], node)
            case "zip", [_, *_]:
                return self._tuples([self.iteration(values, node) for values in args], lambda _: [], node)
        return self.opaque(f"this use of `{name}`", node, args)

    def _grid_axis(self, extent: bool, axis: int, node: Node) -> Op:
        def read(vector: str) -> Op:
            return self.emit(Code.ID, (vector, axis), [], node)

        before = self.apply("*", [read("gridDim" if extent else "blockIdx"), read("blockDim")], node)
        return before if extent else self.apply("+", [before, read("threadIdx")], node)

    def _range(self, start: Op, stop: Op, step: Op, node: Node) -> Iteration:
        counts_in = dialects.cupy_type(stop) if self.builder.dialect == dialects.CUPY_JIT else None
        start = start if counts_in == "uint32" else dialects.unwrapped(start)
        start, stop, step = (self.apply("int", [op], node) for op in (start, stop, step))

        def item(count: Op) -> Op:
            return self.apply("+", [start, self.apply("*", [count, step], node)], node)

        return Iteration(
            lambda: self.apply("range count", [start, stop, step], node),
            lambda count: self.apply("range continues", [item(count), stop, step], node),
            (lambda count: self.apply("int32", [item(count)], node)) if counts_in == "int32" else item,
        )

    def _tuples(self, sources: list[Iteration], leading: Callable[[Op], list[Op]], node: Node) -> Op:
        def item(count: Op) -> Op:
            return self.emit(Code.TUPLE, None, leading(count) + [source.item(count) for source in sources], node)

        counts = [source.count() for source in sources]
        shortest = counts[0] if len(counts) == 1 else self.apply("min", counts, node)
        return self.constant(
            Iteration(lambda: shortest, lambda count: self.apply("<", [count, shortest], node), item), node
        )

    def iteration(self, source: Op, node: Node) -> Iteration:
        if source.code is Code.CONSTANT and isinstance(source.data, Iteration):
            return source.data
        length = self.emit(Code.ATTRIBUTE, "__len__", [source], node)
        return Iteration(
            lambda: length,
            lambda count: self.apply("<", [count, length], node),
            lambda count: self.emit(Code.GET, None, [source, count], node),
        )
