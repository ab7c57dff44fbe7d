"""Run the language server, for an editor, on standard input and output."""

import argparse

from warplint.commands.settings_flags import add_settings_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from warplint.server.protocol import serve  # pygls is slow to import

    return serve(arguments)
