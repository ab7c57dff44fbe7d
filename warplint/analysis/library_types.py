"""The types of attributes, and of what the functions of Python, NumPy and the dialect return in a kernel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

from warplint.analysis import static_types
from warplint.analysis.static_types import INDEX, UNKNOWN, VARYING, Known, Type, of_constant, tuple_of
from warplint.frontend.dialects import CONSTANTS, ID_VECTORS, NUMBA_CUDA, intrinsic, split_dialect
from warplint.host.objects import MISSING, Class, Instance, Scope
from warplint.ir.ops import Code
from warplint.ir.syntax import Span
from warplint.ir.values import DType, External, Value, dtype_of

_KEEP_THE_FLOAT = frozenset(
    f"math.{name}"
    for name in "sqrt exp expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh erf erfc fabs".split()
)
_ROUNDING = ("math.floor", "math.ceil", "math.trunc")


def external_type(name: str, span: Span) -> Type:
    """A name from outside the project."""
    if name in CONSTANTS:
        return of_constant(CONSTANTS[name], span)
    vector, dot, _ = split_dialect(name)[1].partition(".")
    if (vector in ID_VECTORS and dot) or vector in ("laneid", "warpsize"):
        return INDEX
    return Type("object", value=External(name))


def attribute_type(owner: Type, name: str, span: Span) -> Type:
    if isinstance(owner.value, External):
        return external_type(f"{owner.value.name}.{name}", span)
    if isinstance(owner.value, Scope):
        member = owner.value.lookup(name)
        if isinstance(member, External):
            return external_type(member.name, span)
        found = static_types.of_any_width(of_constant(member, span))
        return replace(found, known=Known.COMPUTED) if found.name == "int" and found.known is Known.LITERAL else found
    if owner.name == "array":
        match name:
            case "dtype":
                return Type("object", value=owner.dtype)
            case "T":
                return owner
            case "shape" if owner.rank:
                return tuple_of([INDEX] * owner.rank)
    if (owner.known is Known.AT_RUN_TIME or owner.is_open) and name in ("size", "shape"):
        return INDEX if name == "size" and owner.name == "array" else VARYING
    return UNKNOWN


def is_plain_object(owner: Value, attribute: str) -> bool:
    """Whether a value is a class or an instance that Numba has no type for, with a number as this attribute."""
    if not isinstance(owner, Class | Instance):
        return False
    of = owner.of if isinstance(owner, Instance) else owner
    is_special = any(of.lookup(name) is not MISSING for name in ("_numba_type_", "__cuda_array_interface__"))
    is_plain = not (of.bases or of.definition.decorators or is_special)
    return is_plain and isinstance(owner.lookup(attribute), int | float)


def allocated_space(callee: Value) -> str | None:
    """The memory space, if a callee makes a shared or local array."""
    found = intrinsic(callee.name) if isinstance(callee, External) else None
    return str(found.data) if found and found.code is Code.ALLOCATE else None


def result_type(callee: Value, args: Sequence[Type], keywords: Mapping[str, Type], dialect: str, span: Span) -> Type:
    if allocated_space(callee):
        named = {**dict(zip(("shape", "dtype"), args, strict=False)), **keywords}
        shape = named.get("shape", UNKNOWN)
        rank = len(shape.items) if shape.name == "tuple" else 1 if shape.name == "int" else None
        return static_types.array_of(dtype_of(named.get("dtype", UNKNOWN).value), rank)
    if not isinstance(callee, External | DType):
        return UNKNOWN
    name, known = callee.name, static_types.computed_from(args)
    first = args[0] if args else UNKNOWN
    if name == "range":
        return Type("object", value=range)
    if split_dialect(name)[1] in ("grid", "gridsize") and first.value in (1, 2, 3):
        return INDEX if first.value == 1 else tuple_of([INDEX] * int(first.value))
    if name == "len" or (name == "round" and len(args) == 1):
        return Type("int", known if first.name == "array" or name == "round" else Known.COMPUTED, origin=span)
    if name in ("min", "max") and len(args) > 1:
        return replace(reduce(static_types.unified, args), known=known, value=None)
    if len(args) == 1 and first.name != "array":
        if name in _KEEP_THE_FLOAT or name == "float" or (name in _ROUNDING and dialect == NUMBA_CUDA):
            return replace(first, known=known, value=None) if first.is_float else Type("float", known, origin=span)
        if name == "abs" and first.name != "bool":
            return replace(first, known=known, value=None)
        if dtype := dtype_of(callee):
            return static_types.number_of(dtype, known, span)
    if name == "math.pow":
        return Type("float", known, origin=span)
    is_computed = name.startswith(("math.", "cmath.")) or split_dialect(name)[1].startswith(("atomic.", "shfl"))
    return Type(known=known) if is_computed else UNKNOWN
