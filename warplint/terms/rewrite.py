"""Walking, rebuilding and printing terms."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import mul
from typing import Any, TypeAlias, TypeVar, cast

from warplint.terms import integers, logic, operators
from warplint.terms.term import Kind, Scalar, Symbol, Term, function, linear, symbols_of, weighted_sum

_T = TypeVar("_T", bound=Scalar)
Values: TypeAlias = Mapping[Any, Scalar]

_CONSTRUCTORS: dict[str, Callable[..., Any]] = {
    "product": lambda *factors: integers.product(factors), "//": integers.floor_div, "%": integers.modulo,
    "min": integers.minimum, "max": integers.maximum, "2**": integers.power_of_two, "choose": operators.choose,
    "&": integers.bit_and, "|": integers.bit_or, "^": integers.bit_xor,
    "nonnegative": lambda value: logic.at_least(value, 0), "zero": lambda value: logic.equal(value, 0),
    "and": logic.all_of, "or": logic.any_of, "not": logic.negate,
}  # fmt: skip


def subterms(values: Iterable[object], enter: Callable[[Term], bool] = lambda _: True) -> Iterator[Term]:
    """Each term in `values` once, and the parts of those that `enter` accepts."""
    seen: set[Term] = set()
    pending = list(values)[::-1]
    while pending:
        term = pending.pop()
        if isinstance(term, Term) and term not in seen:
            seen.add(term)
            yield term
            if enter(term):
                pending.extend(term.args[::-1])


def evaluate(value: Scalar, values: Values, missing: Callable[[Term], Scalar] = lambda _: 0) -> Any:
    """The number that a term has. `missing` gives the symbols and functions that `values` lacks."""
    done: dict[Term, Any] = {}

    def number(term: Scalar) -> Any:
        if not isinstance(term, Term):
            return term
        if term in values:
            return values[term]
        if term not in done:
            result = term if term.op in ("symbol", "function") else _construct(term, [number(arg) for arg in term.args])
            done[term] = missing(result) if isinstance(result, Term) else result
        return done[term]

    return number(value)


def evaluate_each(value: Scalar, rows: Sequence[Values]) -> list[Any]:
    """`evaluate` for each row. Sums and their comparisons, which most terms are, take one pass for all the rows."""
    if not isinstance(value, Term):
        return [value] * len(rows)
    if value.op == "symbol":
        return [row.get(value, 0) for row in rows]
    if value.op not in ("sum", "nonnegative", "and"):
        return [evaluate(value, row) for row in rows]
    parts = zip(*(evaluate_each(arg, rows) for arg in value.args), strict=True)
    if value.op == "sum":
        return [sum(map(mul, value.data[1], each), value.data[0]) for each in parts]
    return [all(each) if value.op == "and" else each[0] >= 0 for each in parts]


def substitute(value: _T, replacements: Values) -> _T | int:
    """Put values in for terms, and simplify. Each term that is replaced holds a symbol."""
    if not isinstance(value, Term):
        return value
    touched = symbols_of(*replacements)
    done: dict[Term, Any] = dict(replacements)

    def rebuilt(term: Scalar) -> Any:
        if not isinstance(term, Term) or touched.isdisjoint(term.symbols):
            return term
        if term not in done:
            done[term] = _construct(term, [rebuilt(arg) for arg in term.args])
        return done[term]

    return cast("_T", rebuilt(value))


def _construct(term: Term, args: list[Any]) -> Any:
    match term.op:
        case "symbol":
            return term
        case "sum":
            return weighted_sum(term.data[0], term.data[1], args)
        case "apply":
            result = operators.apply(term.data, *args)  # the floor of a NaN is a NaN, where an integer must stand
            return operators.as_int(result) if term.kind is Kind.INT and isinstance(result, float) else result
        case "function":
            return function(term.data[0], args, term.kind, term.data[1], term.low, term.high)
    return _CONSTRUCTORS[term.op](*args)


def show(value: Scalar, depth: int = 6) -> str:
    """A term as Python-like text."""
    if not isinstance(value, Term):
        return str(value)
    if isinstance(value, Symbol):
        return value.name.partition("#")[0]
    if depth == 0:
        return "..."
    args = [show(arg, depth - 1) for arg in value.args]
    tight = [f"({text})" if " " in text and not text.endswith(")") else text for text in args]
    match value.op:
        case "sum":
            constant, coefficients = linear(value)
            pieces = [
                (n, text if abs(n) == 1 else f"{abs(n)} * {text}")
                for n, text in zip(coefficients.values(), args, strict=True)
            ]
            pieces.sort(key=lambda piece: piece[0] < 0)
            pieces += [(constant, str(abs(constant)))] * bool(constant)
            return " ".join(f"{'-' if n < 0 else '+'} {text}" for n, text in pieces).removeprefix("+ ")
        case "product" | "//" | "%" | "&" | "|" | "^" | "and" | "or":
            return f" {'*' if value.op == 'product' else value.op} ".join(tight)
        case "nonnegative" | "zero":
            return f"{args[0]} {'==' if value.op == 'zero' else '>='} 0"
        case "choose":
            return f"{args[1]} if {args[0]} else {args[2]}"
    name = value.data[0] if value.op == "function" else value.data or value.op
    return f"{name}({', '.join(args)})"
