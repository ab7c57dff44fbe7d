"""Check files and folders for faults in their kernels."""

import argparse
import os
import sys
from pathlib import Path

from warplint.check_result import CheckResult
from warplint.checker import check
from warplint.commands.settings_flags import add_settings_flags, overrides
from warplint.output import FORMATS, FORMATS_FOR_PEOPLE, render
from warplint.output.progress import progress_line
from warplint.output.summary import incomplete_kernels, statistics, summary
from warplint.output.terminal import palette_for
from warplint.results import InputError, UsageError

_STDIN_NAME = "stdin.py"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files and folders (default: .), or - for standard input")
    add("--stdin-filename", metavar="PATH", help="read standard input as this file")
    add("--no-cache", action="store_true", help="neither read nor write the cache")
    add("-j", "--jobs", type=_positive, metavar="N", help="worker processes (default: one a core)")
    add("--exit-zero", action="store_true", help="exit with 0 in place of 1")
    parser.set_defaults(baseline_mode="apply")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--write-baseline", dest="baseline_mode", action="store_const", const="write", help="record the findings")
    mode("--no-baseline", dest="baseline_mode", action="store_const", const="skip", help="show recorded findings too")
    add = parser.add_argument_group("output").add_argument
    add("--output-format", choices=FORMATS, default="text", help="default: text")
    add("-o", "--output-file", type=Path, metavar="FILE", help="write the findings here")
    add("--statistics", action="store_true", help="count the findings by rule, in place of listing them")
    add("--color", choices=("auto", "always", "never"), default="auto", help="default: auto, on a terminal")
    add("-v", "--verbose", action="store_true", help="say why each kernel was partly analysed or skipped")
    add("-q", "--quiet", action="store_true", help="show no progress and no summary")
    add_settings_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.statistics and arguments.output_format not in (*FORMATS_FOR_PEOPLE, "json"):
        raise UsageError(f"--statistics has no {arguments.output_format} format")
    try:
        result = _check(arguments)
    except InputError as error:
        result = CheckResult(errors=[error.failure], files=1)
    _show(result, arguments)
    return 0 if arguments.exit_zero and result.exit_code == 1 else result.exit_code


def _check(arguments: argparse.Namespace) -> CheckResult:
    paths, sources = arguments.paths, {}
    if arguments.stdin_filename or "-" in paths:
        if set(paths) - {"-"}:
            raise UsageError("name either standard input or paths, not both")
        name = arguments.stdin_filename or _STDIN_NAME
        paths, sources = [], {name: _read_stdin(name)}
    with progress_line(sys.stderr, enabled=not arguments.quiet) as progress:
        return check(
            *paths,
            settings=overrides(arguments),
            config=arguments.config,
            isolated=arguments.isolated,
            sources=sources,
            baseline=arguments.baseline_mode,
            cache=not arguments.no_cache,
            jobs=arguments.jobs or _cores(),
            progress=progress,
        )


def _read_stdin(name: str) -> str:
    from warplint.project.document import read_document

    content = sys.stdin.buffer.read()
    if name.endswith(".ipynb"):
        return content.decode("utf-8-sig", "replace")
    return read_document(name, content, parses=lambda _: True).text


def _show(result: CheckResult, arguments: argparse.Namespace) -> None:
    form, file = arguments.output_format, arguments.output_file
    palette = palette_for(None if file else sys.stdout, arguments.color)
    text = statistics(result, form == "json", palette) if arguments.statistics else render(form, result, palette)
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8", newline="\n")
    else:
        print(text, end="", flush=True)
    remarks = sys.stdout if form in FORMATS_FOR_PEOPLE else sys.stderr  # a program reads standard output otherwise
    if arguments.verbose:
        print(incomplete_kernels(result), end="", file=remarks)
    if not arguments.quiet:
        print(summary(result, palette_for(remarks, arguments.color)), file=remarks)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, not {text!r}")
    return int(text)
