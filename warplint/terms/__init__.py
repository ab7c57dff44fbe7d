"""Symbolic integers, truths and floats. Every constructor also takes plain numbers, and then returns one."""

from warplint.terms.integers import (
    bit_and,
    bit_or,
    bit_xor,
    ceil_div,
    floor_div,
    maximum,
    minimum,
    modulo,
    product,
    recombined,
    shift_left,
    shift_right,
)
from warplint.terms.logic import all_of, any_of, at_least, at_most, conjuncts, equal, less, negate, unequal
from warplint.terms.operators import apply, as_int, choose, truth
from warplint.terms.rewrite import Values, evaluate, evaluate_each, show, substitute, subterms
from warplint.terms.term import (
    Int,
    Kind,
    Role,
    Scalar,
    Symbol,
    Term,
    Trait,
    Truth,
    bounds,
    by_order,
    function,
    kind_of,
    linear,
    operands,
    part_with,
    parts,
    split,
    symbol,
    symbols_of,
    traits_of,
)

__all__ = [
    "Int", "Kind", "Role", "Scalar", "Symbol", "Term", "Trait", "Truth", "all_of", "any_of", "apply", "as_int",
    "at_least", "at_most", "bit_and", "bit_or", "bit_xor", "bounds", "ceil_div", "choose", "conjuncts", "equal",
    "floor_div", "function", "kind_of", "less", "linear", "maximum", "minimum", "modulo", "negate", "product",
    "shift_left", "shift_right", "show", "substitute", "subterms", "symbol", "symbols_of", "traits_of", "truth",
    "unequal", "Values", "evaluate",
    "evaluate_each", "part_with", "by_order", "split", "operands", "recombined", "parts",
]  # fmt: skip
