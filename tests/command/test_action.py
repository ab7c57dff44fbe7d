"""The GitHub Action and the manual's workflows, under actionlint."""

import re
import shutil
import subprocess

import pytest
import yaml
from programs import CHECKOUT


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_action_and_the_recipes(write):
    text = (CHECKOUT / "action.yml").read_text("utf-8")
    action = yaml.safe_load(text)
    # actionlint reads only the inputs of an action, so its steps go into a workflow that has the same inputs.
    inputs = {name: {"type": "string", "default": each["default"]} for name, each in action["inputs"].items()}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    workflows = [yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}})]
    recipes = re.findall(r"```yaml\n(on:.*?)```", (CHECKOUT / "docs" / "ci.md").read_text("utf-8"), re.DOTALL)
    workflows += [recipe.replace("OWNER/warplint@REVISION", "./") for recipe in recipes]
    write({"action.yml": text} | {f".github/workflows/{at}.yml": each for at, each in enumerate(workflows)})
    subprocess.run(["git", "init", "--quiet"], check=True)

    run = subprocess.run(["actionlint"], capture_output=True, text=True)

    assert recipes and (run.returncode, run.stdout + run.stderr) == (0, "")
