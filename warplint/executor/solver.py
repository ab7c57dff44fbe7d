"""The one door to z3. A query has three outcomes, and its budget counts work, so every machine agrees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from functools import cached_property
from typing import Any

from warplint import terms
from warplint.executor.smt import Script
from warplint.terms import Scalar, Term, Truth

QUERY_BUDGET = 300_000
NONLINEAR_BUDGET = 100_000
QUERY_COST = 10_000
KERNEL_BUDGET = 8_000_000


class Outcome(Enum):
    IMPOSSIBLE = auto()
    UNDECIDED = auto()


Solution = dict[Term, Scalar]


@dataclass
class Effort:
    """The work that one kernel has taken so far. Each kind has a budget."""

    solving: int = 0
    tries: int = 0  # of the prover
    steps: int = 0  # of replays
    overruns: int = 0  # the replays that ran out of them


class Solver:
    """Make one for each kernel: a context remembers earlier queries, and they could sway its answers."""

    def __init__(self) -> None:
        self.effort = Effort()
        self._answers: dict[tuple[Truth, ...], Solution | Outcome] = {}

    @cached_property
    def _context(self) -> Any:
        import z3

        return z3.Context()

    def solve(self, conditions: Truth, wishes: Sequence[Truth] = ()) -> Solution | Outcome:
        """Values for the symbols and functions. As many `wishes` hold as can, the first ones first."""
        if not isinstance(conditions, Term):
            return {} if conditions else Outcome.IMPOSSIBLE
        key = (conditions, *wishes)
        if key not in self._answers:
            self._answers[key] = self._ask(conditions, [wish for wish in wishes if isinstance(wish, Term)])
        return self._answers[key]

    def _ask(self, conditions: Term, wishes: list[Term]) -> Solution | Outcome:
        import z3

        if self.effort.solving > KERNEL_BUDGET:
            return Outcome.UNDECIDED
        script = Script(conditions, wishes)
        solver = z3.SimpleSolver(ctx=self._context)
        solver.set("rlimit", NONLINEAR_BUDGET if script.nonlinear else QUERY_BUDGET)
        solver.from_string(script.text)
        answer = solver.check()
        self.effort.solving += QUERY_COST + len(script.text) + (QUERY_BUDGET if answer == z3.unknown else 0)
        if answer != z3.sat:
            return Outcome.IMPOSSIBLE if answer == z3.unsat else Outcome.UNDECIDED
        model, granted = solver.model(), list[Any]()
        for number in range(len(wishes)):
            wish = z3.Bool(f"wish{number}", self._context)
            if solver.check(*granted, wish) == z3.sat:
                model, granted = solver.model(), [*granted, wish]
        makers = {terms.Kind.INT: z3.Int, terms.Kind.BOOL: z3.Bool, terms.Kind.FLOAT: z3.Real}
        constants = {term: makers[term.kind](name, self._context) for term, name in script.unknowns.items()}
        return {term: _number(model.eval(each, model_completion=True), term.kind) for term, each in constants.items()}


def _number(value: Any, kind: terms.Kind) -> Scalar:
    if kind is terms.Kind.BOOL:
        return bool(value)
    if kind is terms.Kind.INT:
        return int(value.as_long())
    exact = value.approx(10) if hasattr(value, "approx") else value
    return float(Fraction(exact.numerator_as_long(), exact.denominator_as_long()))
