"""Lifts barriers out of a guard, so that every thread reaches them and only the work between them is guarded."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, groupby

import libcst as cst

from warplint.fixes.bindings import assigned_in, behind
from warplint.fixes.code import Code, expression, names_in, nodes_in, operand, walk
from warplint.fixes.kernel_code import (
    has_barrier,
    is_allocation,
    is_barrier,
    is_in_kernel,
    is_pure,
    sole_statement,
    under,
)
from warplint.fixes.proposal import NEEDS_ALL_THREADS, Changes, Proposal
from warplint.fixes.workspace import Workspace
from warplint.results import Finding

Statements = Sequence[cst.BaseStatement]

_SPACE = cst.SimpleWhitespace(" ")
_OPPOSITE: dict[type[cst.BaseCompOp], type[cst.BaseCompOp]] = {
    cst.LessThan: cst.GreaterThanEqual,
    cst.GreaterThanEqual: cst.LessThan,
    cst.GreaterThan: cst.LessThanEqual,
    cst.LessThanEqual: cst.GreaterThan,
    cst.Equal: cst.NotEqual,
    cst.NotEqual: cst.Equal,
}


def lift_out_of_branch(finding: Finding, workspace: Workspace) -> Iterator[Proposal]:
    code = workspace.code(finding.place.path)
    if code and (call := code.at(finding.place, cst.Call)):
        for guard in code.statements_around(call):
            if isinstance(guard, cst.If) and isinstance(guard.body, cst.IndentedBlock):
                if changes := lifted(code, guard, guard.body.body):
                    safe = not guard.orelse and _is_straight(guard.body.body) and is_in_kernel(code, call, finding)
                    yield Proposal("Lift the barrier out of the guard", code, changes, safe, NEEDS_ALL_THREADS)


def return_after_barriers(finding: Finding, workspace: Workspace) -> Iterator[Proposal]:
    code = workspace.code(finding.place.path)
    if not code or not (call := code.at(finding.place, cst.Call)) or not code.statements_around(call):
        return
    body = code.block_of(code.statements_around(call)[-1])
    last = max((at for at, each in enumerate(body) if has_barrier(each)), default=0)
    for at, guard in enumerate(body[:last]):
        if isinstance(guard, cst.If) and isinstance(sole_statement(guard.body), cst.Return) and not guard.orelse:
            between = body[at + 1 : last + 1]
            setup, leaves = _lasting(code, guard, between, "done")
            stays = expression(f"not {operand(leaves)}") if setup else _negated(code, leaves)
            if work := _Split(stays, _steering(between)).of(between):
                moved = guard
                if setup:
                    moved = guard.with_changes(test=leaves, whitespace_before_test=_SPACE, leading_lines=())
                changes: Changes = {**dict.fromkeys(between, ()), guard: [*setup, *work, moved]}
                title = "Return only after the last barrier"
                safe = _is_straight(between) and is_in_kernel(code, call, finding)
                yield Proposal(title, code, changes, safe, NEEDS_ALL_THREADS)


def lifted(code: Code, guard: cst.If, body: Statements) -> Changes:
    """The guard, with `body` in place of its own, cut at each barrier. Nothing if it cannot be cut."""
    setup, test = _lasting(code, guard, [guard], "active")
    work = _Split(test, _steering(body)).of(body)
    if guard.orelse:
        if isinstance(guard.orelse, cst.If) or not _is_straight(body):
            return {}
        work = _with_else(test, body, guard.orelse)
    if not work:
        return {}
    first, *rest = work
    if isinstance(first, cst.If) and first.test is test:  # it takes over the guard's comments
        inner, *others = first.body.body
        block = guard.body.with_changes(body=[inner.with_changes(leading_lines=first.leading_lines), *others])
        first = first.with_changes(body=block, leading_lines=[] if setup else guard.leading_lines)
    elif not setup:
        first = first.with_changes(leading_lines=[*guard.leading_lines, *getattr(first, "leading_lines", ())])
    return {guard: [*setup, first, *rest]}


def _is_straight(statements: Statements) -> bool:
    return all(is_barrier(each) or not has_barrier(each) for each in statements)


def _with_else(test: cst.BaseExpression, body: Statements, orelse: cst.Else) -> list[cst.BaseStatement]:
    """Both arms cut at their barriers, which they must have equally many of, unless the `else` has none."""
    if not isinstance(orelse.body, cst.IndentedBlock) or not _is_straight(orelse.body.body):
        return []
    ours, theirs = _stretches(body), _stretches(orelse.body.body)
    if len(theirs) not in (1, len(ours)):
        return []
    barriers = [[each] for each in body if is_barrier(each)]
    work: list[cst.BaseStatement] = []
    for at, (own, barrier) in enumerate(zip(ours, [*barriers, []], strict=True)):
        other = theirs[at] if at < len(theirs) else []
        if own:
            arm = orelse.with_changes(body=orelse.body.with_changes(body=other)) if at == 0 else None
            arm = arm or cst.Else(cst.IndentedBlock(other))
            work.append(under(test, own).with_changes(orelse=arm if other else None))
        elif other:
            work.append(under(expression(f"not {operand(test)}"), other))
        work += barrier
    return work


def _stretches(statements: Statements) -> list[list[cst.BaseStatement]]:
    found: list[list[cst.BaseStatement]] = [[]]
    for each in statements:
        if is_barrier(each):
            found.append([])
        else:
            found[-1].append(each)
    return found


def _lasting(
    code: Code, guard: cst.If, statements: Statements, word: str
) -> tuple[list[cst.BaseStatement], cst.BaseExpression]:
    """The guard's test in a form that can be asked again after the statements, and the assignment that this takes."""
    if is_pure(walk(guard.test)) and names_in(guard.test).isdisjoint(assigned_in(*statements)):
        return [], guard.test
    taken = names_in(code.function_of(guard) or code.module)
    name = cst.Name(next(each for number in count(1) if (each := f"{word}{number if number > 1 else ''}") not in taken))
    return [cst.SimpleStatementLine([cst.Assign([cst.AssignTarget(name)], guard.test)], guard.leading_lines)], name


def _negated(code: Code, test: cst.BaseExpression) -> cst.BaseExpression:
    match test:
        case cst.UnaryOperation(cst.Not(), inner):
            return inner
        case cst.BooleanOperation(left, cst.Or(), right):
            return cst.BooleanOperation(_negated(code, left), cst.And(), _negated(code, right))
        case cst.Comparison(left, [cst.ComparisonTarget(operator, right)]) if type(operator) in _OPPOSITE:
            if is_pure(behind(code, test)):  # data may hold NaN, for which `<` and `>=` are both false
                return cst.Comparison(left, [cst.ComparisonTarget(_OPPOSITE[type(operator)](), right)])
    return expression(f"not {operand(test)}")


def _header(statement: cst.CSTNode) -> cst.BaseExpression | None:
    return statement.iter if isinstance(statement, cst.For) else getattr(statement, "test", None)


def _steering(statements: Statements) -> set[str]:
    """The names that decide how often a barrier among the statements is reached. All threads must compute these."""
    inside = [each for statement in statements for each in walk(statement) if isinstance(each, cst.BaseStatement)]
    names = {name for each in inside if (header := _header(each)) and has_barrier(each) for name in names_in(header)}
    lines = [each for each in inside if isinstance(each, cst.SimpleStatementLine)]
    while more := {name for line in lines if assigned_in(line) & names for name in names_in(line)} - names:
        names |= more
    return names


@dataclass
class _Split:
    test: cst.BaseExpression
    steering: set[str]

    def of(self, statements: Statements) -> list[cst.BaseStatement]:
        """The statements under the test, but for those that all threads must run. Nothing if one of those cannot."""
        result: list[cst.BaseStatement] = []
        for for_all, run in groupby(statements, self._is_for_all):
            group = list(run)
            parts = [self._for_all(each) for each in group] if for_all else [under(self.test, group)]
            if None in parts:
                return []
            result += filter(None, parts)
        return result

    def _is_for_all(self, statement: cst.BaseStatement) -> bool:
        return has_barrier(statement) or _allocates(statement) or bool(assigned_in(statement) & self.steering)

    def _for_all(self, statement: cst.BaseStatement) -> cst.BaseStatement | None:
        if isinstance(statement, cst.SimpleStatementLine):
            return statement if is_barrier(statement) or _allocates(statement) or is_pure(walk(statement)) else None
        header, block = _header(statement), getattr(statement, "body", None)
        if not header or not is_pure(walk(header)) or getattr(statement, "orelse", None):
            return None
        if isinstance(block, cst.IndentedBlock) and (body := self.of(block.body)):
            return statement.with_changes(body=block.with_changes(body=body))
        return None


def _allocates(statement: cst.BaseStatement) -> bool:
    return isinstance(statement, cst.SimpleStatementLine) and any(map(is_allocation, nodes_in(statement, cst.Call)))
