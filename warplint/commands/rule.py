"""List the rules, or explain one."""

import argparse

from warplint.catalogue import catalogue, unknown
from warplint.output.terminal import table
from warplint.results import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the rule whose page to print")


def run(arguments: argparse.Namespace) -> int:
    entries = catalogue()
    if arguments.name is None:
        print(table([(entry.name, entry.severity, entry.group, entry.summary) for entry in entries.values()]), end="")
    elif arguments.name in entries:
        print(entries[arguments.name].markdown, end="")
    else:
        raise UsageError(unknown("rule", arguments.name, entries))
    return 0
