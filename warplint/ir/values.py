"""The values that host code and kernels have in common, past numbers, terms, tuples and arrays."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from warplint.ir.syntax import FunctionDef, Span
from warplint.terms import Kind

Value: TypeAlias = Any
MAX_SOURCES = 12


@dataclass(frozen=True)
class External:
    """Something from outside the project, by its dotted name. A builtin has no dot."""

    name: str


@dataclass(frozen=True)
class Unknown:
    """A value of which only the name is known. Equal names are the same value."""

    name: str
    is_input: bool = True  # the code leaves it open; otherwise it comes from code that was not understood


@dataclass(frozen=True)
class DType:
    name: str
    itemsize: int
    kind: Kind | None  # None where the type is only assumed


ASSUMED_DTYPE = DType("unknown", 4, None)
DTYPES = {
    **{
        f"{sign}int{bits}": DType(f"{sign}int{bits}", bits // 8, Kind.INT)
        for bits in (8, 16, 32, 64)
        for sign in ("", "u")
    },
    **{f"float{bits}": DType(f"float{bits}", bits // 8, Kind.FLOAT) for bits in (16, 32, 64)},
    **{f"complex{bits}": DType(f"complex{bits}", bits // 8, Kind.FLOAT) for bits in (64, 128)},
    "bool": DType("bool", 1, Kind.INT),
}
_DTYPE_ALIASES = {
    "bool_": "bool", "boolean": "bool", "b1": "bool", "int": "int64", "int_": "int64", "intp": "int64", "long": "int64",
    "longlong": "int64", "intc": "int32", "uint": "uint64", "uintp": "uint64", "uintc": "uint32", "byte": "int8",
    "ubyte": "uint8", "short": "int16", "float": "float64", "float_": "float64", "double": "float64",
    "single": "float32", "half": "float16", "complex": "complex128", "complex_": "complex128",
    **{f"{dtype.name[0]}{dtype.itemsize}": dtype.name for dtype in DTYPES.values()},
}  # fmt: skip


def dtype_of(value: Value) -> DType | None:
    """The element type that a NumPy, Numba, CuPy or PyTorch type, or its name, stands for."""
    if isinstance(value, External):
        if value.name in ("torch.float", "torch.int"):
            return DTYPES[f"{value.name.removeprefix('torch.')}32"]
        value = value.name.rpartition(".")[2]
    if isinstance(value, str):
        return DTYPES.get(_DTYPE_ALIASES.get(value, value))
    return value if isinstance(value, DType) else None


class Namespace(ABC):
    """A scope, module, class or instance of the host program."""

    @abstractmethod
    def lookup(self, name: str) -> Value: ...

    def compiled(self, name: str) -> Value:
        """What a kernel gets for a name."""
        return self.lookup(name)


@dataclass(eq=False)
class Function:
    definition: FunctionDef
    scope: Namespace
    defaults: dict[str, Value] = field(default_factory=dict)


@dataclass(eq=False)
class Jitted:
    """A function that `cuda.jit` or one of its kin compiles."""

    function: Function
    dialect: str  # "cpu" for `@njit`, which a kernel may call too
    device: bool = False  # or may be: it then counts as a kernel only where it is launched
    signatures: tuple[Value, ...] = ()


class Sourced(int):
    """An integer that remembers the places that it was computed from, the latest first."""

    spans: tuple[Span, ...]


def sources_of(value: Value) -> tuple[Span, ...]:
    if isinstance(value, tuple | list):
        return tuple(dict.fromkeys(span for item in value for span in sources_of(item)))
    return value.spans if isinstance(value, Sourced) else ()


def with_source(value: Value, spans: tuple[Span, ...]) -> Value:
    if not spans or type(value) not in (int, Sourced):
        return value
    sourced = Sourced(value)
    sourced.spans = tuple(dict.fromkeys(spans))[:MAX_SOURCES]
    return sourced


def set_at(value: Value, span: Span) -> Value:
    """A value that has been given a name at `span`."""
    if type(value) is tuple and len(value) <= 4:
        return tuple([set_at(item, span) for item in value])
    return with_source(value, (span, *sources_of(value))) if isinstance(value, int) else value
