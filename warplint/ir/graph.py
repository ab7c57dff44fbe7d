"""A kernel's control-flow graph, with its dominators and control dependence."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from warplint.ir.ops import Block, Code, Loop, Op
from warplint.ir.syntax import FunctionDef
from warplint.ir.values import Function, Value

if TYPE_CHECKING:
    import networkx as nx

END = -1
Edge = tuple[Block, Block]


@dataclass(eq=False)
class Graph:
    parameters: list[Op] = field(default_factory=list)
    captured: dict[Op, Value] = field(default_factory=dict)  # the parameters that globals and closures fill
    frozen: dict[tuple[Function, str], Value] = field(default_factory=dict)  # each function's globals, as compiled
    inlined: set[FunctionDef] = field(default_factory=set)
    blocks: list[Block] = field(default_factory=list)  # in topological order, back edges aside
    items: list[Block | Loop] = field(default_factory=list)  # the same, with each loop as one item

    def ops(self) -> Iterator[Op]:
        for block in self.blocks:
            yield from block.phis
            yield from block.ops

    def compiled_with(self) -> Iterator[object]:
        """What tells two compilations of one definition apart: their functions and their constants."""
        for (function, name), value in self.frozen.items():
            yield function.definition, name, value if isinstance(value, int | float | str | tuple) else type(value)

    def having(self, *codes: Code) -> list[Op]:
        return [op for op in self.ops() if op.code in codes]

    @cached_property
    def flow(self) -> nx.DiGraph[int]:
        """The blocks by number. Every thread's end leads to END."""
        import networkx as nx  # slow to import, and a run with no kernel does without it

        flow: nx.DiGraph[int] = nx.DiGraph()
        for block in self.blocks:
            flow.add_edges_from((block.number, target.number) for target in block.targets)
            if not block.targets:
                flow.add_edge(block.number, END)
        return flow

    @cached_property
    def dominators(self) -> dict[Block, Block]:
        """Each block's immediate dominator. The entry has none."""
        return self._dominator_tree(self.flow, 0)

    @cached_property
    def post_dominators(self) -> dict[Block, Block]:
        """Where the paths from each block meet again. Missing where that is only at the end."""
        return self._dominator_tree(self.flow.reverse(copy=False), END)

    def _dominator_tree(self, flow: nx.DiGraph[int], root: int) -> dict[Block, Block]:
        import networkx as nx

        tree = nx.immediate_dominators(flow, root)
        pairs = [(child, parent) for child, parent in tree.items() if END not in (child, parent) and child != parent]
        return {self.blocks[child]: self.blocks[parent] for child, parent in pairs}

    @cached_property
    def control(self) -> dict[Block, list[Edge]]:
        """For each block, the arms of the branches that decide directly whether it runs."""
        control: dict[Block, list[Edge]] = {block: [] for block in self.blocks}
        for branch in self.blocks:
            if branch.condition is not None:
                meeting = self.post_dominators.get(branch)
                for arm in branch.targets:
                    block: Block | None = arm
                    while block is not None and block is not meeting:
                        control[block].append((branch, arm))
                        block = self.post_dominators.get(block)
        return control

    def deciding(self, block: Block) -> list[Edge]:
        """All the arms that lead to a block, the nearest first."""
        edges = list(self.control[block])
        seen = set(edges)
        for branch, _ in edges:
            further = [edge for edge in self.control[branch] if edge not in seen]
            seen.update(further)
            edges += further
        return edges
