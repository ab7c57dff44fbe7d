"""A kernel's control-flow graph in terms of its source, with how far each branch is uniform."""

from __future__ import annotations

from warplint.inspection.explanation import Question, launches_at
from warplint.inspection.model import FlowGraph, FlowNode
from warplint.inspection.uniformity import Uniformity
from warplint.inspection.workspace import Workspace
from warplint.ir.ops import Block, Code
from warplint.results import Place


def flow_graph(workspace: Workspace, question: Question) -> FlowGraph:
    """Of the kernel that the question's line is in. Node 0 is its start, and the last node is its end."""
    kernel, setup = launches_at(workspace, question)[(question.launch or 1) - 1]
    blocks, uniformity = setup.launch.kernel.graph.blocks, Uniformity(setup)
    end = len(blocks)
    lines = {block: _lines(block) for block in blocks}
    lines[blocks[0]] = (_numbered(kernel.definition.span.place()), *lines[blocks[0]])

    def landing(block: Block) -> int:
        """Blocks with no source of their own are passed over."""
        while not lines[block] and block.targets:
            block = block.targets[0]
        return block.number if lines[block] else end

    nodes, edges = [], []
    for block in (each for each in blocks if lines[each]):
        reach = uniformity.of(block.condition) if block.condition else None
        nodes.append(FlowNode(block.number, lines[block], reach, any(op.code is Code.BARRIER for op in block.ops)))
        is_for = block.loop is not None and block is block.loop.header and block.loop.trips is not None
        labels = ("",) if reach is None else ("next", "done") if is_for else ("true", "false")
        targets = [landing(target) for target in block.targets] or [end]
        edges += [(block.number, target, label) for target, label in zip(targets, labels, strict=True)]
    return FlowGraph(kernel.definition.name, (*nodes, FlowNode(end, ("end",), None, False)), tuple(edges))


def _lines(block: Block) -> tuple[str, ...]:
    """A loop's own line is shown once, at its header, though the blocks before that count its rounds."""
    headers = [
        _numbered(each.loop.site.span.place()) for each in block.targets if each.loop and each is each.loop.header
    ]
    lines = [line for op in block.ops if (line := _numbered(op.site.span.place())) not in headers]
    if block.loop and block.sources == [block.loop.header]:
        lines = [line for line in lines if line != _numbered(block.loop.site.span.place())]
    return tuple(dict.fromkeys(lines + ([_numbered(block.site.span.place())] if block.site else [])))


def _numbered(place: Place) -> str:
    return f"{place.line}: {place.text.strip()}"
