"""The engine's result once the settings have had their say."""

from dataclasses import dataclass
from pathlib import Path

from warplint.results import Result


@dataclass
class CheckResult(Result):
    paths: frozenset[Path] = frozenset()  # the files that were checked, absolute
    failing: int = 0  # the findings that are as severe as `fail-on` asks
    ignored: int = 0  # findings left out by a comment or by `per-file-ignores`
    baselined: int = 0  # findings left out because the baseline holds them
    unconfirmed: int = 0  # findings left out because replay did not confirm them

    @property
    def exit_code(self) -> int:
        if any(error.kind == "internal" for error in self.errors):
            return 2
        return 1 if self.failing or self.errors else 0
