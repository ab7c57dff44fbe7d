import textwrap

import pytest

import warplint


@pytest.fixture
def lint(tmp_path):
    """Checks files, given by name with `__` for `/`, and gives each finding's rule."""

    def run(select=None, **files):
        (tmp_path / "pyproject.toml").write_text("")
        for name, text in files.items():
            path = tmp_path / f"{name.replace('__', '/').replace('/init', '/__init__')}.py"
            path.parent.mkdir(exist_ok=True)
            path.write_text(textwrap.dedent(text))
        result = warplint.check(tmp_path, settings={"select": select} if select else {}, cache=False)
        assert result.kernels and not result.errors
        return [finding.rule for finding in result.findings]

    return run
