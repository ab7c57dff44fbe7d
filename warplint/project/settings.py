"""Reads and validates settings, and finds the ones that govern a folder."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from warplint.catalogue import breadth, catalogue, rules_of, unknown
from warplint.options import Thresholds
from warplint.project.patterns import Patterns
from warplint.results import Severity, UsageError


@dataclass(frozen=True, eq=False)
class Settings:
    rules: frozenset[str]
    severity: Mapping[str, Severity] = field(default_factory=dict)
    per_file_ignores: tuple[tuple[Patterns, frozenset[str]], ...] = ()
    exclude: tuple[Patterns, ...] = ()
    force_exclude: bool = False
    respect_gitignore: bool = True
    fail_on: Severity = "warning"
    show_unconfirmed: bool = False
    target: str | None = None
    thresholds: Thresholds = Thresholds()
    kernel_wrappers: tuple[str, ...] = ()
    baseline: Path | None = None
    cache_dir: Path | None = None

    def ignores(self, rule: str, path: str) -> bool:
        return any(rule in rules and patterns.verdict(path) for patterns, rules in self.per_file_ignores)


class SettingsFinder:
    """Gives each folder its nearest settings file, unmerged, with the caller's overrides on top."""

    def __init__(self, overrides: Mapping[str, object], config: Path | None = None, isolated: bool = False) -> None:
        self._overrides = _validated(overrides, Path.cwd())
        self._by_folder: dict[Path, Settings] = {}
        self._everywhere: Settings | None = None
        if config:
            self._everywhere = self._load(config)
            if self._everywhere is None:
                raise UsageError(f"{config}: there is no [tool.warplint] table")
        elif isolated:
            self._everywhere = self._with_overrides({})

    def for_folder(self, folder: Path) -> Settings:
        if self._everywhere:
            return self._everywhere
        if folder not in self._by_folder:
            self._by_folder[folder] = self._nearest(folder)
        return self._by_folder[folder]

    def _nearest(self, folder: Path) -> Settings:
        for name in ("warplint.toml", "pyproject.toml"):
            if os.path.isfile(folder / name) and (settings := self._load(folder / name)):
                return settings
        return self._with_overrides({}) if folder.parent == folder else self.for_folder(folder.parent)

    def _load(self, file: Path) -> Settings | None:
        with _blaming(str(file)):
            table = _read_table(file)
            return None if table is None else self._with_overrides(_validated(table, file.parent))

    def _with_overrides(self, values: dict[str, Any]) -> Settings:
        defaults = Settings(frozenset(name for name, entry in catalogue().items() if entry.default))
        return _layered(_layered(defaults, values), self._overrides)


def _read_table(file: Path) -> Mapping[str, object] | None:
    shared = file.name == "pyproject.toml"
    try:
        content = file.read_bytes()
        if shared and b"warplint" not in content:  # so another project's template or broken file stops nothing
            return None
        import tomllib

        table = tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"cannot parse: {error}") from error
    if not shared:
        if "tool" in table:
            raise UsageError("only pyproject.toml has a [tool.warplint] table; here, put the keys at the top")
        return table
    ours = _table(table.get("tool", {})).get("warplint")
    return None if ours is None else _table(ours)


def _layered(below: Settings, values: Mapping[str, Any]) -> Settings:
    values = dict(values)
    rules = frozenset() if "select" in values else below.rules
    steps = [(selector, True) for selector in (*values.pop("select", ()), *values.pop("extend_select", ()))]
    steps += [(selector, False) for selector in values.pop("ignore", ())]
    for selector, selected in sorted(steps, key=lambda step: -breadth(step[0])):
        rules = rules | rules_of(selector) if selected else rules - rules_of(selector)
    exclude = (*values.pop("exclude", below.exclude), *values.pop("extend_exclude", ()))
    severity = {**below.severity, **values.pop("severity", {})}
    thresholds = replace(below.thresholds, **values.pop("thresholds", {}))
    return replace(below, rules=rules, exclude=exclude, severity=severity, thresholds=thresholds, **values)


def _validated(table: Mapping[str, object], folder: Path) -> dict[str, Any]:
    """The table's values as `Settings` holds them, with paths and patterns relative to `folder`."""

    def path(value: object) -> Path:
        return Path(os.path.abspath(folder / os.path.expanduser(_text(value))))

    def patterns(value: object) -> tuple[Patterns]:
        return (_patterns(folder, _texts(value)),)

    def per_file_ignores(value: object) -> tuple[tuple[Patterns, frozenset[str]], ...]:
        return tuple(
            (_patterns(folder, (pattern,)), frozenset().union(*map(rules_of, _texts(selectors))))
            for pattern, selectors in _table(value).items()
        )

    readers: dict[str, Callable[[object], object]] = {
        "select": _selectors,
        "extend-select": _selectors,
        "ignore": _selectors,
        "per-file-ignores": per_file_ignores,
        "severity": _severities,
        "fail-on": _severity,
        "show-unconfirmed": _flag,
        "exclude": patterns,
        "extend-exclude": patterns,
        "force-exclude": _flag,
        "respect-gitignore": _flag,
        "target": _target,
        "thresholds": _thresholds,
        "kernel-wrappers": _texts,
        "baseline": path,
        "cache-dir": path,
    }
    return _read_keys(table, readers)


def _read_keys(table: Mapping[str, object], readers: Mapping[str, Callable[[object], object]]) -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        if key not in readers:
            raise UsageError(unknown("setting", key, readers))
        with _blaming(key):
            values[key.replace("-", "_")] = readers[key](value)
    return values


@contextmanager
def _blaming(origin: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{origin}: {error}") from error


def _patterns(folder: Path, lines: tuple[str, ...]) -> Patterns:
    # Shells complete a path to `./name`, which .gitignore's syntax spells `/name`.
    return Patterns(folder, (line[1:] if line.startswith("./") else line for line in lines))


def _table(value: object) -> Mapping[str, object]:
    if not isinstance(value, Mapping):
        raise UsageError(f"expected a table, not {value!r}")
    return value


def _text(value: object) -> str:
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise UsageError(f"expected a string, not {value!r}")
    return str(value)


def _texts(value: object) -> tuple[str, ...]:
    if not isinstance(value, list | tuple):
        raise UsageError(f"expected a list of strings, not {value!r}")
    return tuple(map(_text, value))


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise UsageError(f"expected true or false, not {value!r}")
    return value


def _selectors(value: object) -> tuple[str, ...]:
    selectors = _texts(value)
    for selector in selectors:
        rules_of(selector)
    return selectors


def _severity(value: object) -> str:
    if value not in ("error", "warning"):
        raise UsageError(f'expected "error" or "warning", not {value!r}')
    return str(value)


def _severities(value: object) -> dict[str, str]:
    table = _table(value)
    widest_first = sorted(table, key=breadth, reverse=True)
    return {rule: _severity(table[selector]) for selector in widest_first for rule in rules_of(selector)}


def _target(value: object) -> str:
    from warplint.hardware.targets import find_target

    find_target(_text(value))
    return _text(value)


def _thresholds(value: object) -> dict[str, Any]:
    return _read_keys(_table(value), {each.name.replace("_", "-"): _ratio for each in fields(Thresholds)})


def _ratio(value: object) -> float:
    if not isinstance(value, int | float) or not 1 < value < float("inf"):
        raise UsageError(f"expected a number above 1, not {value!r}")
    return value
