"""The worked example of docs/api.md, found through its entry point."""

import json
import os
import subprocess
import sys
import tomllib

from programs import CHECKOUT, CLEAN

EXAMPLE = CHECKOUT / "examples" / "own-rule"


def test_an_installed_rule_is_selected_run_and_ignored_like_any_other(write):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    ((name, module),) = project["entry-points"]["warplint.rules"].items()
    large = CLEAN.replace("128", "1024")
    write(
        {
            "site/house_rules-1.0.dist-info/METADATA": "Name: house-rules\nVersion: 1.0\n",
            "site/house_rules-1.0.dist-info/entry_points.txt": f"[warplint.rules]\n{name} = {module}\n",
            "large.py": large,
            "small.py": CLEAN,
            "ignored.py": "# warplint: file-ignore[large-block]\n" + large,
        }
    )
    command = [sys.executable, "-m", "warplint", "check", "--select", "large-block", "--output-format", "json"]
    installed = os.environ | {"PYTHONPATH": os.pathsep.join([os.path.abspath("site"), str(EXAMPLE)])}
    run = subprocess.run(command, env=installed, capture_output=True)
    findings = [(each["path"], each["line"], each["message"]) for each in json.loads(run.stdout)["findings"]]
    assert (run.returncode, findings) == (1, [("large.py", 13, "a block has 1024 threads")])


def test_the_manual_shows_the_example_as_it_is():
    assert (EXAMPLE / "house_rules.py").read_text() in (CHECKOUT / "docs" / "api.md").read_text("utf-8")
