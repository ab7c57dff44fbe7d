"""Adds a guard for the threads past the end of an array, or corrects the one that lets them through."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import libcst as cst

from warplint.fixes.bindings import Binding, behind, bindings_of, sole_value
from warplint.fixes.code import Code, expression, names_in, nodes_in, operand, text_of, walk
from warplint.fixes.kernel_code import (
    Access,
    access_at,
    accesses_in,
    allocation_of,
    has_barrier,
    ids_behind,
    is_in_kernel,
    sole_statement,
    under,
)
from warplint.fixes.proposal import NEEDS_ALL_THREADS, Changes, Proposal
from warplint.fixes.workspace import Workspace
from warplint.results import Finding

# How an off-by-one comparison is mended, by whether the index is on its left and whether it keeps threads out.
_TIGHTER: dict[tuple[type[cst.BaseCompOp], bool, bool], type[cst.BaseCompOp]] = {
    (cst.LessThanEqual, True, False): cst.LessThan,
    (cst.GreaterThanEqual, False, False): cst.GreaterThan,
    (cst.GreaterThan, True, True): cst.GreaterThanEqual,
    (cst.LessThan, False, True): cst.LessThanEqual,
}


class _Limit(NamedTuple):
    """An index that must stay below the length of an axis."""

    position: str
    array: str
    axis: int

    @property
    def length(self) -> str:
        return f"{self.array}.shape[{self.axis}]"

    def test(self, exits: bool) -> str:
        return f"{self.position} {'>=' if exits else '<'} {self.length}"


class _Guard(NamedTuple):
    statement: cst.If
    exits: bool  # whether threads leave where its test holds, or else go in
    guarded: Sequence[cst.CSTNode]


def guard_tail(finding: Finding, workspace: Workspace) -> Iterator[Proposal]:
    code = workspace.code(finding.place.path)
    if not code:
        return
    places = [finding.place, *(each.place for each in finding.related if each.place.path == finding.place.path)]
    found = [access_at(code.at(place, cst.Subscript) or code.at(place, cst.Call)) for place in places]
    function = code.function_of(found[0].node) if found[0] else None
    if function:
        accesses = [each for each in found if each and code.function_of(each.node) is function]
        tail = _Tail(code, function, accesses, _guards_of(code, accesses[0].node))
        yield from tail.corrected_guards()
        if is_in_kernel(code, accesses[0].node, finding) and not allocation_of(code, accesses[0]):
            yield from tail.new_guards()


def _guards_of(code: Code, node: cst.CSTNode) -> list[_Guard]:
    guards = []
    for statement in code.statements_around(node):
        if isinstance(statement, cst.If) and statement.body in code.outwards(node):
            guards.append(_Guard(statement, False, statement.body.body))
        block = code.block_of(statement)
        for at, earlier in enumerate(block[: block.index(statement)]):
            if isinstance(earlier, cst.If) and isinstance(sole_statement(earlier.body), cst.Return | cst.Continue):
                guards.append(_Guard(earlier, True, block[at + 1 :]))
    return guards


def _comparisons(test: cst.CSTNode) -> Iterator[tuple[cst.BaseExpression, cst.ComparisonTarget]]:
    for chain in nodes_in(test, cst.Comparison):
        yield from zip([chain.left, *(each.comparator for each in chain.comparisons)], chain.comparisons, strict=False)


def _joined(limits: Iterable[_Limit], exits: bool) -> str:
    return (" or " if exits else " and ").join(limit.test(exits) for limit in dict.fromkeys(limits))


@dataclass
class _Tail:
    code: Code
    function: cst.FunctionDef
    accesses: list[Access]  # those that the finding names, its own first
    guards: list[_Guard]

    def corrected_guards(self) -> Iterator[Proposal]:
        for guard in self.guards:
            test, tighter = guard.statement.test, list(self._tighter_comparisons(guard))
            for group in [[each] for each in tighter] + [tighter] * (len(tighter) > 1):
                changes: Changes = {old: new for old, new, _ in group}
                safe = all(limit and self._drops_only_faults(guard, limit) for _, _, limit in group)
                yield Proposal("Correct the guard, which is off by one", self.code, changes, safe)
            wrong, right = (cst.And, cst.Or) if guard.exits else (cst.Or, cst.And)
            if len([left for left, _ in _comparisons(test) if self._feeds_index(left)]) > 1:
                joints = [each for each in walk(test) if isinstance(each, cst.And | cst.Or) and isinstance(each, wrong)]
                changes = {each: right(each.whitespace_before, each.whitespace_after) for each in joints}
                if changes:
                    title = f"Join the guard's tests with `{right.__name__.lower()}`"
                    yield Proposal(title, self.code, changes, rules_out=NEEDS_ALL_THREADS)

    def new_guards(self) -> Iterator[Proposal]:
        first = [(index, limit) for index, limit in self._limits(self.accesses[0]) if isinstance(index, cst.Name)]
        unguarded = [(index, limit) for index, limit in first if not any(self._guards_on(limit))]
        if unguarded and not has_barrier(self.function):
            yield from self._early_return(unguarded)
        for _, limit in first:
            for guard in self._guards_on(limit):
                yield from self._other_bound(guard, [limit])
        if len(first) > 1 and not unguarded:
            limits = [limit for _, limit in first]
            for guard in self._guards_on(limits[0]):
                yield from self._other_bound(guard, limits)
        if len(first) == len(unguarded):
            yield from self._guarded_statements()

    def _tighter_comparisons(self, guard: _Guard) -> Iterator[tuple[cst.CSTNode, cst.CSTNode, _Limit | None]]:
        for left, target in _comparisons(guard.statement.test):
            old: cst.BaseCompOp = target.operator
            for on_left, index, bound in ((True, left, target.comparator), (False, target.comparator, left)):
                if (new := _TIGHTER.get((type(old), on_left, guard.exits))) and self._feeds_index(index):
                    spaces = {name: getattr(old, name) for name in ("whitespace_before", "whitespace_after")}
                    length = self._length_meant_by(bound)
                    yield old, new(**spaces), _Limit(text_of(index), *length) if length else None

    def _feeds_index(self, node: cst.BaseExpression) -> bool:
        feeding = {text_of(each) for index in self.accesses[0].indices for each in behind(self.code, index)}
        return text_of(node) in feeding and bool(ids_behind(self.code, node))

    def _length_meant_by(self, bound: cst.BaseExpression) -> tuple[str, int] | None:
        """The array and axis, for `a.shape[1]` and its other spellings."""
        match sole_value(self.code, bound):
            case cst.Subscript(
                cst.Attribute(cst.Name(array), cst.Name("shape")), [cst.SubscriptElement(cst.Index(cst.Integer(axis)))]
            ):
                return array, int(axis, 0)
            case cst.Attribute(cst.Name(array), cst.Name("size")):
                return array, 0
            case cst.Call(cst.Name("len"), [cst.Arg(cst.Name(array))]):
                return array, 0
            case cst.Name() as name:
                match bindings_of(self.code, name):
                    case [Binding(_, cst.Attribute(cst.Name(array), cst.Name("shape")), _, int(item))]:
                        return array, item
        return None

    def _limits(self, access: Access) -> Iterator[tuple[cst.BaseExpression, _Limit]]:
        for axis, index in enumerate(access.indices):
            ids = ids_behind(self.code, index)
            in_rounds = any(isinstance(each.by, cst.For) for each in self._bindings_behind(index))
            if "threadIdx" in ids and ("blockIdx" in ids or in_rounds) and self._counts_up(index):
                yield index, _Limit(text_of(index), access.array, axis)

    def _bindings_behind(self, node: cst.CSTNode) -> list[Binding]:
        names = (each for each in behind(self.code, node) if isinstance(each, cst.Name))
        return [binding for name in names for binding in bindings_of(self.code, name)]

    def _counts_up(self, index: cst.BaseExpression) -> bool:
        """Whether an index is sums and products of ids. If it is not, a guard would only hide a wrong formula."""
        if not ids_behind(self.code, index):
            return True
        match sole_value(self.code, index):
            case cst.BinaryOperation(left, cst.Add() | cst.Multiply(), right):
                return self._counts_up(left) and self._counts_up(right)
            case cst.Name() as name:
                match bindings_of(self.code, name):
                    case [Binding(_, cst.BaseExpression() as unpacked, _, int())]:
                        return self._counts_up(unpacked)
            case cst.Attribute():
                return True
            case cst.Call(function):
                return "grid" in names_in(function)
        return False

    def _guards_on(self, limit: _Limit) -> Iterator[_Guard]:
        """Those that bound the index from above."""
        for guard in self.guards:
            low, high = (cst.LessThan | cst.LessThanEqual), (cst.GreaterThan | cst.GreaterThanEqual)
            before, after = (high, low) if guard.exits else (low, high)
            if any(
                (limit.position in names_in(left) and isinstance(target.operator, before))
                or (limit.position in names_in(target.comparator) and isinstance(target.operator, after))
                for left, target in _comparisons(guard.statement.test)
            ):
                yield guard

    def _early_return(self, unguarded: Sequence[tuple[cst.BaseExpression, _Limit]]) -> Iterator[Proposal]:
        body = self.code.block_of(self.code.statements_around(self.accesses[0].node)[-1])
        own = [limit for _, limit in unguarded]
        positions = {limit.position for limit in own}
        every = [limit for each in self.accesses for _, limit in self._limits(each) if limit.position in positions]
        for limits in (own, every):
            needed = positions | {limit.array for limit in limits}
            names = [name for name in nodes_in(self.function.body, cst.Name) if name.value in needed]
            holders = [self.code.statements_around(each.by) for name in names for each in bindings_of(self.code, name)]
            if any(len(holder) > 1 for holder in holders) or not any(holders):
                continue
            last = max(body.index(holder[0]) for holder in holders if holder and holder[0] in body)
            test = _joined(limits, exits=True)
            added = under(expression(test), [cst.parse_statement("return")])
            safe = all(self._drops_only_faults(_Guard(added, True, body[last + 1 :]), limit) for limit in limits)
            yield Proposal(f"Return early when `{test}`", self.code, {body[last]: [body[last], added]}, safe)

    def _other_bound(self, guard: _Guard, limits: list[_Limit]) -> Iterator[Proposal]:
        """Never safe, since the fault may as well be in the array's length as in the guard."""
        test = guard.statement.test
        swaps: Changes = {
            target.comparator: expression(limit.length)
            for left, target in _comparisons(test)
            for limit in limits
            if text_of(left) == limit.position
            and (length := self._length_meant_by(target.comparator))
            and length[0] == limit.array
            and length[1] != limit.axis
        }
        if swaps:
            yield Proposal(f"Compare with the axis of `{limits[0].array}` that is indexed", self.code, swaps)
        joint, kind = (" or ", cst.Or) if guard.exits else (" and ", cst.And)
        binds = isinstance(test, cst.Comparison) or isinstance(getattr(test, "operator", None), kind | cst.Not)
        added = _joined(limits, guard.exits)
        wider = expression((text_of(test) if binds else operand(test)) + joint + added)
        yield Proposal(f"Add `{added}` to the guard", self.code, {test: wider})

    def _guarded_statements(self) -> Iterator[Proposal]:
        """For a kernel whose threads must all stay, and for the second item of a thread."""
        by_line: dict[cst.BaseStatement, dict[str, _Limit]] = {}
        for access in self.accesses:
            limits = by_line.setdefault(self.code.statements_around(access.node)[0], {})
            for _, limit in self._limits(access):
                limits.setdefault(limit.position, limit)
        changes: dict[cst.CSTNode, cst.CSTNode] = {}
        safe = not self.guards
        for line, limits in by_line.items():
            statement = sole_statement(line)
            store = access_at(target := _target_of(statement))
            if not limits or not statement or not (store or isinstance(target, cst.Name)) or has_barrier(line):
                return
            test = expression(_joined(limits.values(), exits=False))
            if isinstance(statement, cst.Assign) and (not store or allocation_of(self.code, store)):
                value = statement.value
                value = expression(operand(value)) if isinstance(value, cst.IfExp) else value
                changes[statement.value] = cst.IfExp(test, value, cst.Integer("0"))
                safe = False  # zero suits a sum, but not a minimum
            else:
                changes[line] = under(test, [line])
                stored = {limit.position for _, limit in self._limits(store)} if store else set()
                safe &= stored >= limits.keys() and all(_is_sure_to_index(line, each) for each in limits.values())
        yield Proposal("Guard each access that can pass the end", self.code, changes, safe)

    def _drops_only_faults(self, guard: _Guard, limit: _Limit) -> bool:
        """Whether a thread that is newly kept out would have gone out of bounds, or else have done nothing."""
        if guard.statement.orelse:
            return False
        for statement in guard.guarded:
            if _is_sure_to_index(statement, limit):
                return True
            if any(nodes_in(statement, cst.Return)) or any(nodes_in(statement, cst.Continue)):
                break
        small = [each for statement in guard.guarded for each in walk(statement) if _may_have_effects(each)]
        return all(_is_sure_to_index(each, limit) for each in small)


def _target_of(statement: cst.CSTNode | None) -> cst.BaseExpression | None:
    match statement:
        case cst.Assign([cst.AssignTarget(target)]) | cst.AugAssign(target) | cst.Expr(target):
            return target
    return None


def _may_have_effects(node: cst.CSTNode) -> bool:
    if not isinstance(node, cst.BaseSmallStatement):
        return False
    calls = (text_of(call.func) for call in nodes_in(node, cst.Call))
    unknown = any(not call.startswith("math.") and call not in ("min", "max", "abs", "int", "float") for call in calls)
    targets = [each.target for each in node.targets] if isinstance(node, cst.Assign) else [_target_of(node)]
    return unknown or any(any(nodes_in(target, cst.Subscript)) for target in targets if target)


def _is_sure_to_index(statement: cst.CSTNode, limit: _Limit) -> bool:
    if isinstance(statement, cst.BaseCompoundStatement):
        return False
    optional = [each for each in walk(statement) if isinstance(each, cst.IfExp | cst.BooleanOperation)]
    skipped = {node for each in optional for node in walk(each)}
    return any(
        access.node not in skipped
        and access.array == limit.array
        and [text_of(index) for index in access.indices[limit.axis : limit.axis + 1]] == [limit.position]
        for access in accesses_in(statement)
    )
