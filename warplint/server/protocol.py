"""The messages that the server answers."""

from __future__ import annotations

import argparse
import asyncio
import logging
import os
import shutil
import signal
from pathlib import Path
from tempfile import TemporaryDirectory

from lsprotocol import types

from warplint.commands.settings_flags import overrides
from warplint.project.settings import SettingsFinder
from warplint.server import actions, hovers
from warplint.server.documents import path_of_uri
from warplint.server.editor import Editor
from warplint.server.jobs import Flags
from warplint.streams import private_stdout

_SOURCES = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*.{py,ipynb}")])


def serve(arguments: argparse.Namespace) -> int:
    messages = private_stdout()
    SettingsFinder(overrides(arguments))  # a wrong flag stops the server before it starts
    if not os.environ.get("WARPLINT_DEBUG"):
        logging.disable()  # pygls would print a traceback for each message that it cannot read
    with TemporaryDirectory(prefix="warplint-") as scratch:
        signal.signal(signal.SIGTERM, lambda *_: _leave_at_once(scratch))
        # Unsaved text has no place in the project's cache.
        settings = {"cache-dir": Path(scratch, "cache"), **overrides(arguments)}
        editor = Editor(
            Flags(settings=settings, config=arguments.config, isolated=arguments.isolated), Path(scratch, "rules")
        )
        stopped = _follow_lifecycle(editor, scratch)
        _follow_documents(editor)
        _answer_requests(editor)
        editor.start_io(stdout=messages)
    return 0 if stopped.is_set() else 1


def _leave_at_once(scratch: str) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(128 + signal.SIGTERM)  # an orderly exit would wait for the thread that reads standard input


def _follow_lifecycle(editor: Editor, scratch: str) -> asyncio.Event:
    """The event is set when the editor asks the server to stop."""
    stopped = asyncio.Event()

    @editor.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        match params.initialization_options:
            case {"debounceMs": int() | float() as milliseconds}:
                editor.debounce_ms = milliseconds

    @editor.feature(types.INITIALIZED)
    async def initialized(_: types.InitializedParams) -> None:
        if editor.supports("workspace.did_change_watched_files.dynamic_registration"):
            registration = types.Registration("sources", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, _SOURCES)
            editor.client_register_capability(types.RegistrationParams([registration]))
        try:
            await editor.settings_watch.run(editor.settings_changed)
        finally:  # this is cancelled at shutdown, and also when the editor vanishes
            await editor.session.close()

    @editor.feature(types.SHUTDOWN)
    async def shutdown(_: None) -> None:
        stopped.set()
        await editor.session.close()
        shutil.rmtree(scratch, ignore_errors=True)  # Eglot kills the server as soon as it has the answer

    return stopped


def _follow_documents(editor: Editor) -> None:
    @editor.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        editor.changed(path_of_uri(params.text_document.uri, ".py"))

    @editor.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def edited(params: types.DidChangeTextDocumentParams) -> None:
        editor.changed(path_of_uri(params.text_document.uri, ".py"), typing=True)

    @editor.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        editor.changed(path_of_uri(params.text_document.uri, ".py"))

    @editor.feature(types.NOTEBOOK_DOCUMENT_DID_OPEN)
    def notebook_opened(params: types.DidOpenNotebookDocumentParams) -> None:
        editor.changed(path_of_uri(params.notebook_document.uri, ".ipynb"))

    @editor.feature(types.NOTEBOOK_DOCUMENT_DID_CHANGE)
    def notebook_edited(params: types.DidChangeNotebookDocumentParams) -> None:
        editor.changed(path_of_uri(params.notebook_document.uri, ".ipynb"), typing=True)

    for method in (
        types.TEXT_DOCUMENT_DID_CLOSE,
        types.NOTEBOOK_DOCUMENT_DID_CLOSE,
        types.NOTEBOOK_DOCUMENT_DID_SAVE,
        types.WORKSPACE_DID_CHANGE_WATCHED_FILES,
    ):
        editor.feature(method)(lambda _: editor.changed())


def _answer_requests(editor: Editor) -> None:
    @editor.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([actions.QUICK_FIX, actions.FIX_ALL]))
    async def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        return await actions.code_actions(editor, params)

    @editor.feature(types.CODE_ACTION_RESOLVE)
    async def resolve(action: types.CodeAction) -> types.CodeAction:
        return await actions.resolved(editor, action)

    @editor.feature(types.TEXT_DOCUMENT_HOVER)
    async def hover(params: types.HoverParams) -> types.Hover | None:
        return await hovers.hover(editor, params)

    @editor.feature(types.TEXT_DOCUMENT_INLAY_HINT)
    async def inlay_hints(params: types.InlayHintParams) -> list[types.InlayHint]:
        return await hovers.inlay_hints(editor, params)
