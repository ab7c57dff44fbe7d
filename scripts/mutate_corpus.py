"""Breaks one thing at a time in real kernels and launches, and counts how often warplint notices.

    python scripts/mutate_corpus.py --sample 300 PROJECT...

The mutants are chosen from the syntax of the `.py` files alone, never by what warplint makes of them, and nothing is
run or written. A mutant is found if it has a confirmed finding that the original lacks. It counts as a fault unless
harmless_mutants.tsv says why it is none.
"""

import argparse
import ast
import csv
import random
import re
import tempfile
import tokenize
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import warplint

HARMLESS = Path(__file__).with_name("harmless_mutants.tsv")
THREAD_IDS = re.compile(r"\b(threadIdx|blockIdx)\b|\bcuda\.grid\(")
BELOW, ABOVE = (ast.Lt, ast.LtE), (ast.Gt, ast.GtE)

Change = tuple[str, ast.expr | ast.stmt, str]  # the kind, the node, and the text in its place


@dataclass(eq=False)
class Module:
    path: Path
    label: str  # the path from its project's name on
    text: str
    tree: ast.Module

    @cached_property
    def has_threads(self) -> bool:
        return bool(THREAD_IDS.search(self.text))


@dataclass(frozen=True)
class Mutant:
    module: Module
    kind: str
    node: ast.expr | ast.stmt
    replacement: str
    kernel: str | None = None  # the function that it lies in, if that is device code

    @property
    def name(self) -> str:
        return f"{self.module.label}:{self.node.lineno}:{self.node.col_offset + 1} {self.kind}"

    @property
    def text(self) -> str:
        """The file with the change, and every line where it was."""
        node, lines = self.node, self.module.text.encode().split(b"\n")
        last = node.end_lineno or node.lineno
        padded = self.replacement + "\n" * (last - node.lineno)
        middle = f"({padded})" if isinstance(node, ast.expr) else padded
        changed = lines[node.lineno - 1][: node.col_offset] + middle.encode() + lines[last - 1][node.end_col_offset :]
        return b"\n".join([*lines[: node.lineno - 1], changed, *lines[last:]]).decode()


def last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def assignments(scope: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    for node in ast.walk(scope):
        if isinstance(node, ast.Assign):
            yield from ((target, node.value) for target in node.targets)
        elif isinstance(node, ast.AnnAssign) and node.value:
            yield node.target, node.value
        elif isinstance(node, ast.For):
            yield node.target, node.iter


def targets_of(target: ast.expr) -> set[str]:
    items = target.elts if isinstance(target, ast.Tuple) else [target]
    return {ast.unparse(item) for item in items if isinstance(item, ast.Name | ast.Attribute)}


def counts_threads(node: ast.expr, positions: set[str]) -> bool:
    """Whether an expression is integer arithmetic on a thread's position, and no loaded or floating value."""
    match node:
        case ast.Name(name):
            return name in positions
        case ast.Attribute(owner):
            return last_name(owner) in ("threadIdx", "blockIdx")
        case ast.Call(function, arguments):
            keeps = last_name(function) in ("min", "max", "int", "range", "int32", "int64")
            return last_name(function) == "grid" or keeps and any(counts_threads(each, positions) for each in arguments)
        case ast.BinOp(left, operator, right) if not isinstance(operator, ast.Div | ast.Pow):
            return counts_threads(left, positions) or counts_threads(right, positions)
        case ast.Tuple(items):
            return all(counts_threads(item, positions) for item in items)
    return False


def positions_in(function: ast.FunctionDef) -> set[str]:
    positions: set[str] = set()
    for target, value in sorted(assignments(function), key=lambda pair: pair[0].lineno):
        positions |= targets_of(target) if counts_threads(value, positions) else set()
    return positions


def comparisons(test: ast.expr, admits: bool) -> Iterator[tuple[ast.Compare, bool]]:
    """The comparisons that must all come out one way for the guarded work to run, each with that way."""
    match test:
        case ast.Compare():
            yield test, admits
        case ast.UnaryOp(ast.Not(), operand):
            yield from comparisons(operand, not admits)
        case ast.BoolOp(operator, parts) if isinstance(operator, ast.And) == admits:
            yield from (each for part in parts for each in comparisons(part, admits))
        case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as joint, right) if isinstance(joint, ast.BitAnd) == admits:
            yield from (each for part in (left, right) for each in comparisons(part, admits))


def guard_changes(guard: ast.If, positions: set[str]) -> Iterator[Change]:
    leaves = len(guard.body) == 1 and isinstance(guard.body[0], ast.Return | ast.Continue | ast.Break)
    for test, admits in comparisons(guard.test, not leaves):
        sides = [test.left, *test.comparators]
        left, operator, right = sides[-2], test.ops[-1], sides[-1]
        on_left = counts_threads(left, positions)
        if isinstance(operator, BELOW + ABOVE) and on_left != counts_threads(right, positions):
            yield "drop-guard", test, str(admits)
            step = ast.Add() if isinstance(operator, BELOW) == admits else ast.Sub()
            wider = ast.Compare(test.left, test.ops, [*sides[1:-1], ast.BinOp(right, step, ast.Constant(1))])
            yield "loosen-guard", test, ast.unparse(wider)


def barrier_changes(body: list[ast.stmt], positions: set[str]) -> Iterator[Change]:
    """Each barrier goes under the nearest guard before it that tests the thread's position."""
    guard = None
    for statement in body:
        match statement:
            case ast.If(test, [*_, last]) if not isinstance(last, ast.Return | ast.Continue | ast.Break):
                tested = (side for each, _ in comparisons(test, True) for side in (each.left, *each.comparators))
                guard = test if any(counts_threads(side, positions) for side in tested) else guard
            case ast.Expr(ast.Call(function)) if guard and last_name(function) == "syncthreads":
                yield "guard-barrier", statement, f"if {ast.unparse(guard)}: {ast.unparse(statement)}"


def swapped(items: list[ast.expr]) -> str:
    return ", ".join(map(ast.unparse, [items[1], items[0], *items[2:]]))


def kernel_changes(function: ast.FunctionDef) -> Iterator[Change]:
    positions = positions_in(function)
    for node in ast.walk(function):
        if isinstance(node, ast.FunctionDef | ast.If | ast.For | ast.While):
            yield from barrier_changes(node.body, positions)
        match node:
            case ast.If(orelse=[]):
                yield from guard_changes(node, positions)
            case ast.Assign([ast.Tuple(items) as target], ast.Call(called)) if last_name(called) == "grid":
                yield "swap-axes", target, swapped(items)


def floored(node: ast.AST) -> str | None:
    """A division that rounds up, rounded down."""
    match node:
        case ast.Call(function, [ast.BinOp(size, ast.Div(), step)]) if last_name(function) == "ceil":
            return f"({ast.unparse(size)}) // ({ast.unparse(step)})"
        case ast.BinOp(ast.BinOp(_, ast.FloorDiv() | ast.Div()) as quotient, ast.Add(), ast.Constant(1)):
            return ast.unparse(quotient)
        case ast.BinOp(ast.BinOp(_, ast.Add() | ast.Sub()) as padded, ast.FloorDiv(), step):
            divisor = ast.unparse(step)
            spellings = [f" + {divisor} - 1", f" + ({divisor} - 1)", f" - 1 + {divisor}"]
            spellings += [f" + {int(divisor) - 1}"] if divisor.isdigit() else []
            for padding in spellings:
                if ast.unparse(padded).endswith(padding):
                    return f"({ast.unparse(padded).removesuffix(padding)}) // ({divisor})"
    return None


class Project:
    def __init__(self, folder: Path) -> None:
        self.modules = list(self._read(folder.resolve()))
        self.functions: dict[str, list[tuple[Module, ast.FunctionDef]]] = defaultdict(list)
        for module in self.modules:
            for node in ast.walk(module.tree):
                if isinstance(node, ast.FunctionDef):
                    self.functions[node.name].append((module, node))

    @staticmethod
    def _read(folder: Path) -> Iterator[Module]:
        for path in sorted(folder.rglob("*.py")):
            if b"cuda" in path.read_bytes():
                try:
                    with tokenize.open(path) as file:
                        text = file.read()
                    yield Module(path, path.relative_to(folder.parent).as_posix(), text, ast.parse(text))
                except (SyntaxError, UnicodeError):
                    continue

    def mutants(self) -> list[Mutant]:
        found: list[Mutant] = []
        for module, function in (each for named in self.functions.values() for each in named):
            if not module.has_threads:
                continue
            is_factory = any(isinstance(node, ast.FunctionDef) for part in function.body for node in ast.walk(part))
            ids = (ast.unparse(value) for _, value in assignments(function))
            if not is_factory and any(map(THREAD_IDS.search, ids)):
                found += [Mutant(module, *change, function.name) for change in kernel_changes(function)]
        for module in self.modules:
            if "](" in module.text and "triton" not in module.text:  # Triton's launches look the same
                found += self._launch_mutants(module, module.tree, [module.tree])
        return list({mutant.name: mutant for mutant in found}.values())

    def _launch_mutants(self, module: Module, parent: ast.AST, scopes: list[ast.AST]) -> Iterator[Mutant]:
        for node in ast.iter_child_nodes(parent):
            yield from self._launch_mutants(
                module, node, [node, *scopes] if isinstance(node, ast.FunctionDef) else scopes
            )
            match node:
                case ast.Call(ast.Subscript(kernel, ast.Tuple([grid, block, *_]))):
                    yield from self._grid_mutants(module, grid, scopes)
                    yield from (Mutant(module, *each) for each in self._block_changes(module, kernel, block, scopes))
                    if isinstance(axes := value_of(grid, scopes), ast.Tuple) and len(axes.elts) > 1:
                        if swapped(axes.elts) != ", ".join(map(ast.unparse, axes.elts)):
                            yield Mutant(module, "swap-axes", axes, swapped(axes.elts))
                case ast.Call(ast.Subscript(_, ast.Call() as configuration)):
                    yield from self._grid_mutants(module, configuration, scopes)

    def _grid_mutants(self, module: Module, grid: ast.expr, scopes: list[ast.AST], depth: int = 3) -> Iterator[Mutant]:
        """Follows a grid back through assignments and helpers, to the divisions that round it up."""
        for node in ast.walk(grid):
            if isinstance(node, ast.expr) and (smaller := floored(node)):
                yield Mutant(module, "floor-grid", node, smaller)
                continue
            if depth and isinstance(node, ast.Name | ast.Attribute) and (value := value_of(node, scopes)) is not node:
                yield from self._grid_mutants(module, value, scopes, depth - 1)
            if depth and isinstance(node, ast.Call) and (helper := self._definition(module, node.func)):
                for result in ast.walk(helper[1]):
                    if isinstance(result, ast.Return) and result.value:
                        yield from self._grid_mutants(helper[0], result.value, [helper[1]], depth - 1)

    def _block_changes(
        self, module: Module, kernel: ast.expr, block: ast.expr, scopes: list[ast.AST]
    ) -> Iterator[Change]:
        """The launch gets another block than the one that its grid, or its shared arrays, were sized for."""
        value, definition = value_of(block, scopes), self._definition(module, kernel)
        first = value_of(value.elts[0] if isinstance(value, ast.Tuple) else value, scopes)
        if isinstance(first, ast.Constant) and isinstance(first.value, int) and first.value > 1:
            rest = [ast.unparse(each) for each in value.elts[1:]] if isinstance(value, ast.Tuple) else []
            yield "halve-block", block, ", ".join([str(first.value // 2), *rest])
            if definition and "shared.array" in ast.unparse(definition[1]):
                yield "double-block", block, ", ".join([str(first.value * 2), *rest])

    def _definition(self, module: Module, called: ast.expr) -> tuple[Module, ast.FunctionDef] | None:
        named = self.functions.get(last_name(called), [])
        near = [each for each in named if each[0] is module] or named
        return near[0] if len(near) == 1 else None


def value_of(node: ast.expr, scopes: list[ast.AST]) -> ast.expr:
    """What a name was last given above, in the nearest scope that sets it. Anything else stands for itself."""
    for scope in scopes if isinstance(node, ast.Name | ast.Attribute) else ():
        values = values_by_name(scope).get(ast.unparse(node), [])
        if above := [value for value in values if value.lineno < node.lineno]:
            return max(above, key=lambda value: value.lineno)
        if isinstance(scope, ast.FunctionDef) and ast.unparse(node) in (each.arg for each in scope.args.args):
            break
    return node


@cache
def values_by_name(scope: ast.AST) -> dict[str, list[ast.expr]]:
    values = defaultdict(list)
    for target, value in assignments(scope):
        pairs = [(target, value)]
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            pairs = list(zip(target.elts, value.elts, strict=False))
        for part, given in pairs:
            for name in targets_of(part):
                values[name].append(given)
    return values


def findings_of(result: warplint.CheckResult) -> set[tuple[str, str, str, int]]:
    confirmed = (each for each in result.findings if each.verdict == "confirmed")
    return {
        (each.rule, each.kernel, place.path, place.line)
        for each in confirmed
        for place in [each.place, *(related.place for related in each.related if each.severity == "error")]
    }


def checked(path: Path, kernels: tuple[str, ...], sources: dict[Path, str]) -> warplint.CheckResult:
    settings = {"cache-dir": str(Path(tempfile.gettempdir(), "warplint-mutants"))}
    return warplint.check(path, sources=sources, settings=settings, isolated=True, only_kernels=kernels)


@cache
def unchanged(path: Path, kernels: tuple[str, ...]) -> warplint.CheckResult:
    return checked(path, kernels, {})


def trial(path: Path, kernel: str | None, text: str) -> tuple[set[str], str]:
    """The rules with a new finding, and what else helps to read a survivor."""
    kernels = (kernel,) if kernel else ()
    if kernels and not unchanged(path, kernels).kernels:  # a device function: any kernel may call it
        kernels = ()
    result = checked(path, kernels, {path: text})
    before = findings_of(unchanged(path, kernels))
    notes = [error.message for error in result.errors]
    notes += [f"{each.reason or each.status}, {each.launches} launches" for each in result.kernels[:2] if kernels]
    notes += [f"had {rule}" for rule in sorted({rule for rule, *_ in before}) if kernels]
    return {rule for rule, *_ in findings_of(result) - before}, "; ".join(notes)


def print_rates(outcomes: dict[str, Counter[str]]) -> None:
    print(f"\n{'kind':15}{'mutants':>9}{'harmless':>10}{'faults':>8}{'found':>7}{'rate':>6}")
    for kind, count in [*sorted(outcomes.items()), ("all", sum(outcomes.values(), Counter[str]()))]:
        faults = count["found"] + count["survived"]
        rate = f"{count['found'] / faults:.0%}" if faults else "-"
        print(f"{kind:15}{count.total():9}{count['harmless']:10}{faults:8}{count['found']:7}{rate:>6}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="+", type=Path, metavar="PROJECT", help="a folder with one project in it")
    parser.add_argument("--sample", type=int, help="try only so many mutants, picked at random")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", metavar="REGEX", help="of the sample, those whose name matches")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # about other people's escape sequences
    with HARMLESS.open(encoding="utf-8") as file:
        harmless = {row["mutant"]: row["reason"] for row in csv.DictReader(file, delimiter="\t")}

    mutants = [mutant for folder in sorted(arguments.projects) for mutant in Project(folder).mutants()]
    sample = random.Random(arguments.seed).sample(mutants, len(mutants))[: arguments.sample]
    print(f"{len(sample)} of {len(mutants)} mutants")
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    new_rules: Counter[str] = Counter()
    chosen = sorted((each for each in sample if re.search(arguments.only, each.name)), key=lambda each: each.name)
    jobs = [(each.module.path, each.kernel, each.text) for each in chosen]
    for mutant, (rules, notes) in zip(chosen, ProcessPoolExecutor().map(trial, *zip(*jobs, strict=True)), strict=True):
        outcome = "harmless" if mutant.name in harmless else "found" if rules else "survived"
        outcomes[mutant.kind][outcome] += 1
        if outcome == "found":
            new_rules[" + ".join(sorted(rules))] += 1
        elif outcome == "harmless":
            print(f"harmless {mutant.name}: {harmless[mutant.name]}", *(f"[but has {rule}]" for rule in sorted(rules)))
        else:
            print(
                f"survived {mutant.name}: `{ast.unparse(mutant.node)}` to `{mutant.replacement}` [{notes}]", flush=True
            )
    print("\nfound by:", *(f"{count:5} {rules}" for rules, count in new_rules.most_common()), sep="\n")
    print_rates(outcomes)


if __name__ == "__main__":
    main()
