"""Check files and folders for faults in their kernels."""

import argparse
import os
import sys
from pathlib import Path
from typing import TextIO

from warplint.check_result import CheckResult
from warplint.checker import CheckOptions, absolute, check
from warplint.commands.settings_flags import add_settings_flags, overrides
from warplint.output import FORMATS, FORMATS_FOR_PEOPLE, render
from warplint.output.progress import progress_line
from warplint.output.summary import incomplete_kernels, statistics, summary
from warplint.output.terminal import palette_for
from warplint.output.wording import count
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
    fixes = parser.add_argument_group("fixes")
    mode = fixes.add_mutually_exclusive_group().add_argument
    mode("--fix", action="store_true", help="apply the fixes that keep the results of a correct run")
    mode("--diff", action="store_true", help="show the fixes as a patch, and write nothing")
    fixes.add_argument("--unsafe-fixes", action="store_true", help="with --fix or --diff, take the other fixes too")
    add = parser.add_argument_group("output").add_argument
    add("--output-format", choices=FORMATS, default="text", help="default: text")
    add("-o", "--output-file", type=Path, metavar="FILE", help="write the findings here")
    add("--statistics", action="store_true", help="count the findings by rule, in place of listing them")
    add("--color", choices=("auto", "always", "never"), default="auto", help="default: auto, on a terminal")
    add("-v", "--verbose", action="store_true", help="say why each kernel was partly analysed or skipped")
    add("-q", "--quiet", action="store_true", help="show no progress and no summary")
    add_settings_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    _reject_conflicts(arguments)
    piped = (arguments.stdin_filename or _STDIN_NAME) if arguments.stdin_filename or "-" in arguments.paths else None
    if piped and set(arguments.paths) - {"-"}:
        raise UsageError("name either standard input or paths, not both")
    content = sys.stdin.buffer.read() if piped else b""
    if arguments.fix or arguments.diff:
        code = _fix(arguments, piped, content)
    else:
        result = _check(arguments, piped, content)
        recorded = f"Recorded {count(result.baselined, 'finding')}.\n" if arguments.baseline_mode == "write" else ""
        code = _show(result, arguments, sys.stdout, recorded)
    return 0 if arguments.exit_zero and code == 1 else code


def _reject_conflicts(arguments: argparse.Namespace) -> None:
    form = arguments.output_format
    if arguments.statistics and form not in (*FORMATS_FOR_PEOPLE, "json"):
        raise UsageError(f"--statistics has no {form} format")
    if arguments.output_file and arguments.output_file.suffix.lower() in (".py", ".ipynb"):  # as in `-o *.py`
        raise UsageError(f"--output-file would write over source code: {arguments.output_file}")
    if arguments.unsafe_fixes and not (arguments.fix or arguments.diff):
        raise UsageError("--unsafe-fixes needs --fix or --diff")
    if arguments.baseline_mode == "write" and (arguments.fix or arguments.diff):
        raise UsageError("fix first, and write the baseline in a run of its own")
    if arguments.diff and (arguments.statistics or arguments.output_file or form not in FORMATS_FOR_PEOPLE):
        raise UsageError("--diff prints a patch, and takes no --statistics, --output-file or --output-format")


def _options(arguments: argparse.Namespace) -> CheckOptions:
    return CheckOptions(
        settings=overrides(arguments),
        config=arguments.config,
        isolated=arguments.isolated,
        cache=not arguments.no_cache,
        jobs=arguments.jobs or _cores(),
    )


def _check(arguments: argparse.Namespace, piped: str | None, content: bytes) -> CheckResult:
    try:
        paths, sources = ([], {piped: _decoded(piped, content)}) if piped else (arguments.paths, {})
    except InputError as error:
        return CheckResult(errors=[error.failure], files=1)
    with progress_line(sys.stderr, enabled=not arguments.quiet) as progress:
        return check(
            *paths, sources=sources, baseline=arguments.baseline_mode, progress=progress, **_options(arguments)
        )


def _fix(arguments: argparse.Namespace, piped: str | None, content: bytes) -> int:
    from warplint.fixes import Fixed, console, fix_all
    from warplint.fixes.files import Snapshot

    snapshots = {absolute(piped): snapshot} if piped and (snapshot := Snapshot.of(content)) else {}
    if piped and not snapshots:
        fixed = Fixed(_check(arguments, piped, content))
    else:
        with progress_line(sys.stderr, enabled=not arguments.quiet) as progress:
            fixed = fix_all(
                *([] if piped else arguments.paths),
                sources={path: snapshot.text for path, snapshot in snapshots.items()},
                unsafe=arguments.unsafe_fixes,
                baseline=arguments.baseline_mode,
                progress=progress,
                **_options(arguments),
            )
    if arguments.diff:
        fixed.snapshots |= snapshots
        console.show_diff(fixed, palette_for(sys.stdout, arguments.color))
        print("" if arguments.quiet else console.account(fixed, "Would apply"), end="", file=sys.stderr)
        return fixed.result.exit_code if fixed.result.errors else int(bool(fixed.texts))
    if piped:  # standard output is the file, fixed or not, as an editor's filter needs
        sys.stdout.buffer.write(next((snapshots[path].encoded(text) for path, text in fixed.texts.items()), content))
        return _show(fixed.result, arguments, sys.stderr, console.account(fixed, "Applied"))
    result, account = console.apply(fixed, check_again=lambda: _check(arguments, None, b""))
    return _show(result, arguments, sys.stdout, account)


def _decoded(name: str, content: bytes) -> str:
    from warplint.project.document import read_document

    if name.endswith(".ipynb"):
        return content.decode("utf-8-sig", "replace")
    return read_document(name, content, parses=lambda _: True).text


def _show(result: CheckResult, arguments: argparse.Namespace, out: TextIO, account: str = "") -> int:
    form, file = arguments.output_format, arguments.output_file
    palette = palette_for(None if file else out, arguments.color)
    text = statistics(result, form == "json", palette) if arguments.statistics else render(form, result, palette)
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8", newline="\n")
    else:
        print(text, end="", file=out, flush=True)
    remarks = out if form in FORMATS_FOR_PEOPLE else sys.stderr  # a program reads standard output otherwise
    if arguments.verbose:
        print(incomplete_kernels(result), end="", file=remarks)
    if not arguments.quiet:
        print(account + summary(result, palette_for(remarks, arguments.color)), file=remarks)
    return result.exit_code


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, not {text!r}")
    return int(text)
