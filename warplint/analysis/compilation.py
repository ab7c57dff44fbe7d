"""What the compiler meets when it compiles a kernel for one launch."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from warplint import terms
from warplint.analysis.inference import Body, Inference, TooLong
from warplint.analysis.signatures import declared_signatures
from warplint.analysis.static_types import OPEN, UNKNOWN, VARYING, Type, of_argument
from warplint.frontend.dialects import CUPY_JIT
from warplint.host.launch import Kernel, Launch
from warplint.host.objects import Scope
from warplint.ir.arrays import View
from warplint.ir.ops import Site
from warplint.ir.syntax import Call, Node, Span

if TYPE_CHECKING:
    from warplint.host.program import Module

# These change what a kernel's text means: they run parts of it in Python, or compile it for an argument's value.
_REWRITES = r"\b(?:consteval|literally)\b"


class Compiled(NamedTuple):
    """A node that is sure to be compiled."""

    node: Node
    body: Body
    calls: tuple[Span, ...]
    loop: Span | None  # the outermost one around it, in its function or in a caller

    @property
    def site(self) -> Site:
        return Site(self.node.span, self.calls)

    def type_of(self, node: Node | None) -> Type:
        return self.body.types.get(node, UNKNOWN) if node else UNKNOWN


def argument_of(call: Call, position: int, name: str) -> Node | None:
    return call.args[position] if position < len(call.args) else dict(call.keywords).get(name)


def compiled_nodes(launch: Launch) -> list[Compiled]:
    """Those of a Numba kernel and of the functions that it calls, operands before their results."""
    is_called = launch.span is not None and not launch.configuration  # so it may be a device function
    if launch.kernel.jitted.dialect == CUPY_JIT or launch.generalised or is_called:
        return []
    return _compiled_nodes(launch.kernel, argument_types(launch))


def argument_types(launch: Launch) -> tuple[Type, ...]:
    jitted, parameters = launch.kernel.jitted, launch.kernel.definition.parameters
    if jitted.signatures:
        return next(iter(declared_signatures(jitted)), (VARYING,) * len(parameters))
    if not launch.span:
        return tuple(UNKNOWN if each.default else OPEN for each in parameters)
    fits = len(launch.args or ()) == len(parameters) and not any(each.kind for each in parameters)
    if fits and is_certain(launch):
        return tuple(map(of_argument, launch.args or ()))
    return tuple(UNKNOWN if each.default else VARYING for each in parameters)


def is_certain(launch: Launch) -> bool:
    """Whether only sizes decide that it happens. Any other condition may be what picks the kernel for a dtype."""
    shapes = [size for arg in launch.args or () if isinstance(arg, View) for size in arg.shape]
    open_ = terms.symbols_of(launch.path, launch.preferred) - terms.symbols_of(*shapes)
    return all(symbol.role is terms.Role.LENGTH for symbol in open_)


@lru_cache(maxsize=8)  # several rules ask, for each of a kernel's launches
def _compiled_nodes(kernel: Kernel, arguments: tuple[Type, ...]) -> list[Compiled]:
    if any(re.search(_REWRITES, each.text) for each in (kernel.definition, *kernel.graph.inlined)):
        return []
    try:
        body = Inference(kernel).body(kernel.jitted.function, arguments)
    except TooLong:
        return []
    return list(_flattened(body, (), None, set()))


def _flattened(
    body: Body, calls: tuple[Span, ...], loop: Span | None, seen: set[tuple[Body, bool]]
) -> Iterator[Compiled]:
    seen.add((body, loop is not None))
    for node in body.types:
        around = loop or body.loops.get(node)
        if (callee := body.callees.get(node)) and (callee, around is not None) not in seen:
            yield from _flattened(callee, (*calls, node.span), around, seen)
        yield Compiled(node, body, calls, around)


def code_mentions(launch: Launch, pattern: str) -> bool:
    """Whether a pattern is in a file that may run in one program with the kernel's."""
    scope = launch.kernel.jitted.function.scope
    assert isinstance(scope, Scope)
    sources = cast("Module", scope.module).program.sources
    spans = (launch.kernel.definition.span, launch.span, *launch.calls)
    paths = {user for span in spans if span for user in sources.users_of(Path(span.path))}
    packages = {folder / "__init__.py" for path in paths for folder in path.parents}
    paths = sources.needed_by(paths | set(filter(sources.is_file, packages)))
    return bool(sources.matching(paths, pattern))
