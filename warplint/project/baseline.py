"""A file of known findings, so that only new ones fail. It holds no line numbers, so lines may move."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from warplint.results import Finding, UsageError

DEFAULT_NAME = "warplint-baseline.json"
_VERSION = 1


class Identity(NamedTuple):
    """What stays the same of a finding while the code round it changes."""

    path: str
    rule: str
    kernel: str
    code: str


def identity(finding: Finding, path: str) -> Identity:
    code = "".join(finding.place.text.partition("#")[0].split())  # reformatting and comments change nothing
    return Identity(path, finding.rule, finding.kernel, code)


class Baseline:
    def __init__(self, file: Path, must_exist: bool) -> None:
        self._file = file
        self._known = _read(file) if must_exist or os.path.exists(file) else Counter()

    def new_findings(self, findings: Iterable[Finding]) -> list[Finding]:
        """Those that the baseline does not hold. Of identical lines, it holds as many as it counted."""
        left, new = self._known.copy(), []
        for finding in findings:
            key = self._identity(finding)
            left[key] -= 1
            if left[key] < 0:
                new.append(finding)
        return new

    def record(self, findings: Iterable[Finding], was_checked: Callable[[Path, str], bool]) -> None:
        """Write the findings down. Entries for files and rules that this run did not check stay."""
        for key in list(self._known):
            path = Path(os.path.normpath(self._file.parent / key.path))
            if was_checked(path, key.rule) or not os.path.exists(path):
                del self._known[key]
        self._known |= Counter(map(self._identity, findings))
        entries = [{**key._asdict(), "count": count} for key, count in sorted(self._known.items())]
        _write_whole(self._file, json.dumps({"version": _VERSION, "findings": entries}, indent=2) + "\n")

    def _identity(self, finding: Finding) -> Identity:
        return identity(finding, Path(os.path.relpath(finding.place.path, self._file.parent)).as_posix())


def _read(file: Path) -> Counter[Identity]:
    again = "delete it and run `warplint check --write-baseline`"
    try:
        content = json.loads(file.read_bytes())
        if content["version"] != _VERSION:
            raise UsageError(f"{file}: baseline format {content['version']!r} is not format {_VERSION}; {again}")
        entries = content["findings"]
        return Counter({Identity(*(str(e[key]) for key in Identity._fields)): int(e["count"]) for e in entries})
    except OSError as error:
        raise UsageError(f"{file}: cannot read the baseline: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise UsageError(f"{file}: this is not a baseline; {again}") from error


def _write_whole(file: Path, text: str) -> None:
    """Write beside the file and rename, so that a run that is killed leaves the old baseline."""
    target = os.path.realpath(file)
    draft = Path(f"{target}.{os.getpid()}.tmp")
    try:
        draft.write_text(text, "utf-8", newline="\n")
        draft.replace(target)
    except OSError as error:
        raise UsageError(f"{file}: cannot write the baseline: {error.strerror}") from error
