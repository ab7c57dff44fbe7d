from textwrap import dedent

import pytest

import warplint

HEADER = "import math\nimport numpy as np\nfrom numba import cuda, float32, njit\n"


@pytest.fixture
def lint(tmp_path, monkeypatch):
    """Checks a project that is given as text. A single text is `main.py`, with the usual imports."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pyproject.toml").touch()

    def run(files, *named, select=None):
        for name, text in ({"main.py": HEADER + dedent(files)} if isinstance(files, str) else files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(dedent(text), "utf-8")
        result = warplint.check(*named, cache=False, settings={"select": select} if select else None)
        assert [error for error in result.errors if error.kind == "internal"] == []
        return result

    return run


@pytest.fixture
def rules(lint):
    """The rules with a finding, in a project whose kernels are all analysed."""

    def run(*arguments, **options):
        result = lint(*arguments, **options)
        assert [kernel.reason for kernel in result.kernels if kernel.status != "analysed"] == []
        return [finding.rule for finding in result.findings]

    return run
