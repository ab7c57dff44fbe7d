"""Finds the kernels that one file defines and all their launches, by choosing which host code to run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from warplint import terms
from warplint.host.calls import Frame
from warplint.host.expressions import Exhausted
from warplint.host.launch import Kernel, Launch
from warplint.host.objects import Class, Descriptor, Lazy, OpenArray, Scope, forced
from warplint.host.program import COMPILES, LAUNCHES, USES_IDS, Module, Program
from warplint.host.statements import Run
from warplint.ir import syntax
from warplint.ir.syntax import ClassDef, FunctionDef, Node
from warplint.ir.values import Jitted, Unknown, Value, sources_of
from warplint.terms import Role, Symbol

ENTRY_STEPS = 40_000
MAX_CALLERS = 8
MAX_CALLER_LEVELS = 3
MAX_CALLER_FILES = 6


@dataclass(eq=False)
class Entry:
    """A function or method at the top of a module, which can be run with its inputs left open."""

    module: Module
    definition: FunctionDef
    owner: ClassDef | None

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.definition.text))

    @property
    def name(self) -> str:
        """What a caller writes."""
        special = self.definition.name in ("__init__", "__call__", "__post_init__")
        return self.owner.name if self.owner and special else self.definition.name


@dataclass
class Found:
    launches: dict[FunctionDef, list[Launch]] = field(default_factory=dict)  # an assumed one where none is in sight
    skipped: dict[FunctionDef, str] = field(default_factory=dict)


class Survey:
    def __init__(self, program: Program, home: Path) -> None:
        self.program, self.home = program, home
        self.entries: list[Entry] = []
        self.kernel_names: set[str] = set()
        self.explored: list[Module] = []

    def find(self) -> Found:
        program = self.program
        home = self._explore(self.home)
        for path in program.sources.mentioning(self.home, self.kernel_names):
            self._explore(path)
        for module in list(self.explored):
            self._explore_callers(module, [entry.name for entry in self._launchers(module)], scripts_only=True)
        for module in self.explored:
            if any(
                getattr(node, "name", "") in program.launching | self.kernel_names for node in syntax.walk(module.main)
            ):
                self._run(module, lambda run, module=module: run.statements(module.main))  # type: ignore[misc]
        self._run_entries()
        self._define_unreached(home)
        return self._collected()

    def _explore(self, path: Path) -> Module:
        module = self.program.module(path, self._index)
        for name, value in list(module.table.items()):
            made_here = isinstance(value, Lazy) and any(
                e.definition.name == name and e.definition.decorators and e.module is module for e in self.entries
            )
            if path == self.home and isinstance(forced(value) if made_here else value, Jitted):
                self.kernel_names.update([name] * (forced(value).dialect != "cpu" and not forced(value).device))
        for entry in self.entries:
            if entry.module is module and path == self.home and self._holds_kernel(entry):
                self.kernel_names.add(entry.name)
                forced(module.table.get(entry.owner.name if entry.owner else entry.name))
        self._mark_launching()
        return module

    def _holds_kernel(self, entry: Entry) -> bool:
        """A factory, a kernel in a class, or a plain function that another file may compile."""
        plain = not entry.definition.decorators or entry.owner is not None
        return plain and bool(COMPILES.search(entry.definition.text))

    def _index(self, module: Module) -> None:
        if module not in self.explored:
            self.explored.append(module)
            self.entries += [Entry(module, *pair) for pair in _definitions(module.body + module.main, None)]
            self._mark_launching()

    def _launches_directly(self, entry: Entry) -> bool:
        if self._is_device_code(entry):
            return False
        return bool(LAUNCHES.search(entry.definition.text)) or not entry.words.isdisjoint(
            self.kernel_names - {entry.name}
        )

    def _is_device_code(self, entry: Entry) -> bool:
        if entry.definition.decorators and isinstance(entry.module.table.get(entry.definition.name), Jitted):
            return True
        return bool(USES_IDS.search(entry.definition.text)) and not re.search(r"\bdef\b", entry.definition.text)

    def _launchers(self, module: Module) -> list[Entry]:
        return [entry for entry in self.entries if entry.module is module and entry.name in self.program.launching]

    def _mark_launching(self) -> None:
        launching = self.program.launching
        fresh = {entry.name for entry in self.entries if self._launches_directly(entry)}
        while fresh := fresh - launching:
            launching |= fresh
            fresh = {entry.name for entry in self.entries if not entry.words.isdisjoint(fresh)}

    def _explore_callers(self, module: Module, names: Sequence[str], scripts_only: bool = False) -> None:
        sources = self.program.sources
        paths = sources.mentioning(module.path, set(names) - {"main"})
        paths = [path for path in paths if b"def test_" not in sources.searchable(path)]
        if scripts_only:
            paths = [path for path in paths if path.name != "__init__.py" and sources.users_of(path) == {path}]
        for path in paths[:MAX_CALLER_FILES]:
            self.program.module(path, self._index)

    def _run_entries(self) -> None:
        program = self.program
        for entry in list(self.entries):
            takes_nothing = not entry.definition.parameters and entry.name in program.launching
            if takes_nothing and entry.definition not in program.entered and not self._callers(entry):
                self._enter(entry)
        for entry in list(self.entries):
            launched = {launch.function for launch in program.launches}
            missed = entry.definition not in program.entered or (
                entry.definition not in launched and LAUNCHES.search(entry.definition.text)
            )
            if missed and self._launches_directly(entry):
                self._enter_or_callers(entry, MAX_CALLER_LEVELS)
        for entry in list(self.entries):
            is_factory = entry.module.path == self.home and COMPILES.search(entry.definition.text)
            if is_factory and entry.definition not in program.entered and not self._is_device_code(entry):
                self._enter(entry)

    def _callers(self, entry: Entry) -> list[Entry]:
        return [
            each
            for each in self.entries
            if each is not entry and entry.name in each.words and not self._is_device_code(each)
        ]

    def _enter_or_callers(self, entry: Entry, levels: int) -> None:
        """Run a function with open inputs. Where they decide the launch, prefer what its callers pass."""
        launches = self.program.launches
        start = len(launches)
        wants_callers = self._enter(entry)
        own = launches[start:]
        if levels and (wants_callers or any(_depends_on_caller(launch, entry.definition) for launch in own)):
            self._explore_callers(entry.module, [entry.name])
            start = len(launches)
            for caller in self._callers(entry)[:MAX_CALLERS]:
                self._enter_or_callers(caller, levels - 1)
            better = {launch.span for launch in launches[start:]}
            launches[:] = [launch for launch in launches if launch.span not in better or launch not in own]

    def _enter(self, entry: Entry) -> bool:
        def action(run: Run) -> None:
            args: list[Value] = []
            holder = forced(entry.module.table.get(entry.owner.name)) if entry.owner else None
            if isinstance(holder, Class):
                member = holder.lookup(entry.definition.name)
                if entry.definition.name == "__init__":
                    run.instantiate(holder, None)
                    return
                kind = member.kind if isinstance(member, Descriptor) else ""
                args = (
                    []
                    if kind == "staticmethod"
                    else [holder if kind == "classmethod" else run.instantiate(holder, None)]
                )
                run.launches.clear()
            function = run.function(entry.definition)
            run.enter(Frame(function), run.bind(function, args, {"**": None}))

        return self._run(entry.module, action)

    def _run(self, module: Module, action: object) -> bool:
        """Run host code and undo it. If the rank of an input had to be guessed, run it again with the kernel's."""
        assert callable(action)
        ranks: dict[str, int] = {}
        for attempt in range(2):
            run, jitted = Run(self.program, module, ENTRY_STEPS, ranks), len(self.program.jitted)
            with run.trial():
                with suppress(Exhausted):
                    action(run)
                    self._enter_inner_functions(run)
                for each in self.program.jitted[jitted:]:  # while their closures last
                    if self._is_wanted(each):
                        self.program.lowered(each)
            ranks = _better_ranks(run)
            if attempt or not ranks:
                break
        self.program.launches += run.launches
        self.program.defined += run.defined
        return run.wants_callers

    def _enter_inner_functions(self, run: Run) -> None:
        for function, made in run.defined:
            definition = function.definition
            if made is function and definition not in self.program.entered and self.program.matters(definition):
                if not USES_IDS.search(definition.text) or "def " in definition.text:
                    run.path = True
                    run.enter(Frame(function), run.bind(function, [], {"**": None}))

    def _define_unreached(self, home: Module) -> None:
        """Kernels in code that no run came to. Their closures are unknown."""
        defined = {function.definition for function, _ in self.program.defined}
        pending = [entry.definition for entry in self.entries if entry.module is home]
        while pending:
            definition = pending.pop(0)
            if definition not in defined and self.program.may_be_kernel(definition):
                self._run(home, lambda run, node=definition: run.define_in(Scope(home), node))
            if "def " in definition.text and COMPILES.search(definition.text):
                pending += [node for node in syntax.walk(definition.body) if isinstance(node, FunctionDef)]

    def _is_wanted(self, jitted: Jitted) -> bool:
        definition, only = jitted.function.definition, self.program.options.only_kernels
        return (
            not jitted.device
            and definition.span.path == str(self.home)
            and (not only or definition.name in only or self._may_call(definition, only))
        )

    @staticmethod
    def _may_call(definition: FunctionDef, names: Sequence[str]) -> bool:
        return any(name in definition.text for name in names)

    def _is_ours(self, jitted: Jitted) -> bool:
        path = Path(jitted.function.definition.span.path)
        return path == self.home or not self.program.sources.may_define_kernels(path)

    def _collected(self) -> Found:
        program, found = self.program, Found()
        _note_shared_arrays(program.launches)
        for launch in program.launches:
            if self._is_ours(launch.kernel.jitted):
                found.launches.setdefault(launch.kernel.definition, []).append(launch)
        candidates = list(filter(self._is_wanted, program.jitted))
        kernels: dict[FunctionDef, Kernel] = {}
        for kernel in map(program.lowered, candidates):
            known = kernels.get(kernel.definition)
            if known is None or len(kernel.graph.captured) < len(known.graph.captured):
                kernels[kernel.definition] = kernel
        called = {definition for kernel in program.kernels.values() for definition in kernel.graph.inlined}
        for definition, kernel in kernels.items():
            if definition not in found.launches and definition not in called and not _returns_value(definition):
                found.launches[definition] = [Launch(kernel)]
        compiled = {each.function.definition for each in program.jitted} | called
        for function, made in program.defined:
            node = function.definition
            wrapped = node.decorators and not isinstance(made, Jitted | Descriptor) and node not in compiled
            if wrapped and node.span.path == str(self.home) and USES_IDS.search(node.text) and "def " not in node.text:
                if not _returns_value(node):
                    found.skipped[node] = "its decorator cannot be followed; name it in `kernel-wrappers`"
        return found


def _definitions(nodes: list[Node], owner: ClassDef | None) -> Iterator[tuple[FunctionDef, ClassDef | None]]:
    for node in nodes:
        if isinstance(node, FunctionDef):
            yield node, owner
        elif isinstance(node, ClassDef):
            yield from _definitions(node.body, node)
        elif isinstance(node, syntax.If | syntax.Try | syntax.With | syntax.Loop):
            yield from _definitions(list(syntax.children(node)), owner)


def _returns_value(definition: FunctionDef) -> bool:
    values = [node.value for node in syntax.walk(definition.body) if isinstance(node, syntax.Leave) and node.value]
    return any(not isinstance(value, syntax.Literal) or value.value is not None for value in values)


def _depends_on_caller(launch: Launch, entry: FunctionDef) -> bool:
    if launch.args is None or len(launch.configuration) < 2:
        return True
    grid, block = (each if isinstance(each, tuple) else (each,) for each in launch.configuration[:2])
    if any(
        isinstance(size, Unknown) or (isinstance(size, Symbol) and size.role is Role.SCALAR) for size in (*grid, *block)
    ):
        return True
    tuned = any(symbol.role is not Role.LENGTH for symbol in terms.symbols_of(*block))
    by_default = not {parameter.span for parameter in entry.parameters}.isdisjoint(sources_of(block))
    return (
        tuned
        or by_default
        or any(isinstance(value, Unknown) and "#" in value.name for value in launch.kernel.graph.captured.values())
    )


def _better_ranks(run: Run) -> dict[str, int]:
    """The rank that the kernels' code gives to each input whose rank was guessed wrongly."""
    ranks = {}
    for launch in run.launches:
        usage = launch.kernel.usage
        passed = {
            name: usage.ranks.get(op, 0)
            for op, arg in zip(launch.kernel.graph.parameters, launch.args or (), strict=False)
            for name in _shape_names(arg)
        }
        grid_axes = max((axis + 1 for _, axis in usage.ids), default=1)
        sizes = terms.symbols_of(
            *(size for each in launch.configuration[:2] for size in (each if isinstance(each, tuple) else [each]))
        )
        for name in run.guessed & (set(passed) | {_shape_name(symbol) for symbol in sizes}):
            used = sum(_shape_name(symbol) == name for symbol in sizes)
            ranks[name] = passed.get(name) or (
                run.ranks[name] + grid_axes - 1 if used == run.ranks[name] or used == 1 else run.ranks[name]
            )
    return ranks if any(rank != run.ranks[name] for name, rank in ranks.items()) else {}


def _shape_names(value: Value) -> list[str]:
    if isinstance(value, Unknown | OpenArray):
        return [value.name if isinstance(value, Unknown) else value.shape.name]
    return [_shape_name(length) for length in getattr(value, "shape", ()) if isinstance(length, Symbol)]


def _shape_name(length: Symbol) -> str:
    return re.sub(r"\.shape\[\d+\](?=#|$)", "", length.name)


def _note_shared_arrays(launches: list[Launch]) -> None:
    """Tell each launch which of its arrays a launch at another place writes too."""
    writers: dict[object, list[Launch]] = {}
    for launch in launches:
        for op, arg in zip(launch.kernel.graph.parameters, launch.args or (), strict=False):
            if op in launch.kernel.usage.written and hasattr(arg, "buffer"):
                writers.setdefault(arg.buffer, []).append(launch)
    for buffer, group in writers.items():
        for launch in group:
            if any(other.span is not launch.span for other in group):
                launch.patched.add(buffer)  # type: ignore[arg-type]
