"""The values that only host code has. All that can change keeps its state in a `table`, so a branch can be undone."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from warplint.ir.arrays import Buffer
from warplint.ir.syntax import ClassDef, Span
from warplint.ir.values import DType, External, Jitted, Namespace, Unknown, Value
from warplint.terms import Int, Term

Table = dict[Any, Value]
MISSING = Unknown("<missing>", is_input=False)


class Lazy:
    """An import or a definition that is worked out when it is first used."""

    def __init__(self, name: str, compute: Callable[[], Value]) -> None:
        self._compute: Callable[[], Value] | None = compute
        self._value: Value = Unknown(name, is_input=False)  # what an import cycle sees

    def force(self) -> Value:
        if compute := self._compute:
            self._compute = None
            self._value = compute()
        return self._value


def forced(value: Value) -> Value:
    return value.force() if isinstance(value, Lazy) else value


class Scope(Namespace):
    def __init__(self, parent: Scope | None) -> None:
        self.parent = parent
        self.table: Table = {}
        self.is_class = False
        self.stars: list[Lazy] = []  # the modules of `from ... import *`
        self.declared: dict[str, Scope] = {}  # where `global` and `nonlocal` names live
        self.module: Scope = parent.module if parent else self

    def find(self, name: str, seen: tuple[Scope, ...] = ()) -> Value:
        if name in self.table:
            return forced(self.table[name])
        for star in reversed(self.stars):
            source = star.force()
            if isinstance(source, Scope) and source not in seen:
                if (found := source.find(name, (*seen, self))) is not MISSING:
                    return found
            elif isinstance(source, External) and name in _STARRED.get(source.name, ()):
                return External(f"{source.name}.{name}")
        return self.parent.find(name) if self.parent else MISSING

    def lookup(self, name: str) -> Value:
        if (found := self.find(name)) is not MISSING:
            return found
        if hasattr(builtins, name):
            return External(name)
        outside = [source for star in self.module.stars if isinstance(source := star.force(), External)]
        return External(f"{outside[-1].name}.{name}") if outside else Unknown(name)

    def compiled(self, name: str) -> Value:
        """Of a function that is defined in both arms of a test, as for two versions of Numba, the first counts."""
        value = self.lookup(name)
        while isinstance(value, Either) and isinstance(first := forced(value.then), Jitted | Either):
            value = first
        return value


_STARRED = {
    "numba": "cuda jit njit float32 float64 int32 int64 uint8 uint32 uint64 complex64 complex128 void".split(),
    "math": "ceil floor sqrt log log2 exp sin cos pi inf isnan".split(),
}


@dataclass(eq=False)
class Class(Namespace):
    definition: ClassDef
    scope: Scope  # the one that its body ran in
    bases: list[Value]

    def lineage(self) -> list[Class]:
        inherited = [ancestor for base in self.bases if isinstance(base, Class) for ancestor in base.lineage()]
        return list(dict.fromkeys([self, *inherited]))

    def lookup(self, name: str) -> Value:
        return next((forced(each.scope.table[name]) for each in self.lineage() if name in each.scope.table), MISSING)


@dataclass(eq=False)
class Instance(Namespace):
    of: Class
    name: str
    arguments: tuple[list[Value], dict[str, Value]] | None  # those that made it; None if no call is in sight
    table: Table = field(default_factory=dict)

    def lookup(self, name: str) -> Value:
        found = self.table[name] if name in self.table else self.of.lookup(name)
        return Unknown(f"{self.name}.{name}") if found is MISSING else found


@dataclass(eq=False)
class Listing:
    """A list."""

    table: Table

    @property
    def items(self) -> tuple[Value, ...] | Unknown:
        items: tuple[Value, ...] | Unknown = self.table["items"]
        return items


@dataclass(eq=False)
class Dictionary:
    table: Table


@dataclass(eq=False)
class Bound:
    """A callable with its first arguments: a method of an instance, or a `functools.partial`."""

    callee: Value
    args: tuple[Value, ...]
    keywords: dict[str, Value] = field(default_factory=dict)


@dataclass(eq=False)
class Method:
    """A method of an array, a list or some other value whose class is not in the project."""

    owner: Value
    name: str


@dataclass(frozen=True)
class Descriptor:
    kind: str  # "property", "staticmethod" or "classmethod"
    function: Value


@dataclass(frozen=True)
class Super:
    instance: Instance
    after: Class


@dataclass(frozen=True)
class Range:
    start: Int
    stop: Int
    step: Int


@dataclass(frozen=True)
class OpenShape:
    """The shape of an input whose rank is not known yet."""

    name: str


@dataclass(frozen=True)
class OpenArray:
    buffer: Buffer
    shape: OpenShape
    dtype: DType
    order: str = "C"


@dataclass(eq=False)
class Either:
    """One of two values that cannot be merged into a term."""

    condition: Term
    then: Value
    otherwise: Value
    depth: int = 1


@dataclass(eq=False)
class Configured:
    """`kernel[grid, block]`, or with `forall`, its count and block size."""

    kernel: Jitted
    configuration: tuple[Value, ...]
    span: Span
    forall: bool = False
