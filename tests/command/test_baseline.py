import json
from pathlib import Path

import pytest
from programs import BOTH, CLEAN, ODD_BLOCK, OVERRUN, STORE

import warplint


def recorded():
    return [
        (entry["path"], entry["rule"]) for entry in json.loads(Path("warplint-baseline.json").read_text())["findings"]
    ]


def test_only_new_findings_fail(write, command):
    write({"warplint.toml": "", "a.py": OVERRUN})
    run = command("check", "--write-baseline")
    assert run.code == 0 and run.out.startswith("Recorded 1 finding.\n")
    write({"a.py": "# Moved\n\n" + OVERRUN.replace(STORE, "values[i]=1  # and reformatted")})
    run = command("check")
    assert run.code == 0 and "1 in the baseline" in run.out
    assert command("check", "--no-baseline").code == 1
    write({"a.py": BOTH, "b.py": OVERRUN})
    new = [(each.place.path, each.rule) for each in warplint.check().findings]
    assert new == [("a.py", "block-size"), ("b.py", "out-of-bounds")]


def test_a_second_identical_line_is_new(write):
    line = "x = 1  # warplint: ignore[block-size]\n"
    write({"a.py": line})
    warplint.check(baseline="write")
    write({"a.py": line * 2})
    assert [each.place.line for each in warplint.check().findings] == [2]


def test_a_baseline_holds_from_any_working_directory(write, monkeypatch):
    write({"warplint.toml": 'baseline = "known.json"', "src/a.py": OVERRUN})
    warplint.check(baseline="write")
    monkeypatch.chdir("src")
    assert warplint.check("a.py").baselined == 1


def test_writing_drops_what_is_mended_and_keeps_what_was_not_checked(write):
    write({"warplint.toml": "", "a.py": BOTH, "b.py": ODD_BLOCK, "broken.py": OVERRUN, "gone.py": OVERRUN})
    warplint.check(baseline="write")
    write({"a.py": CLEAN, "broken.py": OVERRUN + "def"})
    Path("gone.py").unlink()
    warplint.check("a.py", "broken.py", baseline="write", settings={"select": ["out-of-bounds"]})
    assert recorded() == [("a.py", "block-size"), ("b.py", "block-size"), ("broken.py", "out-of-bounds")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot read"),
        ("<<<<<<< HEAD", "not a baseline"),
        ("[]", "not a baseline"),
        ('{"version": 2}', "format 2"),
    ],
)
def test_a_bad_baseline_is_a_usage_error(write, command, text, message):
    write({"a.py": ""} | ({"known.json": text} if text else {}))
    run = command("check", "--baseline", "known.json")
    assert run.code == 2 and "known.json" in run.err and message in run.err
