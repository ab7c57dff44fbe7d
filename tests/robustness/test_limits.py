"""Code that has no end, or no bound on its size, is given up with a message."""

import json

import pytest
from extremes import EXTREMES
from projects import run, write

resource = pytest.importorskip("resource")


def limit():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))  # so that a stall is a crash, which names its file


def test_each_extreme_ends_within_a_gigabyte_with_a_verdict_or_a_message():
    write({f"{name}.py": text for name, text in EXTREMES.items()})
    result = json.loads(run("--output-format", "json", "--no-cache", preexec_fn=limit)[1])
    assert [each for each in result["errors"] if each["kind"] == "internal"] == []
    assert {each["path"] for each in result["kernels"] + result["errors"]} == {f"{name}.py" for name in EXTREMES}
    assert all(each["reason"] for each in result["kernels"] if each["status"] != "analysed")
