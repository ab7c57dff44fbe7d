"""The modules of a project, each run once and only when something in it is needed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from warplint.analysis.usage import Usage
from warplint.frontend.lower import lower
from warplint.frontend.parse import parse
from warplint.hardware.targets import find_target
from warplint.host.expressions import Exhausted
from warplint.host.launch import Kernel, Launch
from warplint.host.objects import MISSING, Class, Scope
from warplint.host.statements import Run
from warplint.ir import syntax
from warplint.ir.syntax import FunctionDef, Node
from warplint.ir.values import External, Function, Jitted, Unknown, Value
from warplint.options import Options
from warplint.project.document import Document
from warplint.project.sources import THREAD_IDS, Sources
from warplint.results import InputError

MODULE_STEPS = 200_000
USES_IDS = re.compile(THREAD_IDS)
LAUNCHES = re.compile(r"\]\s*\(|\.forall\b")
COMPILES = re.compile(rf"{THREAD_IDS}|jit\b|rawkernel")
_GLOBAL = re.compile(r"^[ \t]+global[ \t]+([\w \t,]+)", re.MULTILINE)
Parsed = Callable[[Path], tuple[Document, list[Node]]]


def parser_of(sources: Sources) -> Parsed:
    """Parses each file once. Syntax trees never change, so programs can share them."""

    @cache
    def parsed(path: Path) -> tuple[Document, list[Node]]:
        document = sources.document(path)
        return document, parse(document)

    return parsed


class Module(Scope):
    def __init__(self, program: Program, path: Path) -> None:
        super().__init__(None)
        self.program, self.path = program, path
        self.body: list[Node] = []
        self.main: list[Node] = []  # what runs under `if __name__ == "__main__"`
        self.table["__name__"] = path.stem

    def lookup(self, name: str) -> Value:
        inner = self.program.sources.submodule(self.path, name)
        if inner and isinstance(self.find(name), Unknown):
            return self.program.module(inner)
        return super().lookup(name)


class Program:
    def __init__(self, sources: Sources, parsed: Parsed, options: Options) -> None:
        self.sources, self.parsed, self.options = sources, parsed, options
        self.target = find_target(options.target)
        self.modules: dict[Path, Module] = {}
        self.launches: list[Launch] = []
        self.jitted: list[Jitted] = []
        self.defined: list[tuple[Function, Value]] = []
        self.entered: set[FunctionDef] = set()
        self.launching: set[str] = set()  # the names of the functions and classes that lead to a launch
        self.kernels: dict[Jitted, Kernel] = {}
        self.setters: dict[tuple[Class, str], list[Function]] = {}  # the methods that assign each attribute
        self._generalised: Counter[FunctionDef] = Counter()

    def module(self, path: Path, before_running: Callable[[Module], None] = lambda _: None) -> Module:
        if path in self.modules:
            before_running(self.modules[path])
            return self.modules[path]
        module = self.modules[path] = Module(self, path)
        if not self.sources.is_file(path):
            return module
        try:
            document, statements = self.parsed(path)
        except (InputError, OSError):
            return module  # reported where the file itself is checked
        for node in statements:
            if isinstance(node, syntax.If) and _is_main_guard(node.test):
                module.main += node.body
            else:
                module.body.append(node)
        before_running(module)
        self.evaluate(module, MODULE_STEPS, lambda run: _run_all(run, module.body))
        for names in _GLOBAL.findall(document.text):  # a function may change these before any launch
            changing = [name for name in re.findall(r"\w+", names) if not isinstance(module.table.get(name), Jitted)]
            module.table.update(
                {
                    name: Unknown(name)
                    for name in changing
                    if re.search(rf"^[ \t]+(?:\w+, *)*{name}\b[\w ,]*[-+*/]?=(?!=)", document.text, re.MULTILINE)
                }
            )
        return module

    def evaluate(
        self, scope: Scope, steps: int, action: Callable[[Run], Value], ranks: Mapping[str, int] = {}
    ) -> Value:
        run = Run(self, scope, steps, ranks)
        result: Value = MISSING
        with suppress(Exhausted, InputError):
            result = action(run)
        self.launches += run.launches
        self.defined += run.defined
        return result

    def imported(self, node: syntax.Import) -> Value:
        importer = Path(node.span.path)
        dotted = node.module if node.name or node.alias else node.module.partition(".")[0]
        if (path := self.sources.locate(importer, dotted)) is None:
            name = dotted if node.name in (None, "*") else f"{dotted}.{node.name}"
            return External(name.lstrip("."))
        if node.name is None or node.name == "*":
            return self.module(path)
        inner = self.sources.submodule(path, node.name)
        rebinds = re.compile(rf"from\s+[\w.]*\.{node.name}\s+import\s[^\n]*\b{node.name}\b".encode())
        if inner and (path == importer or not rebinds.search(self.sources.searchable(path))):
            return self.module(inner)
        return self.module(path).lookup(node.name)

    def compiled(self, jitted: Jitted) -> None:
        if jitted.dialect != "cpu":
            self.jitted.append(jitted)

    def lowered(self, jitted: Jitted) -> Kernel:
        """A kernel as it is compiled at its first launch."""
        if jitted not in self.kernels:
            graph = lower(jitted.function, jitted.dialect)
            self.kernels[jitted] = Kernel(jitted, graph, Usage(graph))
        return self.kernels[jitted]

    def leads_to_launch(self, name: str) -> bool:
        return name in self.launching

    def matters(self, definition: FunctionDef) -> bool:
        """Whether a function has to be followed, however long it is."""
        return definition.name in self.launching or bool(
            COMPILES.search(definition.text) or LAUNCHES.search(definition.text)
        )

    def may_be_kernel(self, definition: FunctionDef) -> bool:
        named = "".join(_dotted(decorator) for decorator in definition.decorators)
        return bool(named) and bool(
            re.search("cuda|kernel", named) or USES_IDS.search(definition.text) or self._names_wrapper(named)
        )

    def _names_wrapper(self, text: str) -> bool:
        return any(wrapper.rpartition(".")[2] in text for wrapper in self.options.kernel_wrappers)

    def is_named_wrapper(self, callee: Value) -> bool:
        """Whether the settings say that this acts as `cuda.jit`."""
        if not self.options.kernel_wrappers or not isinstance(callee, External | Function | Class):
            return False
        if isinstance(callee, External):
            name = callee.name
        else:
            name = ".".join([*Path(callee.definition.span.path).with_suffix("").parts, callee.definition.name])
        return any(
            f".{name}".replace(".__init__", "").endswith(f".{wrapper}") for wrapper in self.options.kernel_wrappers
        )

    def count_generalised(self, definition: FunctionDef) -> int:
        self._generalised[definition] += 1
        return self._generalised[definition]


def _run_all(run: Run, statements: list[Node]) -> None:
    """A `raise` or an exit that seems certain must not hide the definitions after it."""
    for node in statements:
        path = run.path
        run.statements([node])
        run.path = path if run.path is False else run.path
        run.preferred = True


def _is_main_guard(test: Node) -> bool:
    operands = test.operands if isinstance(test, syntax.Comparison) and test.operators == ["=="] else []
    return any(isinstance(operand, syntax.Name) and operand.name == "__name__" for operand in operands)


def _dotted(node: Node) -> str:
    if isinstance(node, syntax.Call):
        return _dotted(node.callee)
    if isinstance(node, syntax.Attribute):
        return f"{_dotted(node.owner)}.{node.name}"
    return node.name if isinstance(node, syntax.Name) else "?"
