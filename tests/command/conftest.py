from collections import namedtuple
from pathlib import Path

import pytest

from warplint.cli import main

Run = namedtuple("Run", "code out err")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("NO_COLOR", "FORCE_COLOR", "TERM", "WARPLINT_DEBUG"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def write():
    def write_files(files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, "utf-8")

    return write_files


@pytest.fixture
def command(capsys):
    """Runs `warplint` in this process."""

    def run(*arguments):
        code = main(arguments)
        return Run(code, *capsys.readouterr())

    return run
