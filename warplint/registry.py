"""What a rule is, and how the installed ones are found."""

from __future__ import annotations

import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal

from warplint.results import Severity

if TYPE_CHECKING:
    from warplint.executor.subject import Subject
    from warplint.host.code import HostCode
    from warplint.report import Report

Group = Literal["correctness", "performance"]


@dataclass(frozen=True)
class Rule:
    name: str
    severity: Severity
    group: Group
    check: Callable[[Subject], Iterable[Report]] | Callable[[HostCode], Iterable[Report]]
    default: bool = True
    # `check` gets a `Subject` for each launch that differs to the kernel, or for every launch, or a file's `HostCode`.
    scope: Literal["kernel", "launch", "file"] = "kernel"

    def reports(self, subject: Any) -> Iterable[Report]:
        """What `check` makes of a subject of the kind that `scope` names."""
        return self.check(subject)

    @property
    def page(self) -> str:
        """The docstring of the rule's module, as Markdown. Its first line is the summary."""
        return inspect.getdoc(inspect.getmodule(self.check)) or self.name


@cache
def installed_rules() -> dict[str, Rule]:
    """Each `Rule` at the top of a module, or of a package's modules, that a `warplint.rules` entry point names."""
    modules = list(_named_modules())
    for package in _named_modules():
        inside = pkgutil.iter_modules(getattr(package, "__path__", []), f"{package.__name__}.")
        modules += [import_module(module.name) for module in inside]
    rules = [value for module in modules for value in vars(module).values() if isinstance(value, Rule)]
    return {rule.name: rule for rule in sorted(rules, key=lambda rule: rule.name)}


def rule_locations() -> list[str]:
    """The folder of each top-level package that holds rules, or the file, where it is a lone module."""
    tops = [sys.modules[module.__name__.partition(".")[0]] for module in _named_modules()]
    return [path for top in tops for path in getattr(top, "__path__", None) or [inspect.getfile(top)]]


@cache
def _named_modules() -> list[ModuleType]:
    return [entry.load() for entry in entry_points(group="warplint.rules")]
