"""The types that Numba gives to a kernel's values, as far as the text shows them. What is not sure has no name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from warplint import terms
from warplint.host.objects import Listing, OpenArray
from warplint.ir.arrays import View
from warplint.ir.syntax import Span
from warplint.ir.values import ASSUMED_DTYPE, DTYPES, DType, Unknown, Value
from warplint.terms import Role, Term
from warplint.terms.operators import KNOWN_OPERATORS

ARITHMETIC = frozenset(["+", "-", "*", "/", "//", "%", "**"])
_FLOATS = ("float32", "float64", "float")  # the last has an unknown width
_INTEGER_BITS = 64
_NUMBERS = ("bool", "int", *_FLOATS)


class Known(IntEnum):
    """When a value is known. Numba takes only a literal as a shape, and may prune a branch on any but the last."""

    LITERAL = 0
    PERHAPS = 1  # warplint cannot tell
    COMPUTED = 2  # from constants, inside the kernel
    AT_RUN_TIME = 3


@dataclass(frozen=True)
class Type:
    name: str = ""  # one of the numbers, or "none", "array", "tuple", "list" or "object"
    known: Known = Known.PERHAPS
    value: Value = None  # of a constant, where it is plain
    items: tuple[Type, ...] = ()
    dtype: DType = ASSUMED_DTYPE
    rank: int | None = None
    has_axes: bool = False  # for sure: what the host takes for an array of unknown rank may be a NumPy scalar
    is_open: bool = False  # a parameter with no launch in sight: data, unless a device function's caller passes it
    incidental: bool = False  # 64 bits wide only because a Python number is
    promoted: bool = False  # and float32 data has been widened to meet it
    origin: Span | None = field(default=None, compare=False)  # where it became a float, or was computed

    @property
    def is_float(self) -> bool:
        return self.name in _FLOATS

    @property
    def is_number(self) -> bool:
        return self.name in _NUMBERS


UNKNOWN = Type()
VARYING = Type(known=Known.AT_RUN_TIME)
OPEN = Type(is_open=True)
INDEX = Type("int", Known.AT_RUN_TIME)


def array_of(dtype: DType | None, rank: int | None, has_axes: bool = False) -> Type:
    return Type("array", Known.AT_RUN_TIME, dtype=dtype or ASSUMED_DTYPE, rank=rank, has_axes=has_axes or bool(rank))


def tuple_of(items: Sequence[Type]) -> Type:
    return Type("tuple", items=tuple(items))


def number_of(dtype: DType, known: Known, origin: Span | None = None) -> Type:
    name = dtype.name.removeprefix("u") if dtype.name in DTYPES else ""
    name = "int" if name.startswith("int") else name if name in _NUMBERS else ""
    return Type(name, known, origin=origin)


def of_constant(value: Value, origin: Span | None = None) -> Type:
    """A literal, or a global as the compiler freezes it."""
    match value:
        case None:
            return Type("none", Known.LITERAL)
        case bool():
            return Type("bool", Known.LITERAL, value)
        case int() | float():
            name = "int" if isinstance(value, int) else "float64"
            return Type(name, Known.LITERAL, value, incidental=True, origin=origin)
        case tuple():
            return tuple_of([of_constant(item, origin) for item in value])
        case Listing():
            items = value.items if isinstance(value.items, tuple) else ()
            return Type("list", items=tuple(of_constant(item) for item in items if not isinstance(item, Listing)))
        case View() | OpenArray():
            return of_argument(value)
        case Unknown() | Term() | complex():
            return UNKNOWN
    return Type("object", Known.LITERAL, value)


def of_any_width(constant: Type) -> Type:
    """A value from the host, which does not tell a NumPy float32 from Python's float."""
    if constant.is_float:
        return Type("float", constant.known, constant.value, origin=constant.origin)
    return replace(constant, items=tuple(map(of_any_width, constant.items)))


def of_argument(value: Value) -> Type:
    """A value that a launch passes."""
    match value:
        case View():
            # One open size may be a whole shape, and the number of an input's axes may be a guess.
            sizes = terms.symbols_of(*value.shape)
            # Where the dtype is unknown, so is an operand or an item, which may have brought more axes.
            is_made = bool(value.axes) and all(size.role is not Role.LENGTH for size in sizes)
            is_sure = value.dtype.kind and (not sizes or (len(value.axes) > 1 and is_made))
            return array_of(value.dtype, len(value.axes) if is_sure else None, is_made)
        case OpenArray():
            return array_of(value.dtype, None)
        case float():
            return Type("float", Known.AT_RUN_TIME)
        case int():
            return INDEX
        case None:
            return of_constant(None)
    return VARYING


def computed_from(operands: Sequence[Type]) -> Known:
    return max([Known.COMPUTED, *(operand.known for operand in operands)])


def operated(operator: str, operands: Sequence[Type], span: Span) -> Type:
    """The result of an operator that is not a comparison."""
    known, names = computed_from(operands), {operand.name for operand in operands}
    if not names <= {"", *_NUMBERS}:
        return UNKNOWN
    if operator == "not":
        result = Type("bool")
    elif operator in ARITHMETIC and (operator == "/" or not names.isdisjoint(_FLOATS)):
        keeps_width = operator == "**" and operands[1].name == "int" and operands[0].is_float
        result = _widest(operands[:1] if keeps_width else operands, span)
    elif operator in ("neg", "pos") and operands[0].is_float:
        result = operands[0]
    elif "" in names or (names == {"bool"} and operator not in ("&", "|", "^")):
        result = Type(origin=span)
    else:
        is_plain = known is Known.COMPUTED and all(operand.incidental for operand in operands)
        result = Type("bool" if names == {"bool"} else "int", incidental=is_plain, origin=span)
    return replace(result, known=known, value=folded(operator, operands))


def folded(operator: str, operands: Sequence[Type]) -> Value:
    values = [operand.value for operand in operands]
    if operator in KNOWN_OPERATORS and all(isinstance(value, int | float) for value in values):
        result = terms.apply(operator, *values)
        return None if isinstance(result, int) and result.bit_length() > _INTEGER_BITS else result
    return None


def _widest(operands: Sequence[Type], span: Span | None) -> Type:
    """The float in which numbers meet."""
    singles = [each for each in operands if each.name == "float32"]
    widening = [each for each in operands if each.name == "float64" or each.incidental]
    floats = [each for each in operands if each.is_float]
    origin = next((each.origin for each in floats if each.origin), span)
    if len(singles) == len(operands):
        return Type("float32", origin=origin)
    if not widening or any(each.name in ("", "float") for each in operands):
        return Type("float", origin=origin)
    incidental = all(each.incidental for each in widening)
    earlier = [each for each in widening if each.promoted]
    promoted = incidental and bool(singles or earlier)
    origin = (earlier or widening)[0].origin if promoted else origin
    return Type("float64", incidental=incidental, promoted=promoted, origin=origin)


def unified(first: Type, second: Type) -> Type:
    """The type of a variable where two paths that both are compiled meet."""
    if first == second:
        return first
    unsure = Known.PERHAPS in (first.known, second.known)
    known = Known.PERHAPS if unsure else Known.AT_RUN_TIME
    if first.name == second.name == "tuple" and len(first.items) == len(second.items):
        return tuple_of(list(map(unified, first.items, second.items)))
    if first.is_number and second.is_number:
        either_float = first.is_float or second.is_float
        plain = Type("bool" if first.name == second.name == "bool" else "int")
        return replace(_widest([first, second], None) if either_float else plain, known=known)
    return Type(known=known) if {first.name, second.name} <= {"", *_NUMBERS} else UNKNOWN


def subscripted(owner: Type, index: Type, span: Span) -> Type:
    """The type of `owner[index]`. A slice is an object whose value is `slice`."""
    if owner.name == "tuple":
        if isinstance(index.value, int) and -len(owner.items) <= index.value < len(owner.items):
            item = owner.items[index.value]
            return item if index.known is Known.LITERAL else replace(item, known=max(item.known, Known.PERHAPS))
        # Equal literals stay one, whichever is picked.
        return VARYING if index.known is Known.AT_RUN_TIME and len(set(owner.items)) > 1 else UNKNOWN
    if owner.name != "array":
        is_data = owner.known is Known.AT_RUN_TIME or (owner.is_open and index.known is Known.AT_RUN_TIME)
        return VARYING if is_data else UNKNOWN
    indices = index.items if index.name == "tuple" else (index,)
    slices = sum(each.value is slice for each in indices)
    if any(each.name not in ("", "int") and each.value is not slice for each in indices):
        return VARYING
    if owner.rank is None:
        # With no slice this is a cell or a row. Taking a row for a cell hides faults, and makes up none.
        return array_of(owner.dtype, None, True) if slices else number_of(owner.dtype, Known.AT_RUN_TIME, span)
    left = owner.rank - len(indices) + slices
    if left > 0:
        return array_of(owner.dtype, left) if index.name else VARYING  # an unknown index may be a tuple
    return number_of(owner.dtype, Known.AT_RUN_TIME, span)
