"""Half-typed code, slow kernels and faults: what must not stop the server, or spoil its findings."""

import os
from pathlib import Path

import pytest
from lsprotocol import types
from scripted_editor import SCALE, SUM, until

pytestmark = pytest.mark.asyncio(loop_scope="session")


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


async def test_no_keystroke_clears_the_other_kernels_finding(editor):
    uri = editor.open("scale.py", SCALE.replace("grid(1)\n", "grid(1)\n    #|\n") + SUM)
    await editor.shows(uri, "out-of-bounds", "global-race")
    for key in 'x = (src["""\\\n\0':
        editor.replace(uri, "#|", f"{key}#|")
        await until(lambda: editor.latest(uri).version == editor.versions[uri])
        race = editor.latest(uri).diagnostics[-1]
        assert (race.code, race.range.start.line) == ("global-race", editor.range_of(uri, "result[0]").start.line)
    assert editor.client.messages == editor.client.log_messages == []


async def test_a_sound_edit_is_checked_while_another_line_is_half_typed(editor):
    uri = editor.open("scale.py", SCALE + SUM)
    await editor.shows(uri, "out-of-bounds", "global-race")
    editor.replace(uri, "    dst[i]", "    if (\n    dst[i]")
    [found, _] = await editor.shows(uri, "out-of-bounds", "global-race")
    assert found.range == editor.range_of(uri, "src[i]")
    editor.replace(uri, "    if i < values.size:", "    if i == 0:")
    await editor.shows(uri, "out-of-bounds")


async def test_a_file_that_has_never_parsed_says_so_only_if_it_has_cuda(editor):
    broken, plain = editor.open("scale.py", SCALE + "if (\n"), editor.open("plain.py", "if (\n")
    [note] = await editor.shows(broken, "input-error")
    assert note.severity == types.DiagnosticSeverity.Information
    await editor.shows(plain)
    editor.replace(broken, "if (\n", "")
    await editor.shows(broken, "out-of-bounds")


async def test_a_burst_of_edits_is_answered_for_its_last_version(editor):
    uri = editor.open("scale.py", SCALE)
    await editor.shows(uri, "out-of-bounds")
    for _ in range(50):
        editor.replace(uri, "@cuda.jit", "\n@cuda.jit")
    [found] = await editor.shows(uri, "out-of-bounds")
    assert found.range == editor.range_of(uri, "src[i]")
    assert len([each for each in editor.published if each.uri == uri]) < 50


async def test_an_endless_kernel_holds_up_no_edit_and_is_stopped(editor, environment):
    log = Path(environment["ENDLESS_LOG"])
    uri = editor.open("scale.py", SCALE + SUM.replace("total", "endless"))
    await until(lambda: any(log.iterdir()))
    [stuck] = log.iterdir()
    editor.replace(uri, "* 2", "* 3")
    await editor.shows(uri, "out-of-bounds")
    await until(lambda: not is_running(int(stuck.name)))


@pytest.mark.parametrize(("name", "told"), [("crashing", "ended with status 3"), ("raising", "a fault in a rule")])
async def test_a_fault_in_the_analysis_is_one_line_in_the_log(editor, name, told):
    uri = editor.open("scale.py", SCALE + SUM.replace("total", name))
    await until(lambda: editor.client.log_messages)
    message = editor.client.log_messages[0].message
    assert told in message and "\n" not in message
    editor.replace(uri, name, "total")
    await editor.shows(uri, "out-of-bounds", "global-race")
    assert editor.client.messages == []


async def test_flags_and_unnamed_files_work_and_no_module_of_the_project_is_run(start, tmp_path):
    for name in ("pickle", "signal", "z3", "warplint"):
        (tmp_path / f"{name}.py").write_text("open('was-run', 'w')")
    editor = await start("--select", "global-race", capabilities="visual-studio-code")
    await editor.shows(editor.open("untitled:Untitled-1", SCALE + SUM, language="python-base"), "global-race")
    assert not (tmp_path / "was-run").exists()
    assert [each.method for each in editor.registrations] == [types.WORKSPACE_DID_CHANGE_WATCHED_FILES]
    await editor.client.shutdown_session()
    assert editor.client._server.returncode == 0


async def test_the_workers_end_when_the_editor_vanishes(start, environment):
    log = Path(environment["ENDLESS_LOG"])
    before, editor = set(log.iterdir()), await start()
    editor.open("scale.py", "from numba import cuda" + SUM.replace("total", "endless"))
    await until(lambda: set(log.iterdir()) - before)
    editor.client._server.stdin.close()
    assert await editor.client._server.wait() == 1
    assert not any(is_running(int(each.name)) for each in set(log.iterdir()) - before)
