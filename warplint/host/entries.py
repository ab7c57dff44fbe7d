"""The functions of the modules around a kernel's file, and which of them lead to one of its launches."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from warplint.host.program import USES_IDS, Module, Program
from warplint.ir import syntax
from warplint.ir.syntax import ClassDef, FunctionDef, Node
from warplint.ir.values import Jitted


@dataclass(eq=False)
class Entry:
    """A function or method at the top of a module, which can be run with its inputs left open."""

    module: Module
    definition: FunctionDef
    owner: ClassDef | None

    @property
    def name(self) -> str:
        """What a caller writes."""
        special = self.definition.name in ("__init__", "__call__", "__post_init__")
        return self.owner.name if self.owner and special else self.definition.name

    @property
    def is_device_code(self) -> bool:
        compiled = self.definition.decorators and isinstance(self.module.table.get(self.definition.name), Jitted)
        return bool(compiled) or self._uses_ids

    @cached_property
    def _uses_ids(self) -> bool:
        return "def" not in self.definition.words and bool(USES_IDS.search(self.definition.text))


class Entries:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.all: list[Entry] = []
        self.modules: list[Module] = []
        self.kernel_names: set[str] = set()  # also those of the factories and classes that hold kernels
        self.direct: list[Entry] = []  # those that name a kernel, or launch something that may be one

    def add(self, module: Module) -> None:
        if module not in self.modules:
            self.modules.append(module)
            self.all += [Entry(module, *pair) for pair in _definitions(module.body + module.main, None)]
            self.mark_launching()

    def of(self, module: Module) -> list[Entry]:
        return [entry for entry in self.all if entry.module is module]

    def callers(self, entry: Entry) -> list[Entry]:
        named = (each for each in self.all if each is not entry and entry.name in each.definition.words)
        return [each for each in named if not each.is_device_code]

    def mark_direct(self, module: Module) -> None:
        """Call this when the module has run, so that its names tell its own launches from those of other kernels."""
        self.direct += [entry for entry in self.of(module) if entry not in self.direct and self._is_direct(entry)]
        self.mark_launching()

    def _is_direct(self, entry: Entry) -> bool:
        if entry.is_device_code:
            return False
        return self._names_kernel(entry) or self.program.may_launch_ours(entry.definition, entry.module)

    def _names_kernel(self, entry: Entry) -> bool:
        return not entry.definition.words.isdisjoint(self.kernel_names - {entry.name})

    def mark_launching(self) -> None:
        launching = self.program.launching
        launching.update(entry.name for entry in self.direct)
        rest = [entry for entry in self.all if entry.name not in launching and not entry.is_device_code]
        fresh = launching | self.kernel_names
        while fresh:
            fresh = {entry.name for entry in rest if not entry.definition.words.isdisjoint(fresh)} - launching
            launching |= fresh

    def mentions_launch(self, nodes: list[Node]) -> bool:
        names = self.program.launching | self.kernel_names
        return any(getattr(node, "name", "") in names for node in syntax.walk(nodes))

    def subscripts(self, entry: Entry, name: str) -> bool:
        """Whether the text shows a launch of the kernel of this name."""
        return bool(re.search(rf"\b{re.escape(name)}\s*(?:\[|\.forall\b)", entry.definition.text))


def _definitions(nodes: list[Node], owner: ClassDef | None) -> Iterator[tuple[FunctionDef, ClassDef | None]]:
    for node in nodes:
        if isinstance(node, FunctionDef):
            yield node, owner
        elif isinstance(node, ClassDef):
            yield from _definitions(node.body, node)
        elif isinstance(node, syntax.If | syntax.Try | syntax.With | syntax.Loop):
            yield from _definitions(list(syntax.children(node)), owner)
