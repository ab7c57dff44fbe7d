"""Turns a result into text for people and for CI systems."""

from importlib import import_module

from warplint.output.terminal import Palette
from warplint.results import Result

FORMATS_FOR_PEOPLE = ("text", "concise")
FORMATS = (*FORMATS_FOR_PEOPLE, "json", "sarif", "github", "gitlab", "junit")


def render(name: str, result: Result, palette: Palette) -> str:
    """Each format is the module of its name, which is imported only when it is asked for."""
    module = import_module(f"{__name__}.{name}")
    return str(module.render(result, palette) if name in FORMATS_FOR_PEOPLE else module.render(result))
