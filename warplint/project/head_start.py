"""What a check takes from the cache before it has read the settings: the rules' names, and git's verdicts."""

import os
from collections.abc import Mapping
from pathlib import Path

from warplint import installation
from warplint.project import cache_folder
from warplint.project.discovery import project_root
from warplint.project.gitignores import Verdicts


class HeadStart:
    """The cache folder has to be guessed. Where a settings file names another, the check starts from nothing."""

    def __init__(self, overrides: Mapping[str, object], first_path: Path, use_cache: bool) -> None:
        self._root = project_root(first_path)
        self._folder = _chosen_folder(overrides) or cache_folder.default(self._root)
        found = use_cache and installation.recall(self._folder)
        self.verdicts = Verdicts(self._record().read() if found else None)

    def keep(self, cache_dir: Path | None) -> None:
        if cache_dir == self._folder:
            installation.remember(self._folder)
            if self.verdicts.has_news:
                self._record().write(self.verdicts.given)

    def _record(self) -> cache_folder.Record:
        return cache_folder.Record(self._folder, "ignored", str(self._root), installation.version())


def _chosen_folder(overrides: Mapping[str, object]) -> Path | None:
    chosen = overrides.get("cache-dir")
    if not isinstance(chosen, str | Path) or "\0" in str(chosen):  # the settings complain of a wrong one
        return None
    return Path(os.path.abspath(os.path.expanduser(chosen)))
