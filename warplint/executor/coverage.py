"""Finds a cell that no thread writes. The solver is poor at "for all", so each write is solved for its writer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from math import inf

from warplint import terms
from warplint.executor.search import Example, Search, Twins, Undecided
from warplint.executor.trace import Access, axis_of
from warplint.host.binding import substituted
from warplint.ir.arrays import View
from warplint.terms import Int, Role, Symbol, Term, Truth
from warplint.terms.term import factors

MAX_REFINEMENTS = 8
Solved = dict[Symbol, Int]


@dataclass
class Writer:
    """A write by any thread. `twins` are its own symbols, and `counts` says when it comes in time."""

    access: Access
    twins: Twins
    grid: Sequence[Int]  # of its launch
    counts: Truth = True

    def in_grid(self, twin: Symbol, value: Int) -> Truth:
        return twin.role is not Role.BLOCK or terms.less(value, self.grid[axis_of(twin)])

    def equations(self, cell: View) -> list[tuple[Int, Int]]:
        own = self.access.cell
        pairs = zip(own.origin, cell.origin, strict=True) if own.frame == cell.frame else [(own.address, cell.address)]
        return [(terms.substitute(mine, self.twins), target) for mine, target in pairs]

    def writes(self, cell: View) -> Truth:
        same = (terms.equal(*pair) for pair in self.equations(cell))
        return terms.all_of(substituted(self.access.mask, self.twins), self.counts, *same)


def unwritten(
    search: Search, cell: View, mask: Truth, writers: Sequence[Writer], find: Callable[[Truth], Example | None]
) -> Example | None:
    """An example in which a thread under `mask` comes to `cell`, and none of `writers` writes it."""
    covered = []
    for own, writer in product((True, False), writers):
        covered.append(_covers(writer, cell, {}, own))
        if search.prover(mask).proves(covered[-1]):
            return None
    for _ in range(MAX_REFINEMENTS):
        if (example := find(terms.all_of(mask, *map(terms.negate, covered)))) is None:
            return None
        for writer in writers:
            if (solved := _writer_in(search, writer, cell, example)) is not None:
                rounds = {twin: value for twin, value in solved.items() if twin.role is Role.ROUND}
                beside = {
                    twin: own + solved[twin] - example.of(own)
                    for own, twin in writer.twins.items()
                    if own.role is Role.THREAD
                }
                covered += [_covers(writer, cell, known, False) for known in (rounds, beside, solved)]
                break
        else:
            return example
    raise Undecided


def _writer_in(search: Search, writer: Writer, cell: View, example: Example) -> Solved | None:
    claim = writer.writes(cell)
    own = set(writer.twins.values())
    fixed = {
        term: example.of(term)
        for term in terms.subterms([claim, *writer.grid])
        if term.op in ("symbol", "function") and term.symbols and own.isdisjoint(term.symbols)
    }
    claim = substituted(terms.all_of(claim, *(writer.in_grid(twin, twin) for twin in own)), fixed)
    if terms.traits_of(claim) & terms.Trait.DATA:
        return None  # whether it writes is up to the data, and the replay will tell
    solution = search.solver.solve(claim)
    return {twin: terms.as_int(solution.get(twin, 0)) for twin in own} if isinstance(solution, dict) else None


def _covers(writer: Writer, cell: View, known: Solved, like_reader: bool) -> Truth:
    """That one guess at the writing thread is right. What the index leaves open is the reader's own, or zero."""
    solved, unknown = dict(known), set(writer.twins.values())
    mask = substituted(writer.access.mask, writer.twins)
    equalities = [
        (terms.operands(part)[0], 0) for part in terms.conjuncts(mask) if part.op == "zero" and not part.traits
    ]
    remainders: dict[Int, Int] = {
        atom: -terms.linear(value)[0] for value, _ in equalities for atom in terms.linear(value)[1] if atom.op == "%"
    }
    equations = writer.equations(cell)
    for value, target in equations:  # `a[t // 32, t % 32]`: the second axis is needed to solve the first
        if isinstance(value, Term) and value.op == "%" and any(_has_quotient(each, value) for each, _ in equations):
            remainders[value] = target
    for value, target in (*(pair for pair in equations if pair[0] not in remainders), *equalities):
        _solve(terms.substitute(value, solved), target, unknown, solved, remainders)
    for symbol, twin in writer.twins.items():
        usable = like_reader and (symbol.role is not Role.ROUND or symbol in terms.symbols_of(writer.counts))
        solved.setdefault(twin, symbol if usable else 0)
    ranges: list[Truth] = []
    for twin, value in solved.items():
        ranges += [terms.at_least(value, 0), twin.high == inf or terms.at_most(value, int(twin.high))]
        ranges += [writer.in_grid(twin, value)]
    return terms.all_of(substituted(writer.writes(cell), solved), *ranges)


def _has_quotient(value: Int, remainder: Term) -> bool:
    return terms.floor_div(*terms.operands(remainder)) in terms.linear(value)[1]


def _solve(value: Int, target: Int, unknown: set[Symbol], solved: Solved, remainders: dict[Int, Int]) -> None:
    """Read `target` as a number in mixed radix whose digits are the unknowns of `value`."""
    atoms = {
        atom
        for monomial in terms.linear(value)[1]
        for atom in factors(monomial)
        if not unknown.isdisjoint(atom.symbols)
    }
    digits = []
    for atom in sorted(atoms, key=terms.by_order):
        step, value = terms.split(value, atom)
        if not unknown.isdisjoint(terms.symbols_of(step)):
            return
        if falls := terms.bounds(step)[1] <= 0:
            value += step * (int(atom.high) if atom.high < inf else 0)
        digits.append((-step if falls else step, atom, falls))
    rest = target - value
    digits.sort(
        key=lambda digit: (len(terms.symbols_of(digit[0])), terms.bounds(digit[0])[0], digit[1].high), reverse=True
    )
    for step, atom, falls in digits:
        digit = terms.floor_div(rest, step)
        rest = terms.modulo(rest, step)
        digit = (int(atom.high) if atom.high < inf else 0) - digit if falls else digit
        if isinstance(atom, Symbol):
            solved.setdefault(atom, digit)
        elif atom.op in ("//", "%"):
            inner, divisor = terms.operands(atom)
            if atom.op == "//":
                digit = digit * divisor + remainders.get(terms.modulo(inner, divisor), 0)
            elif isinstance(quotient := terms.floor_div(inner, divisor), Term):
                remainders[atom] = digit
                if quotient in atoms:
                    continue
            _solve(terms.substitute(inner, solved), digit, unknown - set(solved), solved, remainders)
