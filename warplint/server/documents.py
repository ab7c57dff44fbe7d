"""The editor's open documents: as drafts for the analysis, and as positions in the editor's own units."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lsprotocol import types
from pygls.uris import to_fs_path
from pygls.workspace import PositionCodec, TextDocument, Workspace

from warplint.server.drafts import Buffer, Draft, Drafts, Spot
from warplint.server.lines import lines_of

# pygls also ends a line at a form feed or U+2028, and would apply every edit after one in the wrong place.
TextDocument.lines = property(lambda document: lines_of(document.source))  # type: ignore[assignment,method-assign]


class Documents:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def drafts(self) -> Drafts:
        return {draft.path: draft for draft in (*self._files(), *self._notebooks())}

    def draft_of(self, uri: str) -> Draft | None:
        """The open file or notebook that has this buffer."""
        own = self.opened(uri)
        drafts = self.drafts().values()
        return next((draft for draft in drafts if own and any(each.uri == own.uri for each in draft.buffers)), None)

    def opened(self, uri: str) -> TextDocument | None:
        documents: dict[str, TextDocument] = self._workspace.text_documents
        return documents.get(unquote(uri))

    def range_of(self, spot: Spot) -> types.Range | None:
        """Where a spot is now, or none if its line has been edited since."""
        document = self.opened(spot.uri)
        now = spot.moved_to(document.source) if document else spot
        return self.client_range(now) if now else None

    def client_range(self, spot: Spot) -> types.Range:
        start, end = types.Position(spot.line, spot.column), types.Position(spot.end_line, spot.end_column)
        codec: PositionCodec = self._workspace.position_codec
        return codec.range_to_client_units(lines_of(spot.text), types.Range(start, end))

    def _files(self) -> Iterator[Draft]:
        for document in self._workspace.text_documents.values():
            is_cell = self._workspace.get_notebook_document(cell_uri=document.uri)
            if not is_cell and _is_python(document) and (path := path_of_uri(document.uri, ".py")):
                yield Draft(path, (Buffer(document.uri, document.source),))

    def _notebooks(self) -> Iterator[Draft]:
        for notebook in self._workspace.notebook_documents.values():
            if (path := path_of_uri(notebook.uri, ".ipynb")) and path.suffix == ".ipynb":
                yield Draft(path, tuple(map(self._cell, notebook.cells)), is_notebook=True)

    def _cell(self, cell: types.NotebookCell) -> Buffer:
        document = self.opened(cell.document)
        if document is None:
            return Buffer(cell.document, "", is_code=False)
        return Buffer(document.uri, document.source, cell.kind == types.NotebookCellKind.Code and _is_python(document))


def path_of_uri(uri: str, suffix: str) -> Path | None:
    """A document that has never been saved stands in the working directory. Other schemes are not checked."""
    parts = urlsplit(uri)
    name = Path(unquote(parts.path)).stem + suffix if parts.scheme == "untitled" else to_fs_path(uri)
    return Path(os.path.abspath(name)) if name else None


def _is_python(document: TextDocument) -> bool:
    language = document.language_id or ""  # Eglot says `python-base`
    return not document.uri.endswith(".ipynb") and ("python" in language or document.uri.endswith(".py"))
