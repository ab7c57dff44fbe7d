"""Give each launch's warps and occupancy, and each access's cost."""

import argparse
import sys
from pathlib import Path

from warplint.commands import inspection_flags as flags
from warplint.commands.check import _cores
from warplint.commands.settings_flags import add_settings_flags
from warplint.output.figures import where
from warplint.output.progress import progress_line
from warplint.output.terminal import harmless, palette_for

_FORMATS = ("text", "json", "html")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files and folders (default: .)")
    text = "worker processes (default: one a core)"
    parser.add_argument("-j", "--jobs", type=flags.whole_number(1), metavar="N", help=text)
    add = parser.add_argument_group("output").add_argument
    add("--output-format", choices=_FORMATS, help="default: what the output file's name ends in, or text")
    add("-o", "--output-file", type=Path, metavar="FILE", help="write the report here")
    add("--color", choices=("auto", "always", "never"), default="auto", help="default: auto, on a terminal")
    flags.add_scenario_flags(parser)
    add_settings_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from warplint.inspection.overview import overview
    from warplint.output import overview_html, overview_json, overview_text

    paths, file = arguments.paths or ["."], arguments.output_file
    form = arguments.output_format or (file.suffix[1:] if file else "text")
    jobs = arguments.jobs or _cores()
    with flags.workspace(arguments) as workspace:
        with progress_line(sys.stderr, enabled=True) as progress:
            figures = overview(workspace, paths, flags.scenario(arguments), jobs, progress)
        if form == "html":
            names = {kernel.name for kernel in figures.kernels}
            text = overview_html.render(figures, workspace.findings(*paths, kernels=names, jobs=jobs))
        elif form == "json":
            text = overview_json.render(figures)
        else:
            text = overview_text.render(figures, palette_for(None if file else sys.stdout, arguments.color))
    flags.write(text, file)
    for error in figures.errors:
        print(harmless(f"warplint: error: {where(error.place)}: {error.message}"), file=sys.stderr)
    return max((2 if error.kind == "internal" else 1 for error in figures.errors), default=0)
