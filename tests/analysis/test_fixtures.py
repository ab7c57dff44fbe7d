"""Each labelled program gives the findings that its `# expect:` comments name, and no others."""

import re
from pathlib import Path

import pytest

import warplint
from warplint.registry import installed_rules

FIXTURES = Path(__file__).parents[2] / "fixtures"
BEYOND_REACH = Path(__file__).with_name("beyond_reach")
MISSED = pytest.mark.xfail(strict=True, reason="a limit that docs/limits.md states")


def labels(word, text):
    return [name for names in re.findall(rf"# {word}: ([\w, -]+)", text) for name in re.findall(r"[\w-]+", names)]


def program(path, *marks):
    return pytest.param(path, id=f"{path.parent.name}/{path.stem}", marks=marks)


@pytest.mark.parametrize(
    "path",
    [*map(program, sorted(FIXTURES.rglob("*.py"))), *(program(p, MISSED) for p in sorted(BEYOND_REACH.glob("*.py")))],
)
def test_the_findings_are_the_labelled_ones(path, tmp_path):
    text = path.read_text("utf-8")
    expected = {}
    for number, line in enumerate(text.split("\n"), 1):
        for rule in labels("expect", line):
            expected.setdefault(rule, set()).add(number)
    judged = {rule.name for rule in installed_rules().values() if rule.group == "correctness"}
    judged |= {*expected, *labels("judges", text)}

    sources = {tmp_path / "program.py": text}
    result = warplint.check(sources=sources, settings={"select": sorted(judged)}, cache=False, isolated=True)

    assert result.errors == []
    assert {finding.rule for finding in result.findings} == set(expected)
    for finding in result.findings:
        lines = {finding.place.line, *(related.place.line for related in finding.related)}
        assert lines & expected[finding.rule], finding.message
