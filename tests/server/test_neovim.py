"""The set-up that the manual gives, in a real Neovim."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from scripted_editor import PATIENCE_SECONDS, SCALE

HERE = Path(__file__).parent
NEOVIM = os.environ.get("WARPLINT_TEST_NEOVIM") or shutil.which("nvim")


@pytest.mark.skipif(not NEOVIM, reason="Neovim is not installed")
def test_neovim_shows_a_finding_and_applies_its_fix(tmp_path):
    version = subprocess.run([NEOVIM, "--version"], capture_output=True, text=True, check=True).stdout
    if re.match(r"NVIM v0\.(\d|10)\.", version):
        pytest.skip("the set-up is for Neovim 0.11 and later")
    manual = (HERE.parents[1] / "docs" / "editors.md").read_text("utf-8")
    (tmp_path / "init.lua").write_text(re.search(r"```lua\n(.*?)```", manual, re.DOTALL)[1])
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "scale.py").write_text(SCALE)
    homes = {f"XDG_{kind}_HOME": str(tmp_path / "home") for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    search_path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])

    run = subprocess.run(
        [NEOVIM, "--headless", "-n", "-u", "init.lua", "-l", HERE / "fix_in_neovim.lua", "scale.py"],
        cwd=tmp_path,
        env={**os.environ, **homes, "PATH": search_path},
        capture_output=True,
        text=True,
        timeout=3 * PATIENCE_SECONDS,
    )

    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout) == {"code": "out-of-bounds", "text": "src[i]"}
    assert re.search(r"if i (<|>=) .*\.(size|shape)", (tmp_path / "scale.py").read_text())
