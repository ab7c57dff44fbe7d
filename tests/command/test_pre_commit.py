"""The hook, under the real pre-commit and git."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from programs import CHECKOUT, KERNEL, LAUNCH, LAUNCHER

INSTALLS = pytest.mark.skipif(
    not os.environ.get("WARPLINT_TEST_INSTALL"), reason="downloads packages; set WARPLINT_TEST_INSTALL=1"
)


@pytest.fixture(autouse=True)
def own_git_and_pre_commit(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    (tmp_path / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def commit_all(repository):
    for arguments in (["init", "--quiet"], ["add", "--all"]):
        subprocess.run(["git", *arguments], cwd=repository, check=True)
    return subprocess.run(["git", "commit", "-m", "Change"], cwd=repository, capture_output=True, text=True)


def publish_hook(repository):
    """A repository with this checkout's package as it stands, committed or not."""
    for folder in ("warplint", "rules"):
        shutil.copytree(CHECKOUT / folder, repository / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for pattern in (".pre-commit-hooks.yaml", "pyproject.toml", "README.md", "LICENSE"):
        for file in CHECKOUT.glob(pattern):
            shutil.copy(file, repository)
    commit_all(repository).check_returncode()
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=repository, text=True).strip()


# With `system`, pre-commit takes the manifest's entry and file types but runs the warplint that is installed here.
@pytest.mark.parametrize("language", ["system", pytest.param("python", marks=INSTALLS)])
def test_a_faulty_commit_is_refused_and_the_repaired_one_accepted(tmp_path, write, language):
    revision = publish_hook(tmp_path / "hook")
    hook = {"repo": str(tmp_path / "hook"), "rev": revision, "hooks": [{"id": "warplint", "language": language}]}
    write({"app/.pre-commit-config.yaml": json.dumps({"repos": [hook]}), "app/warplint.toml": 'exclude = ["vendor"]'})
    commit_all("app").check_returncode()
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], cwd="app", check=True)

    faulty_kernel = KERNEL.replace("<", "<=")
    write({"app/kernels.py": faulty_kernel, "app/run.py": LAUNCHER, "app/vendor/old.py": faulty_kernel + LAUNCH})
    refused = commit_all("app")
    assert refused.returncode == 1 and "error[out-of-bounds]" in refused.stderr

    write({"app/kernels.py": KERNEL})
    accepted = commit_all("app")
    assert accepted.returncode == 0 and "Passed" in accepted.stderr

    write({"app/run.py": LAUNCHER.replace("128", "2048")})
    refused = commit_all("app")
    assert refused.returncode == 1 and "error[invalid-launch]" in refused.stderr

    write({"app/run.py": LAUNCHER.replace("128", "256")})
    accepted = commit_all("app")
    assert accepted.returncode == 0 and "Passed" in accepted.stderr
