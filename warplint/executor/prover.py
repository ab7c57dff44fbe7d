"""Settles easy questions without the solver, by putting bounds in for one unknown after another."""

from __future__ import annotations

from functools import lru_cache
from math import inf
from typing import NamedTuple

from warplint import terms
from warplint.executor.solver import Effort
from warplint.terms import Int, Role, Symbol, Term, Truth
from warplint.terms.term import factors, from_linear, monomial_of

MAX_DEPTH = 7
MAX_TRIES = 50
KERNEL_TRIES = 8000  # after so many in all, each claim gets only a few
FEW_TRIES = 4
_ROLE_ORDER = {Role.ROUND: 0, Role.THREAD: 1, Role.BLOCK: 2}
Weights = dict[Term, int]


class _Bound(NamedTuple):
    """A term that is not negative, as it bounds one of its atoms."""

    term: Term
    constant: int
    weights: Weights
    own: Int  # the atom's coefficient


class Prover:
    """What it proves is true. What it fails to prove may be true as well."""

    def __init__(self, *facts: Truth, effort: Effort | None = None) -> None:
        self.effort = effort or Effort()
        self.known = dict.fromkeys(part for fact in facts for part in terms.conjuncts(fact))
        self.bounds: dict[Term, list[_Bound]] = {}
        self.tries = 0
        self._answers: dict[Int, bool] = {}
        for part in reversed(self.known):
            for atom, bound in _learnt_from(part):
                self.bounds.setdefault(atom, []).append(bound)

    def proves(self, claim: Truth) -> bool:
        if not isinstance(claim, Term):
            return claim
        if claim in self.known:
            return True
        if claim.op in ("and", "or"):
            return (all if claim.op == "and" else any)(map(self.proves, terms.parts(claim)))
        if claim.op == "not" and (inner := terms.parts(claim)[0]).op == "zero":
            value = terms.operands(inner)[0]
            return self.nonnegative(value - 1) or self.nonnegative(-1 - value)
        return claim.op == "nonnegative" and self.nonnegative(terms.operands(claim)[0])

    def nonnegative(self, value: Int) -> bool:
        if value not in self._answers:
            self.tries = allowed = MAX_TRIES if self.effort.tries < KERNEL_TRIES else FEW_TRIES
            self._answers[value] = self._search(*terms.linear(value), MAX_DEPTH, ())
            self.effort.tries += allowed - self.tries
        return self._answers[value]

    def _search(self, constant: int, weights: Weights, depth: int, used: tuple[Term, ...]) -> bool:
        low: float = constant
        high: float = constant
        for monomial, weight in weights.items():
            low += weight * (monomial.low if weight > 0 else monomial.high)
            high += weight * (monomial.high if weight > 0 else monomial.low)
        if low >= 0 or high < 0 or not depth or self.tries <= 0:
            return low >= 0
        self.tries -= 1
        multiplied = {atom for monomial in weights if monomial.op == "product" for atom in factors(monomial)}
        for atom in sorted({*multiplied, *(each for each in weights if each.op != "product")}, key=_urgency)[:2]:
            slope = terms.split(from_linear(0, weights), atom)[0] if atom in multiplied else weights[atom]
            least, most = terms.bounds(slope)
            if least < 0 < most:
                continue
            sign = 1 if least >= 0 else -1
            for bound in (*self.bounds.get(atom, ()), *_own_bounds(atom)):
                if bound.term not in used and (rest := _without(constant, weights, slope, sign, bound)):
                    if self._search(*rest, depth - 1, (*used, bound.term)):
                        return True
            if atom.op in ("min", "max", "choose") and atom.symbols:
                if self._each_case(from_linear(constant, weights), atom, depth, used):
                    return True
        return False

    def _each_case(self, value: Int, atom: Term, depth: int, used: tuple[Term, ...]) -> bool:
        *_, left, right = terms.operands(atom)
        smaller = terms.at_most(left, right) if atom.op == "min" else terms.at_most(right, left)
        condition = terms.truth(atom.args[0]) if atom.op == "choose" else smaller
        for holds, arm in ((condition, left), (terms.negate(condition), right)):
            if holds is not False and terms.negate(holds) not in self.known:
                case = Prover(*self.known, holds)
                case.tries = self.tries - 2
                proved = case._search(*terms.linear(terms.substitute(value, {atom: arm})), depth - 1, used)
                self.tries = case.tries
                if not proved:
                    return False
        return True


def _without(constant: int, weights: Weights, slope: Int, sign: int, bound: _Bound) -> tuple[int, Weights] | None:
    """A value less a multiple of `bound` that cancels its atom. If that is not negative, nor is the value."""
    if isinstance(bound.own, Term):
        return terms.linear(from_linear(constant, weights) - bound.term) if bound.own is slope else None
    if (scale := bound.own * sign) <= 0:
        return None
    if isinstance(slope, Term):
        return terms.linear(from_linear(constant, weights) * scale - bound.term * (slope * sign) + scale - 1)
    rest = {monomial: weight * scale for monomial, weight in weights.items()}
    for monomial, weight in bound.weights.items():
        if total := rest.pop(monomial, 0) - weight * slope * sign:
            rest[monomial] = total
    return constant * scale - bound.constant * slope * sign + scale - 1, rest


def _as_bounds(*values: Int) -> list[tuple[Term, _Bound]]:
    found = []
    for value in values:
        if isinstance(value, Term):
            constant, weights = terms.linear(value)
            nonlinear = any(monomial.op == "product" for monomial in weights)
            for atom in dict.fromkeys(atom for monomial in weights for atom in factors(monomial)):
                own = terms.split(value, atom)[0] if nonlinear else weights[atom]
                found.append((atom, _Bound(value, constant, weights, own)))
    return found


@lru_cache(maxsize=8192)
def _learnt_from(fact: Term) -> list[tuple[Term, _Bound]]:
    if fact.op not in ("nonnegative", "zero"):
        return []
    value = terms.operands(fact)[0]
    found = _as_bounds(value, -value if fact.op == "zero" else 0)
    quotients = dict.fromkeys(atom for atom, _ in found if atom.op == "//")  # they bound their dividends too
    return found + [pair for atom in quotients for pair in _as_bounds(*_by_definition(atom)) if pair[0] is not atom]


@lru_cache(maxsize=8192)
def _own_bounds(atom: Term) -> list[_Bound]:
    ends = [atom - int(atom.low) if atom.low > -inf else 0, int(atom.high) - atom if atom.high < inf else 0]
    return [bound for each, bound in _as_bounds(*_by_definition(atom), *ends) if each is atom]


def _by_definition(atom: Term) -> list[Int]:
    """Terms that are not negative because of what the atom is. A divisor is taken not to be zero."""
    if atom.op in ("//", "%") and terms.bounds(divisor := terms.operands(atom)[1])[0] >= 0:
        remainder = atom if atom.op == "%" else terms.operands(atom)[0] - atom * divisor
        return [remainder, divisor - 1 - remainder]
    if atom.op in ("min", "max"):
        return [(side - atom) * (1 if atom.op == "min" else -1) for side in terms.operands(atom)]
    return []


@lru_cache(maxsize=8192)
def _urgency(atom: Term) -> tuple[int, int, int]:
    """What varies fastest goes first, and a compound before the symbols inside it."""
    role = min((_ROLE_ORDER.get(symbol.role, 3) for symbol in atom.symbols), default=3)
    return 0 if role < 3 and not isinstance(atom, Symbol) else role + 1, isinstance(atom, Symbol), atom.order


def _rows_and_rest(value: Int, twins: dict[Symbol, Symbol], prover: Prover) -> tuple[Int, Int] | None:
    """`value` as `rows * width + rest`, where `width` is a product of sizes, and `rest` stays under it."""
    moving, (constant, weights) = {*twins, *twins.values()}, terms.linear(value)
    widths = {
        monomial: monomial_of(atom for atom in factors(monomial) if moving.isdisjoint(atom.symbols))
        for monomial in weights
        if not moving.isdisjoint(monomial.symbols)
    }
    width = max((each for each in widths.values() if isinstance(each, Term)), key=lambda each: each.size, default=None)
    if width is None or width.low < 0:
        return None
    wide = {monomial: weight for monomial, weight in weights.items() if widths.get(monomial) is width}
    rest = from_linear(constant, {monomial: weight for monomial, weight in weights.items() if monomial not in wide})
    if not (prover.nonnegative(width - 1 - rest) and prover.nonnegative(width - 1 + rest)):
        return None
    rows = (n * monomial_of(atom for atom in factors(part) if atom not in factors(width)) for part, n in wide.items())
    return sum(rows, 0), rest


def forced_equal(left: Int, right: Int, twins: dict[Symbol, Symbol], prover: Prover) -> dict[Symbol, Symbol] | None:
    """The twins in `right` that must equal their symbols in `left` if the two are equal. None if they cannot be.

    An index such as `row * width + column` is a number in mixed radix: where the rest stays under one step of a
    digit, equal indices have equal digits.
    """
    same: dict[Symbol, Symbol] = {}
    if pair := _rows_and_rest(left - right, twins, prover):
        halves = [forced_equal(half, 0, twins, prover) for half in pair]
        return None if halves[0] is None or halves[1] is None else halves[0] | halves[1]
    while isinstance(difference := left - right, Term):
        for symbol, twin in twins.items():
            if twin in same or symbol not in difference.symbols:
                continue
            step, _ = terms.split(difference, symbol)
            rest = difference - step * (symbol - twin)
            if step == 0 or not terms.symbols_of(rest, step).isdisjoint((symbol, twin)):
                continue
            size = step if terms.bounds(step)[0] >= 0 else -step
            if prover.nonnegative(size - 1 - rest) and prover.nonnegative(size - 1 + rest):
                same[twin] = symbol
                left, right = rest, 0
                break
        else:
            return None if prover.proves(terms.unequal(difference, 0)) else same
    return same if difference == 0 else None
