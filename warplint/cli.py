"""The `warplint` command: picks a subcommand, and turns whatever stops it into a message and an exit code."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from warplint import streams
from warplint.output.terminal import harmless
from warplint.project import workers
from warplint.results import UsageError

# Each is a module of warplint.commands with a one-line docstring, `add_arguments(parser)` and `run(arguments) -> int`.
COMMANDS = ("check", "explain", "report", "repro", "rule", "server")


def main(argv: Sequence[str] | None = None) -> int:
    """Without `argv`, the process is taken to be ours alone, and to end next."""
    if argv is not None:
        return _guarded(argv)
    streams.open_missing()
    gc.set_threshold(workers.GC_THRESHOLD)
    try:
        with workers.isolating():
            return _guarded(sys.argv[1:])
    finally:
        gc.freeze()  # spares the collection at exit


def _guarded(argv: Sequence[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # source text need not fit the terminal's encoding
    try:
        try:
            return _run(argv)
        finally:
            sys.stdout.flush()  # here, where a closed pipe or a full disk is still ours to report
    except UsageError as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        _discard_output()
        return 141  # what a shell reports for a program that SIGPIPE ended
    except OSError as error:
        _discard_output()
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        if os.environ.get("WARPLINT_DEBUG"):
            raise
        return _fail(f"internal error: {error!r}; set WARPLINT_DEBUG=1 for the traceback")


def _run(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="warplint", description="A static linter for numba.cuda kernels.")
    parser.add_argument("-V", "--version", action="store_true", help="print the version")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND")
    asked = [name for name in argv[:1] if name in COMMANDS]
    modules = {name: import_module(f"warplint.commands.{name}") for name in asked or COMMANDS}
    for name, module in modules.items():
        module.add_arguments(subparsers.add_parser(name, help=module.__doc__, description=module.__doc__))
    arguments = parser.parse_args(argv)
    if arguments.version:
        from importlib.metadata import version

        print("warplint", version("warplint"))
        return 0
    if arguments.command is None:
        parser.print_help(sys.stderr)
        return 2
    return int(modules[arguments.command].run(arguments))


def _fail(message: str) -> int:
    print(f"warplint: error: {harmless(message)}", file=sys.stderr)
    return 2


def _discard_output() -> None:
    """Python flushes standard output as it exits, and would complain of the same fault again."""
    sys.stdout = io.StringIO()
