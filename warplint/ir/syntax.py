"""Python without its spelling. The host evaluator runs this tree, and kernels are lowered from it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from warplint.results import Place


class Span(Protocol):
    """Where a node stands. Positions are costly, so they are worked out only on demand."""

    @property
    def path(self) -> str: ...

    def place(self) -> Place: ...

    def code(self) -> str: ...

    def __hash__(self) -> int: ...


@dataclass(eq=False, repr=False)
class Node:
    span: Span


@dataclass(eq=False, repr=False)
class Name(Node):
    name: str


@dataclass(eq=False, repr=False)
class Literal(Node):
    value: object


@dataclass(eq=False, repr=False)
class Attribute(Node):
    owner: Node
    name: str


@dataclass(eq=False, repr=False)
class Subscript(Node):
    owner: Node
    index: Node


@dataclass(eq=False, repr=False)
class Operation(Node):
    """A unary or binary operator, or one of `slice`, `and`, `or`, `if`, `*` (unpacking) and `:=`."""

    operator: str
    operands: list[Node]


@dataclass(eq=False, repr=False)
class Comparison(Node):
    operators: list[str]
    operands: list[Node]


@dataclass(eq=False, repr=False)
class Call(Node):
    callee: Node
    args: list[Node]
    keywords: list[tuple[str | None, Node]]


@dataclass(eq=False, repr=False)
class Display(Node):
    """A `tuple`, `list`, `set`, `f-string`, or `dict` of key and value in turn."""

    kind: str
    items: list[Node]


@dataclass(eq=False, repr=False)
class Comprehension(Node):
    element: Node
    clauses: list[tuple[Node, Node, list[Node]]]  # target, iterable, conditions


@dataclass(eq=False, repr=False)
class Unsupported(Node):
    """An expression or statement that warplint does not model, with the statements and targets inside it."""

    what: str
    inner: list[Node]


@dataclass(eq=False, repr=False)
class Assign(Node):
    targets: list[Node]
    value: Node
    operator: str | None = None  # for `+=` and its like


@dataclass(eq=False, repr=False)
class If(Node):
    test: Node
    body: list[Node]
    orelse: list[Node]


@dataclass(eq=False, repr=False)
class Assume(Node):
    """A `# warplint: assume` comment."""

    test: Node
    text: str

    @property
    def words(self) -> str:
        return f"`{self.text}`, as a comment says"


@dataclass(eq=False, repr=False)
class Loop(Node):
    """`for target in source`, or with no target, `while source`."""

    target: Node | None
    source: Node
    body: list[Node]
    orelse: list[Node]


@dataclass(eq=False, repr=False)
class Leave(Node):
    """`break`, `continue`, `return` or `raise`."""

    keyword: str
    value: Node | None = None


@dataclass(eq=False, repr=False)
class With(Node):
    items: list[tuple[Node, Node | None]]
    body: list[Node]


@dataclass(eq=False, repr=False)
class Try(Node):
    body: list[Node]
    handlers: list[list[Node]]
    final: list[Node]


@dataclass(eq=False, repr=False)
class Import(Node):
    """Binds `alias` to `name` in `module`, or to the module itself. Leading dots make `module` relative."""

    module: str
    name: str | None
    alias: str | None


@dataclass(eq=False, repr=False)
class Declare(Node):
    """`global` or `nonlocal`."""

    keyword: str
    names: list[str]


@dataclass(eq=False, repr=False)
class Parameter(Node):
    name: str
    default: Node | None
    kind: str  # "" for an ordinary one, "*", "**" or "keyword"


@dataclass(eq=False, repr=False)
class FunctionDef(Node):
    """A `def` or a `lambda`. Its span is its name, and its body is parsed when it is first needed."""

    name: str
    parameters: list[Parameter]
    decorators: list[Node]
    read_body: Callable[[], list[Node]]
    read_text: Callable[[], str]

    @cached_property
    def body(self) -> list[Node]:
        return self.read_body()

    @cached_property
    def text(self) -> str:
        """The body's code without strings and comments, to search without parsing."""
        return self.read_text()

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.text))

    @cached_property
    def length(self) -> int:
        return len("".join(self.text.split()))


@dataclass(eq=False, repr=False)
class ClassDef(Node):
    name: str
    bases: list[Node]
    decorators: list[Node]
    fields: list[str]  # the annotated names, as a dataclass or a named tuple takes them
    body: list[Node]


def children(node: Node) -> Iterator[Node]:
    """The nodes directly inside one. A function's body is not among them."""
    pending = list(vars(node).values())[::-1] if not isinstance(node, FunctionDef) else list(node.decorators)
    while pending:
        value = pending.pop()
        if isinstance(value, Node):
            yield value
        elif isinstance(value, list | tuple):
            pending.extend(value[::-1])


def walk(nodes: list[Node]) -> Iterator[Node]:
    pending = nodes[::-1]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Name | Literal):
            pending.extend(list(children(node))[::-1])


def assignment_targets(nodes: list[Node]) -> Iterator[Node]:
    """Each name, attribute and subscript that the statements assign to, and each definition."""
    for node in walk(nodes):
        pending: list[Node | None] = []
        if isinstance(node, Assign):
            pending += node.targets
        elif isinstance(node, Loop):
            pending.append(node.target)
        elif isinstance(node, With):
            pending += [target for _, target in node.items]
        elif isinstance(node, Operation) and node.operator == ":=":
            pending.append(node.operands[0])
        elif isinstance(node, FunctionDef | ClassDef):
            yield node
        while pending:
            target = pending.pop()
            if isinstance(target, Display | Operation):
                pending += children(target)
            elif target is not None:
                yield target


def assigned_names(nodes: list[Node]) -> list[str]:
    named = (target for target in assignment_targets(nodes) if isinstance(target, Name | FunctionDef | ClassDef))
    return list(dict.fromkeys(target.name for target in named))
