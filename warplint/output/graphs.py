"""A control-flow graph as DOT or Mermaid. Branches that can split a warp, or a block, are marked."""

from warplint.inspection.model import FlowGraph, FlowNode
from warplint.output.terminal import harmless

_MARKS = {
    "thread": ("divergent: lanes of a warp may part", "#ffd8d3"),
    "warp": ("warps of a block may part", "#ffefc2"),
}
_BARRIER_COLOUR = "#d6e6ff"


def dot(graph: FlowGraph) -> str:
    lines = [f'digraph "{_for_dot(graph.kernel)}" {{', '  node [shape=box, fontname="monospace"];']
    for node in graph.nodes:
        label = "".join(f"{_for_dot(line)}\\l" for line in _label(node))
        style = f', style=filled, fillcolor="{colour}"' if (colour := _colour(node)) else ""
        lines.append(f'  n{node.number} [label="{label}"{style}];')
    lines += [f"  n{source} -> n{target}{f' [label={label}]' * bool(label)};" for source, target, label in graph.edges]
    return "\n".join([*lines, "}\n"])


def mermaid(graph: FlowGraph) -> str:
    lines = ["flowchart TD"]
    lines += [f'  n{node.number}["{"<br>".join(map(_for_mermaid, _label(node)))}"]' for node in graph.nodes]
    lines += [f"  n{source} -->{f'|{label}|' * bool(label)} n{target}" for source, target, label in graph.edges]
    lines += [f"  style n{node.number} fill:{colour},color:#000" for node in graph.nodes if (colour := _colour(node))]
    return "\n".join(lines) + "\n"


def _label(node: FlowNode) -> list[str]:
    return [*node.lines, f"({_MARKS[node.same_across][0]})"] if node.same_across in _MARKS else list(node.lines)


def _colour(node: FlowNode) -> str:
    return _MARKS[node.same_across][1] if node.same_across in _MARKS else _BARRIER_COLOUR * node.has_barrier


def _for_dot(text: str) -> str:
    """Graphviz reads backslashes and HTML entities in a label."""
    return harmless(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _for_mermaid(text: str) -> str:
    """Mermaid reads HTML, Markdown and directives in a label, so all but the plainest characters become entities."""
    return "".join(each if each.isalnum() or each in " .,=+/()" else f"#{ord(each)};" for each in harmless(text))
