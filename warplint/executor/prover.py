"""Settles easy questions without the solver, by putting bounds in for one unknown after another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import inf

from warplint import terms
from warplint.terms import Int, Role, Symbol, Term, Truth
from warplint.terms.term import factors

MAX_DEPTH = 7
MAX_TRIES = 60
_ROLE_ORDER = {Role.ROUND: 0, Role.THREAD: 1, Role.BLOCK: 2}


class Prover:
    """What it proves is true. What it fails to prove may be true as well."""

    def __init__(self, *facts: Truth) -> None:
        self.known = {part for fact in facts for part in terms.conjuncts(fact)}
        self.bounds: dict[Term, list[Term]] = {}  # for each unknown, the nonnegative terms that hold it
        self.tries = 0
        for part in (part for fact in facts for part in terms.conjuncts(fact)):
            if part.op in ("nonnegative", "zero") and isinstance(value := part.args[0], Term):
                for side in (value, -value) if part.op == "zero" else (value,):
                    self._learn(side)

    def _learn(self, value: Int) -> None:
        if isinstance(value, Term):
            for atom in _atoms(value):
                if atom not in self.bounds:
                    self.bounds[atom] = []
                    for bound in _by_definition(atom) if atom.op == "//" else ():  # they bound the dividend too
                        for inner in _atoms(bound):
                            self.bounds.setdefault(inner, []).extend([bound] * (inner is not atom))
                self.bounds[atom].insert(0, value)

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
        self.tries = MAX_TRIES
        return self._search(value, MAX_DEPTH, ())

    def _search(self, value: Int, depth: int, used: tuple[Term, ...]) -> bool:
        low, high = terms.bounds(value)
        if low >= 0 or high < 0 or not depth or self.tries <= 0:
            return low >= 0
        assert isinstance(value, Term)
        self.tries -= 1
        for atom in sorted(_atoms(value), key=_urgency)[:2]:
            weight, _ = terms.split(value, atom)
            least, most = terms.bounds(weight)
            if least < 0 < most:
                continue
            sign = 1 if least >= 0 else -1
            for bound in self._bounds_of(atom):
                own, _ = terms.split(bound, atom)
                if bound in used:
                    continue
                if isinstance(own, int) and own * sign > 0:  # value * |own| - bound * |weight| has no such atom
                    rest = value * (own * sign) - bound * (weight * sign)
                    if self._search(rest + (own * sign - 1), depth - 1, (*used, bound)):
                        return True
                elif own is weight and self._search(value - bound, depth - 1, (*used, bound)):
                    return True
            if atom.op in ("min", "max", "choose") and self._each_case(value, atom, depth, used):
                return True
        return False

    def _each_case(self, value: Term, atom: Term, depth: int, used: tuple[Term, ...]) -> bool:
        *_, left, right = terms.operands(atom)
        condition = (
            terms.truth(atom.args[0])
            if atom.op == "choose"
            else terms.at_most(*((left, right) if atom.op == "min" else (right, left)))
        )
        for holds, arm in ((condition, left), (terms.negate(condition), right)):
            if holds is not False and terms.negate(holds) not in self.known:
                case = Prover(holds)
                case.known |= self.known
                for key, bounds in self.bounds.items():
                    case.bounds[key] = case.bounds.get(key, []) + bounds
                case.tries = self.tries
                proved = case._search(terms.substitute(value, {atom: arm}), depth - 1, used) if atom.symbols else False
                self.tries = case.tries
                if not proved:
                    return False
        return True

    def _bounds_of(self, atom: Term) -> Iterator[Term]:
        ends = [atom - int(atom.low) if atom.low > -inf else 0, int(atom.high) - atom if atom.high < inf else 0]
        yield from self.bounds.get(atom, ())
        yield from _by_definition(atom)
        yield from (bound for bound in ends if isinstance(bound, Term))


def _by_definition(atom: Term) -> list[Term]:
    """Terms that are not negative because of what the atom is. A divisor is taken not to be zero."""
    implied: list[Int] = []
    if atom.op in ("//", "%") and terms.bounds(divisor := terms.operands(atom)[1])[0] >= 0:
        remainder = atom if atom.op == "%" else terms.operands(atom)[0] - atom * divisor
        implied = [remainder, divisor - 1 - remainder]
    elif atom.op in ("min", "max"):
        implied = [(side - atom) * (1 if atom.op == "min" else -1) for side in terms.operands(atom)]
    return [bound for bound in implied if isinstance(bound, Term)]


def _atoms(value: Term) -> Iterable[Term]:
    return dict.fromkeys(atom for monomial in terms.linear(value)[1] for atom in factors(monomial))


def _urgency(atom: Term) -> tuple[int, int, int]:
    """What varies fastest goes first, and a compound before the symbols inside it."""
    role = min((_ROLE_ORDER.get(symbol.role, 3) for symbol in atom.symbols), default=3)
    return 0 if role < 3 and not isinstance(atom, Symbol) else role + 1, isinstance(atom, Symbol), atom.order


def forced_equal(left: Int, right: Int, twins: dict[Symbol, Symbol], prover: Prover) -> dict[Symbol, Symbol] | None:
    """The twins in `right` that must equal their symbols in `left` if the two are equal. None if they cannot be.

    An index such as `row * width + column` is a number in mixed radix: where the rest stays under one step of a
    digit, equal indices have equal digits.
    """
    same: dict[Symbol, Symbol] = {}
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
