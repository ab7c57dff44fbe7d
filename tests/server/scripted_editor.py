"""What a person does in an editor, as messages of pytest-lsp's client."""

import asyncio
import re
from itertools import count

from lsprotocol import types

PATIENCE_SECONDS = 60  # reached only by a test that fails
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}

SCALE = """\
from numba import cuda


@cuda.jit
def scale(src, dst):
    i = cuda.grid(1)
    dst[i] = src[i] * 2


def run(src, dst):
    scale[(src.size + 255) // 256, 256](src, dst)
"""
SUM = """

@cuda.jit
def total(values, result):
    i = cuda.grid(1)
    if i < values.size:
        result[0] += values[i]
"""


async def until(condition, describe=lambda: ""):
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not condition():
                await asyncio.sleep(0.01)
    except TimeoutError:
        raise AssertionError(f"the server never got there: {describe()}") from None


class ScriptedEditor:
    def __init__(self, client, encoding):
        self.client, self.encoding = client, encoding
        self.texts, self.versions, self.notebooks = {}, {}, {}
        self.published, self.registrations = [], []
        self._numbers = count(1)
        client.protocol.fm.features[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = self.published.append
        client.feature(types.CLIENT_REGISTER_CAPABILITY)(lambda params: self.registrations.extend(params.registrations))
        client.feature(types.WORKSPACE_INLAY_HINT_REFRESH)(lambda _: None)

    def enter_project(self, root):
        self.root = root
        (root / "pyproject.toml").touch()
        self.client.messages.clear()
        self.client.log_messages.clear()

    def write(self, name, text):
        (self.root / name).write_text(text, "utf-8", newline="")
        return (self.root / name).as_uri()

    def open(self, name, text, language="python"):
        """Nothing is written, so all that the server learns is from the unsaved text."""
        uri = name if ":" in name else (self.root / name).as_uri()
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(self._item(uri, text, language)))
        return uri

    def open_notebook(self, name, sources):
        """A source that starts with `# ` is Markdown. Gives the notebook's address, and those of its cells."""
        uri = (self.root / name).as_uri()
        cells, items = zip(*(self._cell(uri, source) for source in sources), strict=True)
        notebook = types.NotebookDocument(uri, "jupyter-notebook", 1, list(cells))
        self.client.notebook_document_did_open(types.DidOpenNotebookDocumentParams(notebook, list(items)))
        self.notebooks |= {item.uri: uri for item in items}
        return uri, [item.uri for item in items]

    def insert_cell(self, notebook, index, source):
        cell, item = self._cell(notebook, source)
        self.notebooks[item.uri] = notebook
        structure = types.NotebookDocumentCellChangeStructure(types.NotebookCellArrayChange(index, 0, [cell]), [item])
        self._change_notebook(notebook, structure=structure)
        return item.uri

    def replace(self, uri, old, new):
        change = types.TextDocumentContentChangePartial(self.range_of(uri, old), new)
        self.texts[uri], self.versions[uri] = self.texts[uri].replace(old, new, 1), next(self._numbers)
        document = types.VersionedTextDocumentIdentifier(self.versions[uri], uri)
        if uri in self.notebooks:
            content = types.NotebookDocumentCellContentChanges(document, [change])
            self._change_notebook(self.notebooks[uri], text_content=[content])
        else:
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def save(self, uri):
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(uri)))

    def close(self, uri):
        cells = [cell for cell, notebook in self.notebooks.items() if notebook == uri]
        if cells:
            documents = [types.TextDocumentIdentifier(cell) for cell in cells]
            params = types.DidCloseNotebookDocumentParams(types.NotebookDocumentIdentifier(uri), documents)
            self.client.notebook_document_did_close(params)
        else:
            self.client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri)))
        for each in cells or [uri]:
            del self.texts[each]
            self.notebooks.pop(each, None)

    def close_all(self):
        for uri in {self.notebooks.get(uri, uri) for uri in self.texts}:
            self.close(uri)

    async def quit(self):
        if self.client._server.returncode is None:
            await self.client.shutdown_session()
        await self.client.stop()

    def latest(self, uri):
        return next((each for each in reversed(self.published) if each.uri == uri), None)

    async def shows(self, uri, *rules):
        """Waits until the document's present version has findings of just these rules, and gives them."""

        def is_shown():
            latest = self.latest(uri)
            is_fresh = latest and latest.version == (self.versions[uri] if uri in self.texts else None)
            return is_fresh and [each.code for each in latest.diagnostics] == list(rules)

        await until(is_shown, lambda: (self.latest(uri), self.client.messages, self.client.log_messages))
        return self.latest(uri).diagnostics

    def range_of(self, uri, snippet):
        start = self.texts[uri].index(snippet)
        return types.Range(self._position(uri, start), self._position(uri, start + len(snippet)))

    async def actions(self, uri, snippet, only=None):
        context = types.CodeActionContext([], only)
        params = types.CodeActionParams(types.TextDocumentIdentifier(uri), self.range_of(uri, snippet), context)
        return await self.client.text_document_code_action_async(params)

    def apply(self, action):
        """Makes an action's edits, as the editor would, and gives the new text of the last document."""
        edit = action.edit
        changes = edit.changes or {each.text_document.uri: each.edits for each in edit.document_changes}
        for uri, edits in changes.items():
            text = self.texts[uri]
            offsets = {repr(self._position(uri, offset)): offset for offset in range(len(text) + 1)}
            for each in reversed(edits):
                text = text[: offsets[repr(each.range.start)]] + each.new_text + text[offsets[repr(each.range.end)] :]
            self.replace(uri, self.texts[uri], text)
        return text

    async def hover(self, uri, snippet):
        """At the first character of the snippet."""
        params = types.HoverParams(types.TextDocumentIdentifier(uri), self.range_of(uri, snippet).start)
        return await self.client.text_document_hover_async(params)

    async def hints(self, uri, snippet=None):
        where = self.range_of(uri, snippet or self.texts[uri])
        params = types.InlayHintParams(types.TextDocumentIdentifier(uri), where)
        return await self.client.text_document_inlay_hint_async(params)

    def _position(self, uri, offset):
        lines = re.split(r"\r\n|\r|\n", self.texts[uri][:offset])
        codec, size = _UNITS[self.encoding]
        return types.Position(len(lines) - 1, len(lines[-1].encode(codec)) // size)

    def _item(self, uri, text, language):
        self.texts[uri], self.versions[uri] = text, next(self._numbers)
        return types.TextDocumentItem(uri, language, self.versions[uri], text)

    def _cell(self, notebook, source):
        uri = f"{notebook.replace('file://', 'vscode-notebook-cell:')}#cell{next(self._numbers)}"
        is_prose = source.startswith("# ")
        kind = types.NotebookCellKind.Markup if is_prose else types.NotebookCellKind.Code
        return types.NotebookCell(kind, uri), self._item(uri, source, "markdown" if is_prose else "python")

    def _change_notebook(self, uri, **cells):
        change = types.NotebookDocumentChangeEvent(cells=types.NotebookDocumentCellChanges(**cells))
        notebook = types.VersionedNotebookDocumentIdentifier(next(self._numbers), uri)
        self.client.notebook_document_did_change(types.DidChangeNotebookDocumentParams(notebook, change))
