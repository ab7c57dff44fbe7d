"""A change that may mend a finding, before it is checked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import libcst as cst

from warplint.fixes.code import Code, last_name, nodes_in

Changes = Mapping[cst.CSTNode, cst.CSTNode | Sequence[cst.BaseStatement]]

# With these in the kernel, the threads that a guard keeps out had work to do for the others.
NEEDS_ALL_THREADS = ("uninitialized-read",)


@dataclass(frozen=True)
class Proposal:
    title: str
    code: Code
    changes: Changes  # what takes the place of each node; several statements, or none, may replace one
    safe: bool = False
    rules_out: tuple[str, ...] = ()  # rules whose old findings in the kernel would show that this only hides the fault
    adds_threads: bool = False  # so that the kernel may need a guard which it did not need before

    def text(self) -> str | None:
        """The file's new text, unless a comment would be lost, or a changed line has no place in it."""
        module = self.code.module.visit(_Replacer(self.changes))
        if _comments(self.code.module) - _comments(module):
            return None
        return self.code.source.rewritten(module.code)

    def is_within(self, kernel: str) -> bool:
        """Whether no other kernel can be affected."""
        functions = {self.code.function_of(node) for node in self.changes}
        is_called = any(last_name(call.func) == kernel for call in nodes_in(self.code.module, cst.Call))
        return not is_called and all(function and function.name.value == kernel for function in functions)


def _comments(module: cst.Module) -> Counter[str]:
    return Counter(comment.value for comment in nodes_in(module, cst.Comment))


class _Replacer(cst.CSTTransformer):
    def __init__(self, changes: Changes) -> None:
        self._changes = changes

    def on_leave(self, original_node: cst.CSTNode, updated_node: cst.CSTNode) -> cst.CSTNode:  # type: ignore[override]
        new = self._changes.get(original_node, updated_node)
        if isinstance(new, cst.CSTNode):
            return new
        # A statement that stays beside new ones keeps the changes inside it.
        return cst.FlattenSentinel(updated_node if each is original_node else each for each in new)  # type: ignore[return-value]
