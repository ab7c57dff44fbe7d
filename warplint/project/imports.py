"""Which of a project's files an import names, and so who imports whom. Paths are strings here, for speed."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property

LIBRARIES = frozenset(["numba", "numba_cuda_mlir", "numpy", "cupy", "cupyx", "torch", *sys.stdlib_module_names])
_PACKAGE_FILE = "__init__.py"
# Two patterns, since one that starts with a literal is found many times faster.
_IMPORT = r"""import[ \t]*(\([^)]*\)|[ \t*](?:[^\n\\;#"]|\\\n)*)"""
_FROM = r"from[\s\\]*([\w.]+)[\s\\]*\Z"
_IMPORTED = r"(?:^|[,(])(?:\s|\\|#.*)*+([\w.]+)"
_LONGEST_FROM = 200


def imports_in(text: str) -> str:
    """One line for each import that could name a file of the project: the module, then the names taken from it."""
    lines = []
    for match in re.finditer(_IMPORT, text):
        names = re.findall(_IMPORTED, match[1])
        if source := re.search(_FROM, text[max(0, match.start() - _LONGEST_FROM) : match.start()]):
            lines.append(" ".join([source[1], *names]))
        else:
            lines += [*names, *(name.partition(".")[0] for name in names)]
    return "\n".join(line for line in dict.fromkeys(lines) if line and re.split("[. ]", line)[0] not in LIBRARIES)


def reachable(start: Iterable[str], neighbours: Mapping[str, Sequence[str]]) -> set[str]:
    pending = list(start)
    reached = set(pending)
    while pending:
        fresh = [each for each in neighbours.get(pending.pop(), ()) if each not in reached]
        reached.update(fresh)
        pending += fresh
    return reached


class Layout:
    """The names of a project's files, which alone decide what an import means."""

    def __init__(self, files: Iterable[str]) -> None:
        self.files = frozenset(files)
        self._roots = cache(self._roots_for)
        self._located = cache(self._locate)

    def locate(self, importer: str, module: str) -> str | None:
        """The file, or the folder of a namespace package, that an import in `importer` names."""
        return self._located(os.path.dirname(importer), module)

    def submodule(self, package: str, name: str) -> str | None:
        if package not in self.files:
            return self._module_in(package, [name])
        folder, file = os.path.split(package)
        return self._module_in(folder, [name]) if file == _PACKAGE_FILE else None

    def imported_by(self, importer: str, imports: str) -> list[str]:
        """The files behind the lines that `imports_in` gave."""
        found: set[str | None] = set()
        for module, *names in map(str.split, imports.splitlines()):
            if package := self.locate(importer, module):
                found.update([package], (self.submodule(package, name) for name in names))
        return sorted(self.files.intersection(found) - {importer})

    def _locate(self, folder: str, module: str) -> str | None:
        dotted = module.lstrip(".")
        parts = dotted.split(".") if dotted else []
        if level := len(module) - len(dotted):
            above = list(_and_above(folder))
            return self._module_in(above[level - 1], parts) if level <= len(above) else None
        if not parts or parts[0] in LIBRARIES:
            return None
        found = [path for root in self._roots(folder) if (path := self._module_in(root, parts))]
        return min(found, key=lambda path: path not in self.files, default=None)

    def _roots_for(self, folder: str) -> list[str]:
        outside = [each for each in _and_above(folder) if os.path.join(each, _PACKAGE_FILE) not in self.files]
        near = [root for each in outside for root in (each, os.path.join(each, "src"))]
        return [root for root in dict.fromkeys([*near, *self._package_roots, folder]) if root in self._folders]

    def _module_in(self, root: str, parts: list[str]) -> str | None:
        base = os.path.join(root, *parts)
        if base in self._folders and (package := os.path.join(base, _PACKAGE_FILE)) in self.files:
            return package
        if parts and f"{base}.py" in self.files:
            return f"{base}.py"
        return base if base in self._folders else None

    @cached_property
    def _folders(self) -> set[str]:
        return {each for folder in set(map(os.path.dirname, self.files)) for each in _and_above(folder)}

    @cached_property
    def _package_roots(self) -> list[str]:
        packages = {folder for folder, name in map(os.path.split, self.files) if name == _PACKAGE_FILE}
        return sorted(set(map(os.path.dirname, packages)) - packages)


def _and_above(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder
