"""The installed rules and the version of all the code behind a result, known without importing any of it.

Loading the rules takes longer than a run that finds all it needs in the cache, so the cache holds this as well.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from warplint.project.cache_folder import Record
from warplint.project.stamps import SETTLE_SECONDS, digest, digest_of, stamp


class _Installation(TypedDict):
    rules: list[list[Any]]  # each one's name, severity, group, default and page
    roots: list[str]  # the files and folders of warplint and of the rules
    stamps: str | None  # None where they prove nothing
    version: str


_known: _Installation | None = None  # never renewed, because a process goes on running the code that it has loaded
_recorded_in: set[Path] = set()


def rules() -> list[list[Any]]:
    if _known:
        return _known["rules"]
    from warplint.registry import installed_rules

    return [[rule.name, rule.severity, rule.group, rule.default, rule.page] for rule in installed_rules().values()]


def version() -> str:
    """Changes with Python, with the version of any installed package, and with the text of warplint and the rules."""
    return _installation()["version"]


def recall(cache_dir: Path) -> bool:
    """Take what an earlier run found out, if nothing has been installed or edited since. False if nothing is known."""
    global _known
    if not _known and (saved := _record(cache_dir).read()) and saved["stamps"]:
        if saved["stamps"] == _stamps(saved["roots"]):
            _known = saved
            _recorded_in.add(cache_dir)
    return _known is not None


def remember(cache_dir: Path) -> None:
    if cache_dir not in _recorded_in:
        _recorded_in.add(cache_dir)
        _record(cache_dir).write(_installation())


def _installation() -> _Installation:
    global _known
    if not _known:
        from warplint.registry import rule_locations

        roots = sorted({os.path.dirname(__file__), *rule_locations()})
        stamps = _stamps(roots)
        packages = [os.path.basename(path) for path in _distributions()]
        code = [digest(Path(path).read_bytes()) for path in _code_files(roots) if os.path.isfile(path)]
        _known = _Installation(
            rules=rules(), roots=roots, stamps=stamps, version=digest_of(sys.version, packages, code)
        )
    return _known


def _record(cache_dir: Path) -> Record:
    return Record(cache_dir, "rules", sys.path, version=sys.version + str(stamp(__file__)))


def _stamps(roots: list[str]) -> str | None:
    settled_by = time.time() - SETTLE_SECONDS
    code = [(path, stamp(path, settled_by)) for path in _code_files(roots)]
    packages = [(path, stamp(f"{path}{os.sep}entry_points.txt")) for path in _distributions()]
    return digest_of(code, packages) if all(each for _, each in code) else None


def _distributions() -> Iterator[str]:
    """The metadata folders, whose names hold the versions. `importlib.metadata` would parse each, slowly."""
    for folder in map(str, sys.path):
        with suppress(OSError):
            names = sorted(name for name in os.listdir(folder or ".") if name.endswith((".dist-info", ".egg-info")))
            yield from (f"{folder or '.'}{os.sep}{name}" for name in names)


def _code_files(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        if path.endswith(".py"):
            yield path
            continue
        with suppress(OSError):
            inside = [
                entry.path
                for entry in os.scandir(path)
                if entry.name.endswith(".py") or (entry.is_dir(follow_symlinks=False) and entry.name != "__pycache__")
            ]
            yield from _code_files(sorted(inside))
