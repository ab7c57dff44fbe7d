"""Types a kernel's statements as Numba does, and notes the nodes that are sure to be compiled.

This reads the syntax, not the graph, because lowering erases what the compiler minds: `N + 1` is folded, `np.sqrt`
and `math.sqrt` are one op, and an unused value is dropped.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce

from warplint.analysis import static_types
from warplint.analysis.library_types import attribute_type, external_type, result_type
from warplint.analysis.static_types import INDEX, UNKNOWN, VARYING, Known, Type, of_any_width, of_constant, unified
from warplint.host.launch import Kernel
from warplint.ir import syntax
from warplint.ir.syntax import Node, Span
from warplint.ir.values import External, Function, Jitted, Unknown

MAX_PASSES = 4
MAX_STEPS = 100_000
MAX_CALL_DEPTH = 16
Variables = dict[str, Type]
Merge = Callable[[Type, Type], Type]


class TooLong(Exception):
    """Typing takes more steps than it is allowed."""


@dataclass(eq=False)
class Body:
    """One function, typed for one set of arguments."""

    types: dict[Node, Type] = field(default_factory=dict)  # of the nodes that are sure to be compiled
    loops: dict[Node, Span] = field(default_factory=dict)  # the outermost loop around each, if there is one
    callees: dict[Node, Body] = field(default_factory=dict)
    targets: set[Node] = field(default_factory=set)  # those that are only assigned to
    result: Type = UNKNOWN


@dataclass
class Inference:
    kernel: Kernel
    bodies: dict[tuple[Function, tuple[Type, ...]], Body] = field(default_factory=dict)
    running: list[Function] = field(default_factory=list)
    steps: int = 0

    def body(self, function: Function, arguments: tuple[Type, ...]) -> Body:
        definition = function.definition
        may_be_rewritten = len(definition.decorators) > 1
        if function in self.running or len(self.running) > MAX_CALL_DEPTH:
            return Body()
        if may_be_rewritten or "nonlocal" in definition.text:
            return Body()
        if (function, arguments) not in self.bodies:
            self.running.append(function)
            self.bodies[function, arguments] = _Walk(self, function, arguments).run()
            self.running.pop()
        return self.bodies[function, arguments]


def _agreed(first: Type, second: Type) -> Type:
    """The type where two paths meet, of which the compiler may have dropped either."""
    return first if first == second else UNKNOWN


def _joined(paths: Sequence[Variables | None], merge: Merge) -> Variables | None:
    live = [path for path in paths if path is not None]
    names = dict.fromkeys(name for path in live for name in path)
    return {name: reduce(merge, [path[name] for path in live if name in path]) for name in names} if live else None


class _Walk:
    def __init__(self, inference: Inference, function: Function, arguments: tuple[Type, ...]) -> None:
        self.inference, self.function, self.body = inference, function, Body()
        definition = function.definition
        self.variables: Variables | None = dict(
            zip([each.name for each in definition.parameters], arguments, strict=True)
        )  # None after a jump
        self.locals = set(syntax.assigned_names(definition.body))
        self.doubts = 0  # the branches around this point that the compiler may prune
        self.may_have_left = False  # such a branch has jumped, so all that follows may be dead
        self.loop: Span | None = None
        self.jumps: dict[str, list[Variables | None]] = {"break": [], "continue": []}
        self.results: list[Type] = []

    def run(self) -> Body:
        self.statements(self.function.definition.body)
        self.results += [of_constant(None)] * (self.variables is not None)
        self.body.result = reduce(self._merge, self.results) if self.results else UNKNOWN
        return self.body

    def _merge(self, first: Type, second: Type) -> Type:
        return (_agreed if self.may_have_left else unified)(first, second)

    def _note(self, node: Node, found: Type) -> Type:
        self.inference.steps += 1
        if self.inference.steps > MAX_STEPS:
            raise TooLong
        if self.doubts or self.may_have_left:
            self.body.types.pop(node, None)  # an earlier pass over a loop may have been sure
        else:
            self.body.types[node] = found
            if self.loop:
                self.body.loops[node] = self.loop
        return found

    @contextmanager
    def _doubting(self, in_doubt: bool) -> Iterator[None]:
        self.doubts += in_doubt
        yield
        self.doubts -= in_doubt

    def statements(self, nodes: list[Node]) -> None:
        for node in nodes:
            if self.variables is None:
                return
            match node:
                case syntax.Assign():
                    self._assignment(node)
                case syntax.If():
                    self._if(node)
                case syntax.Loop():
                    self._loop(node)
                case syntax.Leave():
                    self._leave(node)
                case syntax.With() | syntax.Try() | syntax.Import() | syntax.ClassDef():
                    self._note(node, UNKNOWN)
                    self.may_have_left = True
                case syntax.FunctionDef():
                    self.variables[node.name] = UNKNOWN
                case _:
                    self.value(node)

    def _assignment(self, node: syntax.Assign) -> None:
        found = self.value(node.value)
        if node.operator:
            old = self.value(node.targets[0])
            found = old if old.name == "array" else static_types.operated(node.operator, [old, found], node.span)
        if not node.operator or isinstance(node.targets[0], syntax.Name):
            for target in node.targets:
                self._assign(target, found)
        self._note(node, found)

    def _assign(self, target: Node, found: Type) -> None:
        if isinstance(target, syntax.Name):
            assert self.variables is not None
            self.variables[target.name] = found
        elif isinstance(target, syntax.Display):
            for position, item in enumerate(target.items):
                self._assign(item, static_types.subscripted(found, of_constant(position), item.span))
        else:
            self.body.targets.add(target)
            self.value(target)

    def _if(self, node: syntax.If) -> None:
        test = self.value(node.test)
        if (taken := _decided(test)) is not None:
            self.statements(node.body if taken else node.orelse)
            return
        before, ends, in_doubt = self.variables or {}, [], test.known is not Known.AT_RUN_TIME
        with self._doubting(in_doubt):
            for arm in (node.body, node.orelse):
                self.variables = dict(before)
                self.statements(arm)
                ends.append(self.variables)
        self.variables = _joined(ends, _agreed if in_doubt else self._merge)

    def _leave(self, node: syntax.Leave) -> None:
        found = self._note(node, self.value(node.value) if node.value else of_constant(None))
        if node.keyword == "return":
            self.results.append(found)
        elif node.keyword != "raise":
            self.jumps[node.keyword].append(self.variables)
        self.may_have_left |= self.doubts > 0
        self.variables = None

    def _loop(self, node: syntax.Loop) -> None:
        item = self._item_of(self.value(node.source), node.source) if node.target else UNKNOWN
        outer, entry, results = (self.loop, self.jumps), self.variables or {}, len(self.results)
        self.loop = self.loop or node.source.span
        for number in range(MAX_PASSES + 1):
            del self.results[results:]
            self.variables, self.jumps = dict(entry), {"break": [], "continue": []}
            test = VARYING if node.target else self.value(node.source)
            if node.target:
                self._assign(node.target, item)
            in_doubt = test.known is not Known.AT_RUN_TIME and not _decided(test)
            with self._doubting(in_doubt):
                self.statements(node.body)
            merge = _agreed if in_doubt or number >= MAX_PASSES - 1 else self._merge
            widened = _joined([entry, self.variables, *self.jumps["continue"]], merge) or {}
            is_settled = all(widened[name] == found for name, found in entry.items())
            entry = widened
            if is_settled:
                break
        breaks, (self.loop, self.jumps) = self.jumps["break"], outer
        self.variables = None if _decided(test) else entry
        self.statements(node.orelse)
        self.variables = _joined([self.variables, *breaks], self._merge)

    def _item_of(self, source: Type, node: Node) -> Type:
        if source.value is range:
            return INDEX
        return static_types.subscripted(source, INDEX, node.span)

    def value(self, node: Node) -> Type:
        return self._note(node, self._type_of(node))

    def _type_of(self, node: Node) -> Type:
        match node:
            case syntax.Name():
                return self._name(node)
            case syntax.Literal():
                return of_constant(node.value, node.span)
            case syntax.Attribute():
                return attribute_type(self.value(node.owner), node.name, node.span)
            case syntax.Subscript():
                return static_types.subscripted(self.value(node.owner), self.value(node.index), node.span)
            case syntax.Operation():
                return self._operation(node)
            case syntax.Comparison():
                return _compared(node.operators, [self.value(operand) for operand in node.operands])
            case syntax.Call():
                return self._call(node)
            case syntax.Display():
                items = [self.value(item) for item in node.items]
                if node.kind in ("tuple", "list") and not any(map(_is_starred, node.items)):
                    return Type(node.kind, items=tuple(items), origin=node.span)
        return UNKNOWN

    def _name(self, node: syntax.Name) -> Type:
        if self.variables and node.name in self.variables:
            return self.variables[node.name]
        if node.name in self.locals:
            return UNKNOWN
        found = self.inference.kernel.graph.frozen.get((self.function, node.name), Unknown(node.name))
        if isinstance(found, External):
            return external_type(found.name, node.span)
        constant = of_constant(found, node.span)
        return constant if constant.is_float and _is_written_out(self.function, node.name) else of_any_width(constant)

    def _operation(self, node: syntax.Operation) -> Type:
        if node.operator in ("and", "or", "if"):
            return self._choice(node)
        if node.operator == ":=":
            self._assign(node.operands[0], found := self.value(node.operands[1]))
            return found
        operands = [self.value(operand) for operand in node.operands]
        if node.operator == "slice":
            return Type("object", value=slice)
        if _is_starred(node):
            return UNKNOWN
        result = static_types.operated(node.operator, operands, node.span)
        if result.known is Known.COMPUTED and not any(isinstance(part, syntax.Name) for part in syntax.walk([node])):
            return replace(result, known=Known.LITERAL)  # Python itself folds it
        return result

    def _choice(self, node: syntax.Operation) -> Type:
        test = self.value(node.operands[0])
        then, otherwise = {"and": (1, 0), "or": (0, 1), "if": (1, 2)}[node.operator]

        def arm(position: int) -> Type:
            return self.value(node.operands[position]) if position else test

        if (taken := _decided(test)) is not None:
            return arm(then if taken else otherwise)
        with self._doubting(in_doubt := test.known is not Known.AT_RUN_TIME):
            arms = [arm(then), arm(otherwise)]
        if in_doubt or (node.operator != "if" and any(each.known is not Known.AT_RUN_TIME for each in arms)):
            return UNKNOWN  # `i < n and DEBUG` is two branches, and the second may be pruned
        return unified(*arms)

    def _call(self, node: syntax.Call) -> Type:
        callee = self.value(node.callee).value
        args = [self.value(arg) for arg in node.args]
        keywords = {name or "**": self.value(value) for name, value in node.keywords}
        self.body.callees.pop(node, None)
        if any(map(_is_starred, node.args)) or "**" in keywords:
            return UNKNOWN
        if isinstance(callee, Jitted):
            return self._enter(callee, args, keywords, node)
        return result_type(callee, args, keywords, self.inference.kernel.jitted.dialect, node.span)

    def _enter(self, callee: Jitted, args: list[Type], keywords: Variables, node: Node) -> Type:
        function = callee.function
        parameters = function.definition.parameters
        if any(each.kind for each in parameters):
            return UNKNOWN
        passed = dict(zip([each.name for each in parameters], args, strict=False)) | keywords
        if callee.signatures:  # it is compiled for those, and the arguments are converted
            passed = {each.name: VARYING for each in parameters}
        defaults = {name: of_any_width(of_constant(value)) for name, value in function.defaults.items()}
        arguments = tuple(passed.get(each.name) or defaults.get(each.name, UNKNOWN) for each in parameters)
        body = self.body.callees[node] = self.inference.body(function, arguments)
        return VARYING if callee.signatures else body.result


def _is_written_out(function: Function, name: str) -> bool:
    """Whether a global is set from literals alone, in the function's own module, and so is a Python number."""
    module = getattr(function.scope, "module", None)
    values = [
        node.value
        for node in getattr(module, "body", ())
        if isinstance(node, syntax.Assign) and name in syntax.assigned_names([node])
    ]
    are_literals = all(isinstance(part, syntax.Literal | syntax.Operation) for part in syntax.walk(values))
    return function.scope is module and bool(values) and are_literals


def _is_starred(node: Node) -> bool:
    return isinstance(node, syntax.Operation) and node.operator == "*" and len(node.operands) == 1


def _decided(test: Type) -> bool | None:
    """The way that a branch on a constant goes."""
    if test.name == "none":
        return False
    return bool(test.value) if isinstance(test.value, int | float | str) else None


def _compared(operators: list[str], operands: list[Type]) -> Type:
    names = {operand.name for operand in operands}
    if "none" in names:  # Numba prunes by the type here, even of an argument
        if "" in names or len(operators) > 1:
            return Type("bool")
        return Type("bool", Known.COMPUTED, (len(names) == 1) == (operators[0] in ("is", "==")))
    if "array" in names or operators[0] in ("is", "is not"):
        return UNKNOWN
    if len(operators) > 1:  # each link is a branch of its own
        links = [static_types.computed_from(pair) for pair in zip(operands, operands[1:], strict=False)]
        return Type("bool", min(links))
    return Type("bool", static_types.computed_from(operands), static_types.folded(operators[0], operands))
