"""--fix, --unsafe-fixes and --diff, and what a write keeps."""

import codecs
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from programs import CLEAN, KERNEL, LAUNCH, ODD_BLOCK, OVERRUN, STORE

import warplint.fixes
from warplint import UsageError, check
from warplint.fixes import proposers

FILE = Path("a.py")
UNGUARDED = CLEAN.replace("    if i < values.size:\n    ", "")
RETURNING = UNGUARDED.replace(STORE, f"if i >= values.shape[0]:\n        return\n    {STORE}")


def test_fix_applies_the_safe_fixes_and_counts_the_others(write, command):
    write({"a.py": OVERRUN, "b.py": ODD_BLOCK})
    code, out, _ = command("check", "--fix", "--output-format", "concise")
    assert (code, FILE.read_text(), Path("b.py").read_text()) == (1, CLEAN, ODD_BLOCK)
    assert "a.py:8: Correct the guard" in out and "With --unsafe-fixes, 1 more finding can be fixed." in out
    assert command("check", "--fix", "--unsafe-fixes").code == 0
    assert Path("b.py").read_text() == CLEAN


def test_diff_is_a_patch_and_writes_nothing(command):
    old = UNGUARDED.replace("\n", "\r\n").rstrip().encode()
    FILE.write_bytes(old)
    code, out, err = command("check", "--diff")
    assert (code, FILE.read_bytes()) == (1, old) and "Would apply 1 fix." in err
    subprocess.run(["git", "apply", "-p0"], input=out.encode(), check=True, capture_output=True)
    assert FILE.read_bytes() == RETURNING.replace("\n", "\r\n").rstrip().encode()
    assert command("check", "--diff")[:2] == (0, "")


@pytest.mark.parametrize(("old", "new", "code"), [(OVERRUN, CLEAN, 0), (CLEAN, CLEAN, 0), ("def (", "def (", 1)])
def test_standard_input_comes_back_on_standard_output(old, new, code, write, command, monkeypatch):
    write({"a.py": "on disk"})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(old.encode())))
    assert command("check", "--fix", "--stdin-filename", "a.py")[:2] == (code, new)
    assert FILE.read_text() == "on disk"


@pytest.mark.parametrize("flags", ["--unsafe-fixes", "--fix --write-baseline", "--diff --output-format json"])
def test_flags_that_conflict(flags, command):
    code, out, err = command("check", *flags.split())
    assert (code, out) == (2, "") and err.startswith("warplint: error: ")


FORMS = {
    "byte-order mark": lambda text: codecs.BOM_UTF8 + text.encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n").replace("\r\n", "\n", 2).encode(),
    "carriage returns": lambda text: text.replace("\n", "\r").encode(),
    "tabs and a form feed": lambda text: text.replace("    ", "\t").replace("\n\n\n", "\n\f\n\n").encode(),
    "cp1252": lambda text: ("# coding: cp1252\n" + text.replace("values", "größÝ")).encode("cp1252"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_file_is_kept(form, command):
    FILE.write_bytes(FORMS[form](UNGUARDED))
    assert command("check", "--fix").code == 0
    assert FILE.read_bytes() == FORMS[form](RETURNING)


@pytest.mark.parametrize("indent", [None, 1])
def test_a_notebook_changes_only_in_its_source(indent, command):
    def notebook(kernel, launch):
        cells = [
            {"cell_type": "markdown", "source": "Größe"},
            {"outputs": [{"source": "1.5"}], "cell_type": "code", "source": ("!ls\n" + kernel).splitlines(True)},
            {"cell_type": "code", "source": f"values = cuda.device_array(1000)\n%time {launch}"},
        ]
        return json.dumps({"metadata": {"x": 1.5}, "cells": cells}, indent=indent).replace("1.5}", "1.50}")

    Path("n.ipynb").write_text(notebook(UNGUARDED.removesuffix(LAUNCH).rstrip(), "fill[11, 100](values)"))
    assert command("check", "--fix", "--unsafe-fixes").code == 0
    assert Path("n.ipynb").read_text() == notebook(RETURNING.removesuffix(LAUNCH).rstrip(), "fill[11, 128](values)")


def test_mode_and_links_are_kept(write, command):
    write({"real/a.py": OVERRUN})
    real = Path("real/a.py")
    real.chmod(0o751)
    Path("soft.py").symlink_to(real)
    Path("hard.py").hardlink_to(real)
    assert command("check", "--fix").code == 0
    assert real.read_text() == CLEAN and real.stat().st_mode & 0o777 == 0o751
    assert Path("soft.py").is_symlink() and Path("hard.py").samefile(real)
    assert os.listdir("real") == ["a.py"]


def test_a_hard_link_that_is_not_checked_is_mentioned(write, command):
    write({"a.py": OVERRUN})
    Path("copy.txt").hardlink_to(FILE)
    assert "a.py: its other hard links keep the old text" in command("check", "--fix").out


def test_a_file_that_changed_meanwhile_is_left_alone(write, command, monkeypatch):
    def fix_while_editing(*paths, **options):
        fixed = fix_all(*paths, **options)
        FILE.write_text(OVERRUN + "# mine\n")
        return fixed

    fix_all = warplint.fixes.fix_all
    write({"a.py": OVERRUN, "b.py": OVERRUN})
    monkeypatch.setattr(warplint.fixes, "fix_all", fix_while_editing)
    code, out, _ = command("check", "--fix")
    assert (code, FILE.read_text(), Path("b.py").read_text()) == (1, OVERRUN + "# mine\n", CLEAN)
    assert "it changed while warplint was running" in out and "out-of-bounds" in out and "Applied 1 fix." in out


def test_a_fault_in_one_fix_does_not_stop_the_others(write, command, monkeypatch):
    write({"a.py": OVERRUN, "b.py": ODD_BLOCK})
    monkeypatch.setitem(proposers._PROPOSERS, "block-size", (lambda *_: 1 / 0,))
    code, out, _ = command("check", "--fix")
    assert (code, FILE.read_text()) == (2, CLEAN) and "ZeroDivisionError" in out


KILLER = """
import os, signal, sys
from warplint.fixes import fix_all, write

fixed = fix_all(".", cache=False)
old = {path: path.read_bytes() for path in fixed.texts}
for step in range(1, 10_000):  # kill a writer at its first call of the system, at its second, and so on
    for path, content in old.items():
        path.write_bytes(content)
    if not os.fork():
        def count(frame, event, function):
            global step
            if event == "c_return" and (function.__module__ in ("posix", "io", "_io") or function.__name__ == "write"):
                if (step := step - (function.__name__ != "fspath")) == 0:
                    os.kill(os.getpid(), signal.SIGKILL)
        sys.setprofile(count)
        write(fixed)
        os._exit(0)
    status = os.wait()[1]
    print(status, *({old[p]: "old", text.encode(): "new"}[p.read_bytes()] for p, text in sorted(fixed.texts.items())))
    sys.stdout.flush()
    if not status:
        break
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_run_that_is_killed_leaves_each_file_whole(write):
    write({"a.py": OVERRUN, "b.py": OVERRUN})
    run = subprocess.run([sys.executable, "-c", KILLER], capture_output=True, text=True, check=True)
    killed = int(signal.SIGKILL)
    assert set(run.stdout.splitlines()) == {f"{killed} old old", f"{killed} new old", f"{killed} new new", "0 new new"}
    assert check(cache=False).files == 2  # what a killed run leaves behind is not taken for source


def test_a_plain_check_does_not_load_the_fixes(write):
    write({"a.py": OVERRUN})
    script = "import sys, warplint.cli; warplint.cli.main(['check']); sys.exit('warplint.fixes' in sys.modules)"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0 and "out-of-bounds" in run.stdout


def test_a_check_of_some_kernels_judges_no_ignore_and_writes_no_baseline(write):
    other = KERNEL.replace("fill", "other").replace(STORE, f"{STORE}  # warplint: ignore[shared-race]")
    write({"a.py": OVERRUN + other})
    assert [each.rule for each in check().findings] == ["out-of-bounds", "unused-ignore"]
    result = check(only_kernels=["other"])
    assert not result.findings and [each.name for each in result.kernels] == ["other"]
    with pytest.raises(UsageError, match="baseline"):
        check(only_kernels=["other"], baseline="write")
