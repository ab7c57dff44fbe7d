"""A project's files as text: who imports whom, and where kernels may be. Nothing here is parsed."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from warplint.project.document import Document, read_document

LIBRARIES = frozenset(["numba", "numba_cuda_mlir", "numpy", "cupy", "cupyx", "torch", *sys.stdlib_module_names])
THREAD_IDS = r"\b(?:threadIdx|blockIdx)\b|(?:cuda|cu|jit)\.grid(?:size)?\s*\("
_KERNEL_HINT = re.compile(rf"{THREAD_IDS}|cuda\.jit\b|\brawkernel\b|\.grid\s*\(\s*[123]\s*\)|\.syncthreads\b".encode())
_CUDA_IMPORT = re.compile(rb"\bnumba\b[^\n]*(?:\bcuda\b|\*)")
_IMPORT = re.compile(rb"""(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|(?:[^\n\\;#"]|\\\r?\n)+)""")


class Sources:
    def __init__(self, files: Sequence[Path], overlays: Mapping[Path, str]) -> None:
        self.files = sorted({*files, *overlays})
        self.overlays = overlays
        self._documents: dict[Path, Document] = {}
        self._known = set(self.files)
        self._folders = {
            folder for parent in {path.parent for path in self.files} for folder in (parent, *parent.parents)
        }
        self.content: Callable[[Path], bytes] = cache(self._read)
        self.imports: Callable[[Path], frozenset[Path]] = cache(self._imports)

    def _read(self, path: Path) -> bytes:
        return self.overlays[path].encode(errors="replace") if path in self.overlays else path.read_bytes()

    def document(self, path: Path) -> Document:
        """A file's checked text. Raises `InputError` or `OSError`."""
        if path not in self._documents:
            self._documents[path] = read_document(str(path), self.overlays.get(path) or self.content(path), _parses)
        return self._documents[path]

    def searchable(self, path: Path) -> bytes:
        """A file's bytes, or none if it cannot be read. That is reported only where the file is checked."""
        try:
            content = self.content(path)
        except OSError:
            return b""
        return content.replace(b"\\n", b"\n") if path.suffix == ".ipynb" else content

    def may_define_kernels(self, path: Path) -> bool:
        text = self.searchable(path)
        if not any(word in text for word in (b"cuda", b"cupyx", b"threadIdx", b"blockIdx", b".grid")):
            return False
        return bool(_KERNEL_HINT.search(text) or (b"jit" in text and _CUDA_IMPORT.search(text)))

    def locate(self, importer: Path, module: str) -> Path | None:
        """The file, or the folder of a namespace package, that an import in `importer` names."""
        dotted = module.lstrip(".")
        parts = dotted.split(".") if dotted else []
        if level := len(module) - len(dotted):
            return self._module_in(importer.parents[level - 1], parts) if level <= len(importer.parents) else None
        if not parts or parts[0] in LIBRARIES:
            return None
        outside = [folder for folder in importer.parents if folder / "__init__.py" not in self._known]
        roots = (
            [root for folder in outside for root in (folder, folder / "src")] + self._package_roots + [importer.parent]
        )
        found = [found for root in roots if root in self._folders and (found := self._module_in(root, parts))]
        return min(found, key=lambda path: path not in self._known, default=None)

    @cached_property
    def _package_roots(self) -> list[Path]:
        packages = {path.parent for path in self.files if path.name == "__init__.py"}
        return sorted({package.parent for package in packages if package.parent not in packages})

    def _module_in(self, root: Path, parts: list[str]) -> Path | None:
        base = root.joinpath(*parts)
        options = [base / "__init__.py"] + ([base.with_name(f"{base.name}.py")] if parts else [])
        return next((path for path in options if path in self._known), base if base in self._folders else None)

    def submodule(self, package: Path, name: str) -> Path | None:
        if package in self._known and package.name != "__init__.py":
            return None
        return self._module_in(package.parent if package in self._known else package, [name])

    def is_file(self, path: Path) -> bool:
        return path in self._known

    def _imports(self, path: Path) -> frozenset[Path]:
        found: list[Path | None] = []
        for source, names in _IMPORT.findall(self.searchable(path)):
            words = [word.decode() for word in re.findall(rb"(?:^|[,(])(?:\s|\\|#.*)*([\w.]+)", names)]
            if not source:
                found += [self.locate(path, word.rsplit(".", cut)[0]) for word in words for cut in (0, word.count("."))]
            elif package := self.locate(path, source.decode()):
                found += [package, *(self.submodule(package, word) for word in words)]
        return frozenset(each for each in found if each and each in self._known and each != path)

    @cached_property
    def _importers(self) -> dict[Path, list[Path]]:
        importers: dict[Path, list[Path]] = {}
        for path in self.files:
            for imported in self.imports(path):
                importers.setdefault(imported, []).append(path)
        return importers

    def needed_by(self, paths: Iterable[Path]) -> set[Path]:
        """The files and all that they import, however indirectly."""
        return _reachable(paths, self.imports)

    def users_of(self, path: Path) -> set[Path]:
        """The file and all that import it, however indirectly."""
        return _reachable([path], lambda each: self._importers.get(each, ()))

    def mentioning(self, home: Path, names: Iterable[str]) -> list[Path]:
        """The other files that can see `home` and have one of `names` in their text."""
        if not (words := sorted(name.encode() for name in names)):
            return []
        pattern = re.compile(rb"\b(?:%s)\b" % b"|".join(map(re.escape, words)))
        return [path for path in sorted(self.users_of(home) - {home}) if pattern.search(self.searchable(path))]


def _parses(text: str) -> bool:
    from warplint.frontend.parse import parses  # LibCST is slow to import, and only new or broken syntax needs it

    return parses(text)


def _reachable(start: Iterable[Path], neighbours: Callable[[Path], Iterable[Path]]) -> set[Path]:
    pending = list(start)
    reached = set(pending)
    while pending:
        fresh = set(neighbours(pending.pop())) - reached
        reached |= fresh
        pending += fresh
    return reached
