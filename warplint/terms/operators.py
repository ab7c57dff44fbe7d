"""What each scalar operator and pure function means, for plain numbers and for terms alike."""

import cmath
import math
import operator
import struct
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from warplint.terms import integers, logic
from warplint.terms.term import Int, Kind, Scalar, Term, Trait, Truth, bounds, function, kind_of, make

MAX_POWER_BITS = 4096


def truth(value: Scalar) -> Truth:
    if not isinstance(value, Term):
        return bool(value)
    if value.kind is Kind.FLOAT:
        return make("apply", (value, 0), Kind.BOOL, data="!=")
    return value if value.kind is Kind.BOOL else logic.unequal(value, 0)


def as_int(value: Scalar) -> Int:
    """Python's `int(value)`."""
    if not isinstance(value, Term):
        return int(value.real) if isinstance(value, int) or cmath.isfinite(value) else 0
    if value.kind is Kind.BOOL:
        return integers.choose_int(value, 1, 0)
    return _rounded("int", value)


def choose(condition: Truth, then: Scalar, otherwise: Scalar) -> Scalar:
    if not isinstance(condition, Term):
        return then if condition else otherwise
    kinds = {kind_of(then), kind_of(otherwise)}
    if Kind.FLOAT in kinds:
        return then if then == otherwise else make("choose", (condition, then, otherwise), Kind.FLOAT)
    if kinds == {Kind.BOOL}:
        return logic.either(condition, truth(then), truth(otherwise))
    return integers.choose_int(condition, as_int(then), as_int(otherwise))


def _ratio(value: Scalar, depth: int = 0) -> tuple[Int, Int] | None:
    """A float made from integers alone, as a numerator and a denominator."""
    if isinstance(value, float):
        exact = value.as_integer_ratio() if math.isfinite(value) else None
        return exact if exact and exact[1] <= 1024 and abs(exact[0]) < 2**53 else None
    if kind_of(value) is not Kind.FLOAT:
        return as_int(value), 1
    if not isinstance(value, Term) or value.op != "apply" or depth > 6:
        return None
    match value.data, *(_ratio(arg, depth + 1) for arg in value.args):
        case "float" | "float32", (a, b):
            return a, b
        case "neg", (a, b):
            return -a, b
        case "+" | "-" as sign, (a, b), (c, d):
            return a * d + c * b * (1 if sign == "+" else -1), b * d
        case "*", (a, b), (c, d):
            return a * c, b * d
        case "/", (a, b), (c, d):
            return a * d, b * c
        case "//", (a, b), (c, d):
            return integers.floor_div(a * d, b * c), 1
    return None


def _rounded(way: str, value: Term) -> Int:
    if value.kind is not Kind.FLOAT:
        return as_int(value) if value.kind is Kind.BOOL else value
    if (ratio := _ratio(value)) is None:
        return make("apply", (value,), Kind.INT, data=way, traits=Trait.INEXACT)
    down, up = integers.floor_div(*ratio), integers.ceil_div(*ratio)
    if way == "round":  # a tie goes to the even side
        top, bottom = 2 * ratio[0] + ratio[1], 2 * ratio[1]
        return integers.floor_div(top, bottom) - as_int(logic.equal(integers.modulo(top, 2 * bottom), bottom))
    if way == "int":
        return integers.choose_int(logic.at_least(ratio[0], 0), down, up) if bounds(ratio[1])[1] > 0 else down
    return down if way == "floor" else up


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int) and exponent * base.bit_length() > MAX_POWER_BITS:
        return pow(base, exponent, 1 << 64)
    return base**exponent


def _integer_power(base: Int, exponent: Int) -> Scalar:
    if isinstance(exponent, int) and 0 <= exponent <= 4:
        return integers.product([base] * exponent)
    if base == 2:
        return integers.power_of_two(exponent)
    return make("apply", (base, exponent), Kind.INT, data="**", traits=Trait.INEXACT)


def _divide(left: Any, right: Any) -> Any:
    return left / right if right else left * math.inf


def wrap(value: Int, bits: int, signed: bool) -> Int:
    """A cast to an integer type. A term is taken to fit a wide signed type, as indices do."""
    half = 1 << bits - 1
    if isinstance(value, Term) and bits >= 32 and (signed or value.low >= 0):
        return value
    return integers.modulo(value + half, 2 * half) - half if signed else integers.modulo(value, 2 * half)


def _single(value: Any) -> float:
    single: float = struct.unpack("f", struct.pack("f", value.real))[0]
    return single


_PREDICATES: dict[str, Callable[..., Any]] = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
    "isnan": cmath.isnan, "isinf": cmath.isinf, "isfinite": cmath.isfinite,
}  # fmt: skip
_BIT_COUNTS: dict[str, Callable[..., Any]] = {
    "popc": lambda value: (value % 2**32 if value >= -(2**31) and value < 0 else value % 2**64).bit_count(),
    "clz": lambda value: (32 if -(2**31) <= value < 2**32 else 64) - (32 if value < 0 else value.bit_length()),
    "ffs": lambda value: (value & -value).bit_length(),
    "bit_length": int.bit_length,
}
_MATH = (
    "acos acosh asin asinh atan atan2 atanh cbrt copysign cos cosh degrees erf erfc exp exp2 expm1 fabs fmod gamma "
    "hypot ldexp lgamma log log10 log1p log2 nextafter pow radians remainder sin sinh sqrt tan tanh"
).split()
ON_NUMBERS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": _divide, "**": _power,
    "//": lambda left, right: left // right if right else 0, "%": lambda left, right: left % right if right else 0,
    "&": operator.and_, "|": operator.or_, "^": operator.xor, "<<": integers.shift_left, ">>": integers.shift_right,
    "neg": operator.neg, "pos": operator.pos, "not": operator.not_, "abs": abs, "min": min, "max": max,
    "~": lambda value: not value if isinstance(value, bool) else ~value,
    "int": as_int, "bool": bool, "float": lambda value: float(value.real), "float32": _single, "complex": complex,
    "floor": math.floor, "ceil": math.ceil, "round": round, "fma": lambda a, b, c: a * b + c,
    "real": operator.attrgetter("real"), "imag": operator.attrgetter("imag"), "conjugate": lambda z: z.conjugate(),
    "select": lambda condition, then, otherwise: then if condition else otherwise,
    "brev": lambda value: int(f"{value % 2**32:032b}"[::-1], 2), "gcd": math.gcd,
    **_PREDICATES, **_BIT_COUNTS, **{name: getattr(math, name) for name in _MATH},
}  # fmt: skip
_ON_INTEGERS: dict[str, Callable[..., Scalar]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "//": integers.floor_div, "%": integers.modulo,
    "**": _integer_power, "&": integers.bit_and, "|": integers.bit_or, "^": integers.bit_xor,
    "<<": integers.shift_left, ">>": integers.shift_right,
    "neg": operator.neg, "pos": lambda value: value, "~": lambda value: -1 - value, "round": lambda value, *_: value,
    "abs": lambda value: integers.maximum(integers.maximum(value, -value), 0),
    "min": lambda *values: reduce(integers.minimum, values), "max": lambda *values: reduce(integers.maximum, values),
    "<": logic.less, "<=": logic.at_most, ">": lambda left, right: logic.less(right, left), ">=": logic.at_least,
    "==": logic.equal, "!=": logic.unequal,
}  # fmt: skip
_ON_TRUTHS: dict[str, Callable[..., Truth]] = {
    "&": logic.all_of, "|": logic.any_of, "~": logic.negate,
    "^": lambda left, right: logic.either(left, logic.negate(right), right),
}  # fmt: skip
_ON_ANY: dict[str, Callable[..., Scalar]] = {
    "int": as_int, "bool": truth, "not": lambda value: logic.negate(truth(value)),
    "floor": partial(_rounded, "floor"), "ceil": partial(_rounded, "ceil"),
    "select": lambda condition, then, otherwise: choose(truth(condition), then, otherwise),
}  # fmt: skip
for _bits in (8, 16, 32, 64):
    for _name in (f"int{_bits}", f"uint{_bits}"):
        ON_NUMBERS[_name] = _ON_ANY[_name] = partial(
            lambda bits, signed, value: wrap(as_int(value), bits, signed), _bits, _name[0] == "i"
        )

KNOWN_OPERATORS = frozenset(ON_NUMBERS)
LINEAR_IN_REALS = frozenset(["+", "-", "neg", "pos", "float", "float32", "abs", "min", "max", *_PREDICATES])


def apply(name: str, *args: Scalar) -> Scalar:
    """The result of a pure function. One that is not listed here gives a float of which nothing is known."""
    for arg in args:
        if isinstance(arg, Term):
            return _on_terms(name, args)
    if (on_numbers := ON_NUMBERS.get(name)) is None:
        return function(name, args, Kind.FLOAT, Trait.INEXACT)
    try:
        result: Scalar = on_numbers(*args)
    except (ArithmeticError, ValueError, TypeError):
        return math.nan
    return result


def _on_terms(name: str, args: tuple[Scalar, ...]) -> Scalar:
    kinds = {kind_of(arg) for arg in args}
    try:
        if name in _ON_ANY:
            return _ON_ANY[name](*args)
        if kinds == {Kind.BOOL} and name in _ON_TRUTHS:
            return _ON_TRUTHS[name](*args)
        if name in _ON_INTEGERS and (Kind.FLOAT not in kinds or name in ("&", "|", "^", "<<", ">>", "~")):
            return _ON_INTEGERS[name](*map(as_int, args))
    except TypeError:  # the wrong number of arguments
        return function(name, args, Kind.INT, Trait.UNKNOWN | Trait.INEXACT)
    if name in _BIT_COUNTS:
        return make("apply", args, Kind.INT, 0, 32 if name == "popc" else 64, name, Trait.INEXACT)
    if name == "round" and len(args) == 1 and isinstance(args[0], Term):
        return _rounded(name, args[0])
    if name in ("brev", "gcd"):
        return make("apply", args, Kind.INT, data=name, traits=Trait.INEXACT)
    scaled = name in ("*", "/") and not isinstance(args[-1], Term) or name == "*" and not isinstance(args[0], Term)
    traits = 0 if scaled or name in LINEAR_IN_REALS else Trait.INEXACT
    return make("apply", args, Kind.BOOL if name in _PREDICATES else Kind.FLOAT, data=name, traits=traits)
