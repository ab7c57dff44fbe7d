"""Copies a kernel and all that it uses into a script that imports nothing of the project."""

from __future__ import annotations

import ast
import builtins
from pathlib import Path

from warplint.inspection.evidence import Evidence
from warplint.inspection.literals import Literals, Unwritable
from warplint.ir.values import External, Function, Jitted, Namespace, Unknown, Value
from warplint.results import UsageError

_ALIASES = {"numba.cuda": "cuda", "numba_cuda_mlir.cuda": "cuda", "numpy": "np"}
_MODULES = ("numba", "math", "cmath", "operator")  # that a kernel may use besides
_CUDA_IMPORTS = {"numba.cuda": "from numba import cuda", "numba_cuda_mlir.cuda": "from numba_cuda_mlir import cuda"}
_DECORATORS = """\
# `lineinfo` lets the tools name a line. Numba's own simulator refuses it, and keywords in calls of device functions.
SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
as_kernel = cuda.jit if SIMULATED else cuda.jit(lineinfo=True)
as_device_function = (lambda function: function) if SIMULATED else cuda.jit(device=True)"""


def script_for(evidence: Evidence, keep_plain: bool = False) -> tuple[str, list[str]]:
    """The source, and what had to be guessed for it. With `keep_plain`, an undecorated function is not compiled."""
    jitted = evidence.subject.launch.kernel.jitted
    if jitted.dialect not in _CUDA_IMPORTS:
        raise UsageError(f"scripts are written for Numba's kernels, and this one is compiled by {jitted.dialect}")
    script = _Script(evidence, keep_plain)
    try:
        launch = script.launch(script.function(jitted.function, "as_kernel"))
    except Unwritable as error:
        raise UsageError(f"no script can be written, because the value of `{error}` is not known") from None
    imports = [
        *(f"import {each}" for each in sorted({"os", *script.imports})),
        "import numpy as np",
        _CUDA_IMPORTS[jitted.dialect],
    ]
    values = "\n".join([*script.literals.statements, *script.constants])
    parts = ["\n\n".join(filter(None, ["\n".join(imports), _DECORATORS, values])), *script.functions, launch]
    return "\n\n\n".join(parts) + "\n", script.literals.guesses


class _Script:
    def __init__(self, evidence: Evidence, keep_plain: bool) -> None:
        self._keep_plain = keep_plain
        self.literals = Literals(evidence)
        self.literals.taken.update(_MODULES, dir(builtins), ("os", "SIMULATED", "as_kernel", "as_device_function"))
        self.imports: set[str] = set()
        self.constants: list[str] = []
        self.functions: list[str] = []
        self._evidence, self._setup, self._graph = evidence, evidence.subject.setup, evidence.subject.graph
        self._frozen = {(function.scope, name): value for (function, name), value in self._graph.frozen.items()}
        self._names: dict[object, str] = {}

    def launch(self, kernel: str) -> str:
        setup, launch, of = self._setup, self._setup.launch, self.literals.of
        names = [op.data for op in self._graph.parameters]
        args = [of(setup.arguments[op], op.data) for op in self._graph.parameters]
        configuration: tuple[Value, ...] = (_trimmed(setup.grid), _trimmed(setup.block))
        if any(each.buffer.span is None for each in self._evidence.subject.trace.allocations.values()):
            configuration += (0, setup.shared_bytes)
        if self._evidence.witness is None and launch.span:  # the fault is in the launch as it is written
            configuration = tuple(0 if at == 2 else item for at, item in enumerate(launch.configuration))
            count = len(args) if launch.args is None else len(launch.args)
            args = [*(args + ["0"] * count)[:count], *(f"{name}=0" for name in launch.keywords if name in names)]
        brackets = f"[{', '.join(of(item, 'the launch') for item in configuration)}]" * bool(configuration)
        return f'{kernel}{brackets}({", ".join(args)})\ncuda.synchronize()\nprint("the kernel ended")'

    def function(self, function: Function, decorator: str | None) -> str:
        """Adds a function, after those that it calls, and gives its name in the script."""
        if function in self._names:
            return self._names[function]
        node = self._syntax_of(function)
        name = self._names[function] = self.literals.fresh_name(node.name)
        defaults = [self.reference(value, each, set()) for each, value in function.defaults.items()]
        arguments = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs, *filter(None, [node.args.vararg])]
        for argument in arguments:
            argument.annotation = None
        node.name, node.returns, node.decorator_list = name, None, [_expression(decorator)] if decorator else []
        node.args.defaults = list(map(_expression, defaults[: len(node.args.defaults)]))
        node.body = list(map(_Globals(self, function, _bound_in(node)).visit, node.body))
        self.functions.append(ast.unparse(node))
        return name

    def lookup(self, function: Function, name: str) -> Value:
        key = function.scope, name
        return self._frozen[key] if key in self._frozen else function.scope.lookup(name)

    def reference(self, value: Value, written: str, local: set[str]) -> str:
        """How the script spells a value that a function takes from outside itself."""
        if isinstance(value, Function) and self._keep_plain and not value.definition.decorators:
            return self.function(value, None)
        if isinstance(value, Jitted | Function):
            return self.function(value.function if isinstance(value, Jitted) else value, "as_device_function")
        if isinstance(value, External) and (spelling := self._external(value.name)):
            return spelling
        captured = (op for op, each in self._graph.captured.items() if each is value or _same_name(each, value))
        value = next((self._setup.arguments[op] for op in captured), value)
        source = self.literals.of(value, written)
        if source.isidentifier() and source not in local:
            return source
        if (written, source) not in self._names or self._names[written, source] in local:
            self._names[written, source] = self.literals.fresh_name(written, local)
            self.constants.append(f"{self._names[written, source]} = {source}")
        return self._names[written, source]

    def _external(self, name: str) -> str | None:
        """Through `cuda` itself, since the simulator replaces only that name."""
        for module, alias in _ALIASES.items():
            if f"{name}.".startswith(f"{module}."):
                if name.startswith(f"{module}.random.") and alias == "cuda":
                    self.imports.add(f"{module}.random")
                    return name
                return alias + name.removeprefix(module)
        root = name.partition(".")[0]
        self.imports.update([root] * (root in _MODULES))
        return name if root in _MODULES or hasattr(builtins, root) else None

    def _syntax_of(self, function: Function) -> ast.FunctionDef:
        place = function.definition.span.place()
        document = self._evidence.kernel.program.parsed(Path(place.path))[0]
        line = place.line + next((start for start, cell in document.cells if cell == place.cell), 0)
        try:
            nodes = ast.walk(ast.parse(document.text))
        except SyntaxError:
            raise UsageError(f"no script can be written: this Python cannot parse {Path(place.path).name}") from None
        for node in nodes:
            if isinstance(node, ast.FunctionDef) and (node.name, node.lineno) == (function.definition.name, line):
                return node
        raise UsageError(f"no script can be written: the function at line {place.line} is not made with `def`")


class _Globals(ast.NodeTransformer):
    """Points each name, or chain of attributes, that a function does not bind at the script's own copy."""

    def __init__(self, script: _Script, function: Function, local: set[str]) -> None:
        self._script, self._function, self._local = script, function, local

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.annotation = _expression("None")
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        if (found := self._resolved(node)) is None:
            return self.generic_visit(node)
        return _expression(self._script.reference(found[0], ast.unparse(node), self._local))

    visit_Attribute = visit_Name

    def _resolved(self, node: ast.expr) -> tuple[Value] | None:
        if isinstance(node, ast.Name) and node.id not in self._local:
            return (self._script.lookup(self._function, node.id),)
        if isinstance(node, ast.Attribute) and (owner := self._resolved(node.value)):
            if isinstance(owner[0], Namespace):
                return (owner[0].lookup(node.attr),)
            if isinstance(owner[0], External):
                return (External(f"{owner[0].name}.{node.attr}"),)
        return None


def _bound_in(function: ast.FunctionDef) -> set[str]:
    nodes = [part for node in (function.args, *function.body) for part in ast.walk(node)]
    names = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    names |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    return names | {node.name for node in nodes if isinstance(node, ast.FunctionDef)}


def _same_name(one: Value, other: Value) -> bool:
    return isinstance(one, Unknown | External) and one == other


def _expression(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body


def _trimmed(sizes: tuple[Value, ...]) -> Value:
    while len(sizes) > 1 and sizes[-1] == 1:
        sizes = sizes[:-1]
    return sizes if len(sizes) > 1 else sizes[0]
