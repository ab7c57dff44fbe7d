"""Cuts a failing program down, statement by statement, to one that a person can read."""

import ast
from collections.abc import Callable, Iterator


def shrunk(source: str, still_fails: Callable[[str], bool]) -> str:
    for smaller in _cuts(source):
        try:
            if still_fails(smaller):
                return shrunk(smaller, still_fails)
        except (NameError, TypeError, AssertionError):  # the cut took a definition, a result or a loop's step
            continue
    return source


def _cuts(source: str) -> Iterator[str]:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        body = getattr(node, "body", None)
        if isinstance(body, list) and getattr(node, "name", "") != "main":
            for at, statement in reversed(list(enumerate(body))):
                if _may_go(statement, tree):
                    whole = body[:]
                    for stand_in in ([], statement.body) if isinstance(statement, ast.If) else ([],):
                        body[:] = [*whole[:at], *stand_in, *whole[at + 1 :]] or [ast.Pass()]
                        yield ast.unparse(tree) + "\n"
                    body[:] = whole


def _may_go(statement: ast.stmt, tree: ast.Module) -> bool:
    if isinstance(statement, ast.FunctionDef):
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        return statement.name not in {"main", *used}
    return not isinstance(statement, ast.Import | ast.ImportFrom | ast.Pass)
