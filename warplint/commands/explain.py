"""Show what a warp does at one line of a kernel."""

import argparse
import sys
from pathlib import Path

from warplint.commands import inspection_flags as flags
from warplint.commands.settings_flags import add_settings_flags
from warplint.output.terminal import palette_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_line_argument(parser)
    add = parser.add_argument_group("what to show").add_argument
    add("--thread", type=flags.index, metavar="X[,Y[,Z]]", help="this thread's warp; one number counts through a block")
    add("--in-block", type=flags.index, metavar="X[,Y[,Z]]", help="this block; one number counts through the grid")
    add("--round", type=flags.whole_number(0), metavar="N", help="this round of the innermost loop, from 0")
    add("--launch", type=flags.whole_number(1), metavar="N", help="this one of the kernel's launches, from 1")
    add("--graph", nargs="?", const="dot", choices=("dot", "mermaid"), help="the kernel's control flow (default: dot)")
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output-file", type=Path, metavar="FILE", help="write here")
    add("--color", choices=("auto", "always", "never"), default="auto", help="default: auto, on a terminal")
    flags.add_scenario_flags(parser)
    add_settings_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from warplint.inspection.explanation import Question, explain
    from warplint.inspection.flow import flow_graph
    from warplint.output import explanation_text, graphs

    chosen = arguments.launch, arguments.in_block, arguments.thread, arguments.round
    question = Question(arguments.line, flags.scenario(arguments), *chosen)
    with flags.workspace(arguments) as workspace:
        if arguments.graph:
            draw = graphs.dot if arguments.graph == "dot" else graphs.mermaid
            text = draw(flow_graph(workspace, question))
        else:
            palette = palette_for(None if arguments.output_file else sys.stdout, arguments.color)
            text = explanation_text.render(explain(workspace, question), palette)
    flags.write(text, arguments.output_file)
    return 0
