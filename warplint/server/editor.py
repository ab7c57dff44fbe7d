"""The connection to one editor: its documents, and what it has been told."""

from __future__ import annotations

from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lsprotocol import types
from pygls.capabilities import get_capability  # type: ignore[attr-defined]
from pygls.lsp.server import LanguageServer

from warplint.server.diagnostics import diagnostic_of
from warplint.server.documents import Documents
from warplint.server.jobs import Flags, Mark
from warplint.server.session import Session
from warplint.server.watching import SettingsWatch

DEBOUNCE_MS = 150
_NOTEBOOKS = types.NotebookDocumentSyncOptions(
    [types.NotebookDocumentFilterWithCells([types.NotebookCellLanguage("python")])], save=True
)


class Editor(LanguageServer):
    def __init__(self, flags: Flags, pages: Path) -> None:
        super().__init__("warplint", version("warplint"), notebook_document_sync=_NOTEBOOKS)
        self.session = Session(lambda: self.documents.drafts(), flags, self)
        named = (flags["config"], flags["settings"].get("baseline"))
        self.settings_watch = SettingsWatch(Path(each) for each in named if isinstance(each, str))
        self.debounce_ms: float = DEBOUNCE_MS
        self._pages = pages
        self._published: dict[str, types.PublishDiagnosticsParams] = {}
        self._complaints: set[str] = set()

    @cached_property
    def documents(self) -> Documents:
        return Documents(self.workspace)

    def supports(self, capability: str, default: object = False) -> Any:
        return get_capability(self.client_capabilities, capability, default)

    def changed(self, edited: Path | None = None, typing: bool = False) -> None:
        for uri in [uri for uri in self._published if not self.documents.opened(uri)]:
            del self._published[uri]
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
        self.settings_watch.follow(self.documents.drafts())
        self.session.restart(edited, self.debounce_ms / 1000 * typing)

    def settings_changed(self) -> None:
        self._complaints.clear()
        self.changed()

    def diagnostics(self, path: Path, uri: str) -> list[tuple[Mark, types.Diagnostic]]:
        marks = [mark for mark in self.session.marks(path) if unquote(mark.spot.uri) == unquote(uri)]
        pairs = [(mark, shown) for mark in marks if (shown := diagnostic_of(mark, self.documents, self._pages))]
        return sorted(pairs, key=lambda pair: pair[1].range.start)

    def show_marks(self, path: Path) -> None:
        for buffer in self.documents.drafts()[path].buffers:
            if document := self.documents.opened(buffer.uri):
                diagnostics = [shown for _, shown in self.diagnostics(path, buffer.uri)]
                params = types.PublishDiagnosticsParams(buffer.uri, diagnostics, document.version)
                if self._published.get(buffer.uri) != params:
                    self._published[buffer.uri] = params
                    self.text_document_publish_diagnostics(params)

    def show_wrong_settings(self, message: str) -> None:
        if message not in self._complaints:  # once, not at every keystroke
            self._complaints.add(message)
            self.window_show_message(types.ShowMessageParams(types.MessageType.Error, f"warplint: {message}"))

    def log_failure(self, message: str) -> None:
        self.window_log_message(types.LogMessageParams(types.MessageType.Warning, message))

    def report_server_error(self, error: Exception, source: object) -> None:
        self.log_failure(f"internal error: {error}")

    def settled(self) -> None:
        """A change to one file may have changed the hints of another."""
        if self.supports("workspace.inlay_hint.refresh_support"):
            self.workspace_inlay_hint_refresh(None)
