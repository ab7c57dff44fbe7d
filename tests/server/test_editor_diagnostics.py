from pathlib import Path

import pytest
from lsprotocol import types
from pygls.uris import to_fs_path
from scripted_editor import SCALE, SUM, until

pytestmark = pytest.mark.asyncio(loop_scope="session")

STORE = "    dst[i] = src[i] * 2"
GUARDED_STORE = "    if i < src.size:\n        dst[i] = src[i] * 2"
KERNEL = SCALE.partition("\n\n\ndef run")[0] + "\n"
HOST = """\
import numpy as np
from kernel import scale
from sizes import blocks

data = np.zeros(1024)
scale[blocks(), 256](data, np.zeros(1024))
"""
SIZES = "def blocks():\n    return 4\n"


async def test_a_finding_has_its_place_launch_and_page(editor):
    uri = editor.open("scale.py", SCALE)
    [found] = await editor.shows(uri, "out-of-bounds")
    assert (found.source, found.severity) == ("warplint", types.DiagnosticSeverity.Error)
    assert found.range == editor.range_of(uri, "src[i]")
    assert "\nwitness: " in found.message and "\nhelp: " in found.message
    launch = next(each.location for each in found.related_information if each.message == "launched here")
    assert (launch.uri, launch.range.start) == (uri, editor.range_of(uri, "scale[(").start)
    assert Path(to_fs_path(found.code_description.href)).read_text().startswith("# out-of-bounds\n")
    assert [path.name for path in editor.root.iterdir()] == ["pyproject.toml"]


async def test_findings_follow_edits_and_go_on_close(editor):
    uri = editor.open("scale.py", SCALE + SUM)
    await editor.shows(uri, "out-of-bounds", "global-race")
    editor.replace(uri, STORE, GUARDED_STORE)
    [race] = await editor.shows(uri, "global-race")
    assert race.range.start.line == editor.range_of(uri, "result[0]").start.line
    editor.close(uri)
    assert list(await editor.shows(uri)) == []


@pytest.mark.parametrize(("name", "old", "new"), [("host.py", "blocks(), ", "5, "), ("sizes.py", "4", "5")])
async def test_an_unsaved_launch_or_helper_updates_the_kernel(editor, name, old, new):
    texts = {"host.py": HOST, "sizes.py": SIZES}
    for each in texts.items():
        editor.write(*each)
    kernel, other = editor.open("kernel.py", KERNEL), editor.open(name, texts[name])
    await editor.shows(kernel)
    editor.replace(other, old, new)
    [found] = await editor.shows(kernel, "out-of-bounds")
    assert (editor.root / "host.py").as_uri() in [each.location.uri for each in found.related_information]
    editor.close(other)  # without saving
    await editor.shows(kernel)


async def test_a_closed_file_is_read_again_on_save_or_when_the_editor_sees_it_change(editor):
    editor.write("host.py", HOST)
    sizes = editor.write("sizes.py", SIZES)
    kernel = editor.open("kernel.py", KERNEL)
    await editor.shows(kernel)
    editor.write("sizes.py", SIZES.replace("4", "5"))
    editor.save(kernel)
    await editor.shows(kernel, "out-of-bounds")
    editor.write("sizes.py", SIZES)
    event = types.FileEvent(sizes, types.FileChangeType.Changed)
    editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))
    await editor.shows(kernel)


async def test_a_finding_in_a_closed_file_shows_at_its_launch(editor):
    kernel = editor.write("kernel.py", KERNEL)
    host = editor.open("host.py", HOST.replace("from sizes import blocks\n", "").replace("blocks()", "5"))
    [found] = await editor.shows(host, "out-of-bounds")
    assert found.range.start == editor.range_of(host, "scale[").start
    assert found.related_information[0].location.uri == kernel


async def test_changed_settings_update_every_file_with_no_word_from_the_editor(editor):
    first, second = editor.open("first.py", SCALE), editor.open("second.py", SCALE + SUM)
    await editor.shows(first, "out-of-bounds")
    editor.write("warplint.toml", 'ignore = ["out-of-bounds"]\nseverity = {global-race = "warning"}\n')
    await editor.shows(first)
    [race] = await editor.shows(second, "global-race")
    assert race.severity == types.DiagnosticSeverity.Warning


async def test_wrong_settings_are_told_once_and_stop_no_other_project(editor):
    for project in ("ours", "other"):
        (editor.root / project).mkdir()
        editor.write(f"{project}/warplint.toml", "")
    editor.write("other/warplint.toml", 'select = ["out-of-bound"]\n')
    editor.open("other/scale.py", SCALE)
    uris = editor.open("ours/first.py", SCALE), editor.open("ours/second.py", SCALE)
    await editor.shows(uris[0], "out-of-bounds")
    await until(lambda: editor.client.messages)
    editor.replace(uris[1], STORE, GUARDED_STORE)
    await editor.shows(uris[1])
    [message] = editor.client.messages
    assert "did you mean `out-of-bounds`?" in message.message


async def test_notebook_cells_are_one_module(editor):
    kernel, _, launch = SCALE.partition("\n\n\ndef run")
    sources = ["# Scaling", "%matplotlib inline\n" + kernel, "def run" + launch]
    notebook, (_, kernel, launch) = editor.open_notebook("scale.ipynb", sources)
    [found] = await editor.shows(kernel, "out-of-bounds")
    assert found.range == editor.range_of(kernel, "src[i]")
    assert launch in [each.location.uri for each in found.related_information]
    added = editor.insert_cell(notebook, 0, "from numba import cuda" + SUM)
    await editor.shows(added, "global-race")
    editor.replace(launch, "    scale[", "    assert src.size % 256 == 0\n    scale[")
    await editor.shows(kernel)
    editor.close(notebook)
    assert list(await editor.shows(added)) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
async def test_columns_and_lines_are_the_editors(start, encoding):
    editor = await start(encoding=encoding)
    text = SCALE.replace("@cuda.jit", "\f# \u2028\n@cuda.jit").replace("    dst[i]", '    "é€😀"; dst[i]')
    uri = editor.open("scale.py", text.replace("\n", "\r\n"))
    [found] = await editor.shows(uri, "out-of-bounds")
    assert found.range == editor.range_of(uri, "src[i]")
    editor.replace(uri, "src[i] * 2", "2 * src[i]")
    [found] = await editor.shows(uri, "out-of-bounds")
    assert found.range == editor.range_of(uri, "src[i]")
    assert (await editor.hover(uri, "[i]\r\n")).range == found.range
    text = editor.apply((await editor.actions(uri, "src[i]", only=["quickfix"]))[-1])
    assert "2 * src[i]  # warplint: ignore[out-of-bounds]\r\n" in text
