import io
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from programs import BOTH, CLEAN, KERNEL, LAUNCHER, ODD_BLOCK, OVERRUN, notebook

import warplint


@pytest.mark.parametrize(
    ("text", "flags", "code"),
    [
        (CLEAN, [], 0),
        (ODD_BLOCK, [], 1),
        (ODD_BLOCK, ["--fail-on", "error"], 0),
        (OVERRUN, ["--fail-on", "error"], 1),
        (OVERRUN, ["--exit-zero"], 0),
        (BOTH, ["--ignore", "block-size,out-of-bounds"], 0),
        (BOTH, ["--select", "invalid-launch"], 0),
        (CLEAN + "def", [], 1),
        (CLEAN, ["--select", "nonsense"], 2),
        (CLEAN, ["--config", "missing.toml"], 2),
        (CLEAN, ["--output-file", "."], 2),
        (CLEAN, ["--output-file", "a.py"], 2),
        (OVERRUN, ["--select", ""], 2),
        (CLEAN, ["--statistics", "--output-format", "sarif"], 2),
        (CLEAN, ["-", "a.py"], 2),
    ],
)
def test_exit_codes(write, command, text, flags, code):
    write({"a.py": text})
    run = command("check", *flags)
    assert run.code == code and "internal" not in run.out + run.err
    assert Path("a.py").read_text() == text


def test_text_ends_with_the_summary(write, command):
    write({"a.py": OVERRUN})
    lines = command("check").out.splitlines()
    assert lines[0].startswith("error[out-of-bounds]: ") and lines[1] == "  --> a.py:8:9"
    assert lines[-1] == "Found 1 error in 1 file. 1 kernel analysed, 0 partly analysed, 0 skipped."


def test_paths_that_cannot_be_read_do_not_stop_the_others(write, command):
    write({"a.py": OVERRUN, "old.py": CLEAN + "print 'cuda'\n"})
    os.symlink("loop.py", "loop.py")
    run = command("check", "--output-format", "json", ".", "missing.py", "loop.py")
    report = json.loads(run.out)
    assert [(error["kind"], error["path"]) for error in report["errors"]] == [
        ("input", name) for name in ("loop.py", "missing.py", "old.py")
    ]
    assert (run.code, len(report["findings"])) == (1, 1)


def test_a_file_alone_is_checked_with_its_project(write):
    write({"setup.cfg": "", "kernels.py": KERNEL.replace("<", "<="), "run.py": LAUNCHER, "other.py": ""})
    (whole,) = warplint.check().findings
    assert (whole.place.path, whole.launch.path) == ("kernels.py", "run.py")
    assert warplint.check("kernels.py").findings == warplint.check("run.py").findings == [whole]
    assert warplint.check("other.py").findings == []


@pytest.mark.parametrize(
    ("flags", "content", "position"),
    [
        (["-"], OVERRUN.encode(), "stdin.py:8:9"),
        (["--stdin-filename", "a.py"], OVERRUN.replace("\n", "\r\n").encode("utf-8-sig"), "a.py:8:9"),
        (["--stdin-filename", "n.ipynb", "-"], notebook(OVERRUN).encode(), "n.ipynb:cell 2:8:9"),
        (["-"], b"\n\n\xff", "stdin.py:3:1"),
    ],
    ids=["unnamed", "in place of a file", "notebook", "undecodable"],
)
def test_standard_input(write, command, monkeypatch, flags, content, position):
    write({"a.py": CLEAN})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    run = command("check", "--output-format", "concise", *flags)
    assert run.code == 1 and run.out.startswith(f"{position}: error")


def test_output_file_takes_the_statistics(write, command):
    write({"a.py": OVERRUN})
    run = command("check", "--statistics", "--output-format", "json", "-o", "reports/counts.json")
    assert json.loads(Path("reports/counts.json").read_text()) == [
        {"rule": "out-of-bounds", "severity": "error", "count": 1}
    ]
    assert run.out == "" and run.err.startswith("Found 1 error")


def test_unconfirmed_findings_are_listed_only_on_request(write, command, monkeypatch):
    write({"a.py": OVERRUN})
    doubtful = [replace(finding, verdict="unconfirmed") for finding in warplint.check().findings]
    monkeypatch.setattr("warplint.engine.analyse", lambda *_: warplint.CheckResult(doubtful))
    hidden = command("check")
    assert hidden.code == 0 and "not shown: 1 unconfirmed" in hidden.out
    assert "(unconfirmed)" in command("check", "--show-unconfirmed").out


def test_the_cache_folder_is_marked_and_optional(write, command):
    write({"app/setup.cfg": "", "app/src/a.py": OVERRUN, "blocked": ""})
    uncached = command("check", "--no-cache")
    assert not Path("app/.warplint_cache").exists()
    assert command("check") == command("check") == command("check", "--cache-dir", "blocked/cache") == uncached
    assert Path("app/.warplint_cache/.gitignore").read_text() == "*\n"
    assert (
        Path("app/.warplint_cache/CACHEDIR.TAG").read_text().startswith("Signature: 8a477f597d28d172789f06886806bc55")
    )


@pytest.mark.parametrize(("stop", "code"), [(KeyboardInterrupt(), 130), (ZeroDivisionError(), 2)])
def test_an_interrupt_or_a_crash_leaves_no_traceback(write, command, monkeypatch, stop, code):
    def analyse(*_):
        raise stop

    write({"a.py": CLEAN})
    monkeypatch.setattr("warplint.engine.analyse", analyse)
    assert command("check", "--exit-zero").code == code


def test_a_closed_pipe_is_silent():
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([sys.executable, "-m", "warplint", "rule"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (141, b"")


@pytest.mark.parametrize("closed", [(0,), (1,), (2,), (0, 1, 2)], ids=["stdin", "stdout", "stderr", "all"])
def test_a_closed_standard_stream_changes_nothing_else(write, closed):
    write({"a.py": OVERRUN})
    run = subprocess.run(
        [sys.executable, "-m", "warplint", "check", "--output-format", "json"],
        capture_output=True,
        preexec_fn=lambda: [os.close(descriptor) for descriptor in closed],
    )
    assert run.returncode == 1
    assert 1 in closed or [finding["rule"] for finding in json.loads(run.stdout)["findings"]] == ["out-of-bounds"]
    assert 2 in closed or run.stderr.startswith(b"Found 1 error")


def test_help_imports_nothing_slow():
    run = subprocess.run([sys.executable, "-X", "importtime", "-m", "warplint", "check", "--help"], capture_output=True)
    imported = {line.split()[-1] for line in run.stderr.decode().splitlines()}
    assert b"--output-format" in run.stdout and "warplint.cli" in imported
    assert not imported & {"libcst", "networkx", "z3", "pathspec", "warplint.engine", "warplint.registry"}


def test_rule_lists_and_explains(command):
    assert ["block-size", "warning", "performance"] in [line.split()[:3] for line in command("rule").out.splitlines()]
    assert "## Wrong" in command("rule", "block-size").out
    assert "did you mean `block-size`?" in command("rule", "blocksize").err
