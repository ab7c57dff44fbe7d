"""The flags that choose and override settings, for every subcommand that analyses code."""

import argparse

from warplint.results import UsageError

_PREFIX = "setting:"


def add_settings_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings", "Each of these beats the setting of the same name.")
    for key, metavar, text in (
        ("select", "RULES", "check only these rules or groups, separated by commas"),
        ("extend-select", "RULES", "check these as well"),
        ("ignore", "RULES", "do not check these"),
        ("exclude", "PATTERNS", "leave out these files and folders, in place of those in the settings"),
        ("extend-exclude", "PATTERNS", "leave out these as well"),
        ("kernel-wrappers", "NAMES", "dotted names of decorators that act as cuda.jit"),
    ):
        group.add_argument(f"--{key}", dest=_PREFIX + key, metavar=metavar, help=text, action="extend", type=_items)
    for key, metavar, text in (
        ("fail-on", "{error,warning}", "the least severity that makes the exit code 1 (default: warning)"),
        ("target", "GPU", "the GPU whose limits apply"),
        ("baseline", "FILE", "the file of known findings (default: warplint-baseline.json in the project root)"),
        ("cache-dir", "FOLDER", "where the cache is (default: .warplint_cache in the project root)"),
    ):
        group.add_argument(f"--{key}", dest=_PREFIX + key, metavar=metavar, help=text)
    for key, text in (
        ("show-unconfirmed", "also list findings that replay could not confirm"),
        ("force-exclude", "apply the excludes to files that are named, too"),
        ("respect-gitignore", "leave out what .gitignore files list (the default)"),
    ):
        group.add_argument(f"--{key}", dest=_PREFIX + key, help=text, action=argparse.BooleanOptionalAction)
    source = group.add_mutually_exclusive_group()
    source.add_argument("--config", metavar="FILE", help="use this settings file for all files")
    source.add_argument("--isolated", action="store_true", help="use no settings file")


def overrides(arguments: argparse.Namespace) -> dict[str, object]:
    """The flags that were given, with the keys of warplint.toml."""
    given = {key: value for key, value in vars(arguments).items() if value is not None}
    if given.get(_PREFIX + "select") == []:  # an unset variable in a CI script would otherwise pass every commit
        raise UsageError("--select names no rule")
    return {key.removeprefix(_PREFIX): value for key, value in given.items() if key.startswith(_PREFIX)}


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
