"""The IR as text, and a check of its invariants."""

from warplint.ir.graph import Graph
from warplint.ir.ops import Block, Code, Op, loops_around


def show_graph(graph: Graph) -> str:
    names = {op: f"%{number}" for number, op in enumerate(graph.ops())}

    def name(op: Op) -> str:
        return names.get(op) or (op.data if op.code is Code.PARAMETER else repr(op.data))

    lines = []
    for block in graph.blocks:
        lines.append(f"b{block.number}:")
        for op in (*block.phis, *block.ops):
            data = "" if op.data is None else f" {op.data}"
            lines.append(f"  {name(op)} = {op.code.name.lower()}{data} {', '.join(map(name, op.args))}".rstrip())
        targets = " else ".join(f"b{target.number}" for target in block.targets)
        lines.append(f"  if {name(block.condition)} {targets}" if block.condition else f"  goto {targets or 'end'}")
    return "\n".join(lines)


def violations(graph: Graph) -> list[str]:
    """What is wrong with the graph's form. The executor counts on there being nothing."""
    problems = []
    for block in graph.blocks:
        if any(block not in target.sources for target in block.targets):
            problems.append(f"b{block.number} is not among its target's sources")
        if any(
            target.number <= block.number and not (block.loop and target is block.loop.header)
            for target in block.targets
        ):
            problems.append(f"b{block.number} jumps back, but not to its loop's header")
        if any(len(phi.args) != len(block.sources) for phi in block.phis):
            problems.append(f"a phi of b{block.number} does not have one argument for each source")
        uses = [(arg, block) for op in block.ops for arg in op.args] + [(block.condition, block)] * bool(
            block.condition
        )
        uses += [use for phi in block.phis for use in zip(phi.args, block.sources, strict=False)]
        if not all(arg is None or _available(graph, arg, user) for arg, user in uses):
            problems.append(f"b{block.number} uses a value that is not defined on every path, or only inside a loop")
    return problems


def _available(graph: Graph, op: Op, user: Block) -> bool:
    if op.block is None:
        return True
    if op.block.loop and op.block.loop not in loops_around(user):
        return False
    block: Block | None = user
    while block and block is not op.block:
        block = graph.dominators.get(block)
    return block is not None
