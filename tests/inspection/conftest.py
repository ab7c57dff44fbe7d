import shutil
from collections import namedtuple
from pathlib import Path

import pytest

from warplint.cli import main

Run = namedtuple("Run", "code out err")
HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setenv("WARPLINT_DEBUG", "1")


@pytest.fixture
def warplint(capsys):
    """Runs the command in this process."""

    def run(*arguments):
        try:
            code = main(arguments)
        except SystemExit as refusal:
            code = refusal.code
        return Run(code, *capsys.readouterr())

    return run


@pytest.fixture
def program():
    """Writes a file with the usual imports on its lines 1 and 2, and gives its name."""

    def write(text, name="k.py"):
        Path(name).write_text(f"import numpy as np\nfrom numba import cuda, float32\n{text}", "utf-8")
        return name

    return write


@pytest.fixture
def labelled():
    """Copies a labelled program here, and gives the position of its first labelled line."""

    def copy(name):
        path = Path(shutil.copy(HERE.parents[1] / "fixtures" / f"{name}.py", "."))
        lines = path.read_text().splitlines()
        return f"{path.name}:{next(at for at, line in enumerate(lines, 1) if '# expect:' in line)}"

    return copy
