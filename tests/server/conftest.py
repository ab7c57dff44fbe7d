import os
import sys

import pytest
import pytest_asyncio
from lsprotocol import types
from pytest_lsp import ClientServerConfig, client_capabilities
from scripted_editor import ScriptedEditor

# A rule that misbehaves for kernels of certain names, so that no test depends on how long an analysis takes.
TROUBLE = '''\
"""Trouble for the server."""
import os, pathlib, threading
from warplint.rule_api import Rule

def check(subject):
    name = subject.launch.kernel.definition.name
    if name == "endless":
        pathlib.Path(os.environ["ENDLESS_LOG"], str(os.getpid())).touch()
        threading.Event().wait()
    if name == "crashing":
        os._exit(3)
    if name == "raising":
        print("noise on standard output", flush=True)
        raise ValueError("a fault in a rule")
    return []

RULE = Rule("trouble", "warning", "performance", check)
'''


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    plugin = tmp_path_factory.mktemp("plugin")
    (plugin / "trouble.py").write_text(TROUBLE)
    (plugin / "trouble-1.dist-info").mkdir()
    (plugin / "trouble-1.dist-info" / "METADATA").write_text("Name: trouble\nVersion: 1\n")
    (plugin / "trouble-1.dist-info" / "entry_points.txt").write_text("[warplint.rules]\ntrouble = trouble\n")
    return {**os.environ, "PYTHONPATH": str(plugin), "ENDLESS_LOG": str(tmp_path_factory.mktemp("endless"))}


async def _started(environment, *flags, capabilities="neovim", encoding="utf-16"):
    command = [sys.executable, "-P", "-m", "warplint", "server", *flags]
    client = await ClientServerConfig(command, server_env=environment).start()
    offered = client_capabilities(capabilities)
    offered.general = types.GeneralClientCapabilities(position_encodings=[encoding])
    editor = ScriptedEditor(client, encoding)
    await client.initialize_session(types.InitializeParams(offered, initialization_options={"debounceMs": 0}))
    return editor


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def shared_editor(environment):
    editor = await _started(environment)
    yield editor
    await editor.quit()


@pytest_asyncio.fixture(loop_scope="session")
async def editor(shared_editor, tmp_path):
    """One server for most tests, since starting takes longer than they do. Each has a project of its own."""
    shared_editor.enter_project(tmp_path)
    yield shared_editor
    shared_editor.close_all()


@pytest_asyncio.fixture(loop_scope="session")
async def start(environment, tmp_path, monkeypatch):
    """Starts a server of the test's own, in the project's folder."""
    monkeypatch.chdir(tmp_path)
    editors = []

    async def start_editor(*flags, **options):
        editors.append(await _started(environment, *flags, **options))
        editors[-1].enter_project(tmp_path)
        return editors[-1]

    yield start_editor
    for each in editors:
        await each.quit()
