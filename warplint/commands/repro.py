"""Write a script that launches a kernel on the inputs of a finding's witness."""

import argparse
import sys
from pathlib import Path

from warplint.commands import inspection_flags as flags
from warplint.commands.settings_flags import add_settings_flags
from warplint.output.terminal import harmless
from warplint.results import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_line_argument(parser)
    add = parser.add_argument
    add("-o", "--output-file", type=Path, metavar="FILE", help="default: repro_KERNEL_LINE.py; - for standard output")
    add("--force", action="store_true", help="overwrite a file that this command did not write")
    add_settings_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from warplint.inspection.reproduction import reproduce
    from warplint.output import repro_script

    with flags.workspace(arguments) as workspace:
        made = reproduce(workspace, arguments.line)
    default = Path(f"repro_{made.finding.kernel}_{arguments.line.number}.py")
    file = None if arguments.output_file == Path("-") else arguments.output_file or default
    if file and file.is_file() and not arguments.force and not repro_script.is_ours(file.read_bytes()):
        raise UsageError(f"{file} exists, and `warplint repro` did not write it; name another file, or add --force")
    flags.write(repro_script.render(made, str(file or default)), file)
    if file:
        lines = [f"Wrote {file}, for {repro_script.title(made)}", "", *repro_script.advice(made, str(file))]
        print("\n".join(map(harmless, lines)))
    elif made.hang:
        print(f"warplint: warning: the script can hang: {made.hang}", file=sys.stderr)
    return 0
