import pytest
from lsprotocol import types

pytestmark = pytest.mark.asyncio(loop_scope="session")

TURN = """\
import numpy as np
from numba import cuda, float32


@cuda.jit
def turn(image, out):
    tile = cuda.shared.array((32, 32), float32)
    x = cuda.threadIdx.x
    y = cuda.threadIdx.y
    top = cuda.blockIdx.x * 32
    tile[y, x] = image[top + y, x]  # top row first
    cuda.syncthreads()
    step = top + 1
    if x < 8:
        step = 0
    out[top + y, x] = tile[x, y] + step


turn[2, (32, 32)](np.zeros((64, 32), np.float32), np.zeros((64, 32), np.float32))
"""


async def said(editor, uri, snippet):
    return (await editor.hover(uri, snippet)).contents.value


async def test_an_access_shows_its_lanes_and_sectors_or_banks(editor):
    uri = editor.open("turn.py", TURN)
    loaded = await editor.hover(uri, "image[")
    assert loaded.range == editor.range_of(uri, "image[top + y, x]")
    assert "read of image: 4 sectors\nwarp 0  " + "o" * 32 in loaded.contents.value
    assert "\n  16-31 |" + "  2" * 8 + "  3" * 8 + "\n" in loaded.contents.value
    assert "32 passes where 1 would do" in (turned := await said(editor, uri, "tile[x, y]"))
    assert "bank of each lane:\n   0-15 |" + "  0" * 16 + "\n" in turned


async def test_a_variable_shows_who_agrees_on_it(editor):
    uri = editor.open("turn.py", TURN)
    assert "x: may differ from lane to lane" in await said(editor, uri, "x = cuda")
    assert "y: the same within a warp" in await said(editor, uri, "y] + step")
    assert "top: the same within a block" in await said(editor, uri, "top + y")
    either = "whichever of these a thread ran last\n  line 13: the same within a block\n  line 15: step = 0\n"
    assert either in await said(editor, uri, "step\n")
    assert await editor.hover(uri, "top row") is None
    assert await editor.hover(uri, "x * 32") is None


async def test_a_launch_shows_its_warps_idle_lanes_and_occupancy(editor):
    uri = editor.open("turn.py", TURN)
    assert "warps: 64, 32 a block\nidle lanes: none" in await said(editor, uri, "turn[2")
    editor.replace(uri, "turn[2, (32, 32)]", "turn[2, (10, 4)]")
    text = await said(editor, uri, "turn[2")
    assert "idle lanes: 24 a block" in text and "\noccupancy: " in text


async def test_hints_give_the_cost_of_slow_accesses_only(editor):
    uri = editor.open("turn.py", TURN)
    [hint] = await editor.hints(uri)
    assert (hint.label, hint.position) == ("32 passes where 1 would do", editor.range_of(uri, "tile[x, y]").end)
    assert not await editor.hints(uri, "import numpy")
    editor.replace(uri, "(32, 32), float32", "(32, 33), float32")
    assert not await editor.hints(uri)


async def test_hovers_work_beside_a_half_typed_line_and_in_a_notebook(editor):
    _, (_, cell) = editor.open_notebook("turn.ipynb", ["# Turning", TURN])
    await editor.shows(cell, "bank-conflict")
    editor.replace(cell, "    top =", "    if (\n    top =")
    assert (await editor.hover(cell, "tile[x, y]")).range == editor.range_of(cell, "tile[x, y]")
    assert await editor.hover(cell, "if (") is None


async def test_a_file_name_stays_text(editor):
    uri = editor.open("``` ![x](y) <b>.py", TURN)
    contents = (await editor.hover(uri, "turn[2")).contents
    first, *inside, last = contents.value.split("\n")
    assert (contents.kind, first, last) == (types.MarkupKind.Markdown, "````text", "````")
    assert "``` ![x](y) <b>.py:19" in inside[0]
