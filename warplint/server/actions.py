"""Code actions: checked fixes, fix-all, and "ignore this here"."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lsprotocol import types

from warplint.catalogue import UNUSED_IGNORE
from warplint.output.wording import FAILURE_RULES
from warplint.server.drafts import Buffer, Draft, Spot
from warplint.server.editor import Editor
from warplint.server.ignoring import with_ignore
from warplint.server.jobs import Mark
from warplint.server.lines import hunks, lines_of
from warplint.server.rewrites import Changes, quick_fixes, safe_fixes

QUICK_FIX = types.CodeActionKind.QuickFix.value
FIX_ALL = "source.fixAll.warplint"


async def code_actions(editor: Editor, params: types.CodeActionParams) -> list[types.CodeAction]:
    uri, only = params.text_document.uri, params.context.only
    if (draft := editor.documents.draft_of(uri)) is None:
        return []
    actions: list[types.CodeAction] = []
    if not only or _is_among(QUICK_FIX, only):
        for mark, diagnostic in editor.diagnostics(draft.path, uri):
            where = diagnostic.range
            if where.start.line <= params.range.end.line and params.range.start.line <= where.end.line:
                actions += await _actions_for(editor, draft, mark, diagnostic)
    fix_all = types.CodeAction("Apply all of warplint's safe fixes", FIX_ALL, data=uri)
    if only and _is_among(FIX_ALL, only):
        actions += [fix_all] if (await resolved(editor, fix_all)).edit else []
    elif not only and any(each.is_preferred for each in actions) and _resolves_edits(editor):
        actions.append(fix_all)  # worked out only if it is chosen
    # Those that waited for an answer may have been made for a text that is gone.
    return actions if editor.documents.draft_of(uri) == draft else []


async def resolved(editor: Editor, action: types.CodeAction) -> types.CodeAction:
    if action.kind == FIX_ALL and not action.edit and (draft := editor.documents.draft_of(str(action.data))):
        action.edit = _workspace_edit(editor, await editor.session.ask(draft, safe_fixes, draft.path) or [])
    return action


async def _actions_for(editor: Editor, draft: Draft, mark: Mark, shown: types.Diagnostic) -> list[types.CodeAction]:
    rule, actions = mark.finding.rule, []
    if rule in (*FAILURE_RULES, UNUSED_IGNORE):
        return []
    for fix in await editor.session.ask(draft, quick_fixes, mark) or []:
        if edit := _workspace_edit(editor, fix.changes):
            title = fix.title[:1].upper() + fix.title[1:] + " (unsafe)" * (not fix.safe)
            actions.append(types.CodeAction(title, QUICK_FIX, [shown], is_preferred=fix.safe, edit=edit))
    if mark.is_at_home:
        buffer = next(each for each in draft.buffers if each.uri == mark.spot.uri)
        edit = _workspace_edit(editor, [(buffer, with_ignore(buffer.text, shown.range.start.line, rule))])
        actions.append(types.CodeAction(f"Ignore {rule} here", QUICK_FIX, [shown], edit=edit))
    return actions


def _is_among(kind: str, only: Sequence[types.CodeActionKind | str]) -> bool:
    return any(f"{kind}.".startswith(f"{getattr(each, 'value', each)}.") for each in only)


def _resolves_edits(editor: Editor) -> bool:
    return "edit" in editor.supports("text_document.code_action.resolve_support.properties", ())


def _workspace_edit(editor: Editor, changes: Changes) -> types.WorkspaceEdit | None:
    """None for a fix that was checked on other text than the editor's, as while the code is half-typed."""
    edits = []
    for buffer, text in changes:
        document = editor.documents.opened(buffer.uri)
        if document and document.source != buffer.text:
            return None
        target = types.OptionalVersionedTextDocumentIdentifier(buffer.uri, document.version if document else None)
        edits.append((target, list(_text_edits(editor, buffer, text))))
    if not edits:
        return None
    if editor.supports("workspace.workspace_edit.document_changes", False):
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(*each) for each in edits])
    return types.WorkspaceEdit({target.uri: own for target, own in edits})


def _text_edits(editor: Editor, buffer: Buffer, text: str) -> Iterator[types.TextEdit]:
    lines = lines_of(buffer.text)
    for old, new in hunks(buffer.text, text):
        end = (old.stop, 0) if old.stop < len(lines) else (len(lines) - 1, len(lines[-1]))
        where = editor.documents.client_range(Spot(buffer.uri, buffer.text, old.start, 0, *end))
        yield types.TextEdit(where, "".join(lines_of(text)[new.start : new.stop]))
