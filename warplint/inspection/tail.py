"""Counts the threads of a launch that lie past the end of its data."""

from __future__ import annotations

from itertools import product
from math import prod

from warplint import terms
from warplint.executor.inputs import exposed
from warplint.executor.subject import Subject
from warplint.executor.trace import Access
from warplint.host.binding import substituted
from warplint.terms import Int, Symbol, Term

MAX_POINTS = 200_000
Weights = frozenset[tuple[Term, int]]


def tail_threads(subject: Subject) -> int | None:
    """Those that a guard on their place in the grid, or an array's end, keeps from every store of their own.

    A kernel with no such store is judged by its loads. None where the limits are not linear.
    """
    trace, setup = subject.trace, subject.setup
    pairs = zip((*trace.thread, *trace.block), (*setup.block, *setup.grid), strict=True)
    ranges: dict[Term, int] = {each: terms.evaluate(size, {}) for each, size in pairs if isinstance(each, Term)}
    spread = [each for each in trace.accesses if each.buffer.space == "global" and _is_spread(subject, each)]
    accesses = [each for each in spread if each.kind == "write"] or spread
    counts = [_within(limits, ranges) for limits in {_limits(subject, each) for each in accesses}]
    if None in counts:
        return None
    return prod(ranges.values()) - max((count or 0 for count in counts), default=prod(ranges.values()))


def _is_spread(subject: Subject, access: Access) -> bool:
    symbols, trace = exposed(access.cell.address), subject.trace
    return all(not group or not group.isdisjoint(symbols) for group in (trace.thread_symbols, trace.block_symbols))


def _limits(subject: Subject, access: Access) -> frozenset[Int]:
    """Values that are not negative in a thread within the data."""
    first_round = dict.fromkeys(access.rounds, 0)
    fits = [terms.less(index.value, index.length) for index in access.cell.indices]
    blocks = subject.trace.block_symbols
    tests = [part for test in (access.mask, *fits) for part in terms.conjuncts(substituted(test, first_round))]
    return frozenset(
        terms.operands(test)[0]
        for test in tests
        if test.op == "nonnegative" and not test.traits and (not blocks or not blocks.isdisjoint(test.symbols))
    )


def _within(limits: frozenset[Int], ranges: dict[Term, int]) -> int | None:
    tightest: dict[Weights, int] = {}
    curved = False
    for limit in limits:
        constant, weights = terms.linear(limit)
        if not all(isinstance(part, Symbol) and part in ranges for part in weights):
            curved = True
        elif max(weights.values()) < 0:  # the others are lower bounds, as at the edge of a stencil
            key = frozenset(weights.items())
            tightest[key] = min(constant, tightest.get(key, constant))
    used = [symbol for weights in tightest for symbol, _ in weights]
    if len(used) > len(set(used)) or (curved and not tightest):
        return None
    count = prod(size for symbol, size in ranges.items() if symbol not in used)
    for key, constant in tightest.items():
        *rest, (longest, step) = sorted((ranges[symbol], -weight) for symbol, weight in key)
        if prod(size for size, _ in rest) > MAX_POINTS:
            return None
        starts = map(sum, product(*(range(0, size * stride, stride) for size, stride in rest)))
        count *= sum(min(max((constant - start) // step + 1, 0), longest) for start in starts)
    return count
