import pytest
from scripted_editor import SCALE, SUM

pytestmark = pytest.mark.asyncio(loop_scope="session")

TWO_SCALES = SCALE + SCALE.replace("scale", "double").replace("run", "run_double").replace("from numba import cuda", "")


async def test_a_quick_fix_removes_its_finding(editor):
    uri = editor.open("scale.py", SCALE.rstrip())
    [found] = await editor.shows(uri, "out-of-bounds")
    editor.replace(uri, "@cuda.jit", "\n@cuda.jit")  # the fix is for the present text, checked yet or not
    fix, *_ = await editor.actions(uri, "src[i]")
    assert (fix.kind, fix.is_preferred, fix.diagnostics[0].code) == ("quickfix", True, found.code)
    assert "warplint" not in editor.apply(fix)
    await editor.shows(uri)
    assert not await editor.actions(uri, "src[i]")


async def test_fix_all_is_given_on_save_and_from_the_menu(editor):
    uri = editor.open("scale.py", TWO_SCALES)
    await editor.shows(uri, "out-of-bounds", "out-of-bounds")
    [on_save] = await editor.actions(uri, "from", only=["source.fixAll"])
    [in_menu] = [each for each in await editor.actions(uri, "src[i]") if each.kind == "source.fixAll.warplint"]
    assert (await editor.client.code_action_resolve_async(in_menu)).edit == on_save.edit
    editor.apply(on_save)
    await editor.shows(uri)
    assert not await editor.actions(uri, "from", only=["source.fixAll"])


async def test_a_fix_in_a_notebook_edits_its_cell(editor):
    _, (_, cell) = editor.open_notebook("scale.ipynb", ["# Scaling", SCALE])
    await editor.shows(cell, "out-of-bounds")
    editor.apply((await editor.actions(cell, "src[i]"))[0])
    await editor.shows(cell)


async def test_half_typed_code_is_offered_only_the_ignore(editor):
    uri = editor.open("scale.py", SCALE)
    await editor.shows(uri, "out-of-bounds")
    editor.replace(uri, "def run", "if (\ndef run")
    assert [each.title for each in await editor.actions(uri, "src[i]")] == ["Ignore out-of-bounds here"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("* 2", "* 2  # warplint: ignore[out-of-bounds]"),
        ("* 2  # twice", "* 2  # twice  # warplint: ignore[out-of-bounds]"),
        ("* \\\n        2", "* \\\n        2  # warplint: ignore[out-of-bounds]"),
        ('* 2; """\n"""', '* 2; """\n"""  # warplint: ignore[out-of-bounds]'),
        ("* 2  # warplint: ignore[unused-ignore]", "* 2  # warplint: ignore[unused-ignore, out-of-bounds]"),
    ],
)
async def test_ignore_this_here_hides_only_that_finding(editor, before, after):
    uri = editor.open("scale.py", SCALE.replace("* 2", before) + SUM)
    await editor.shows(uri, "out-of-bounds", "global-race")
    ignore = (await editor.actions(uri, "src[i]", only=["quickfix"]))[-1]
    assert editor.apply(ignore) == SCALE.replace("* 2", after) + SUM
    await editor.shows(uri, "global-race")
