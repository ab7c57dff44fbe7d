"""The rule is off by default, so its fixtures are labelled `# if selected:`, which a default run does not expect."""

from pathlib import Path

import pytest

import warplint

RULE = "float64-promotion"
FIXTURES = sorted((Path(__file__).parents[2] / "fixtures" / RULE).glob("*.py"))


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_a_fixture_gives_its_label_only_when_the_rule_is_selected(path):
    labelled = {n for n, line in enumerate(path.read_text().splitlines(), 1) if f"# if selected: {RULE}" in line}
    findings = warplint.check(path, settings={"select": [RULE]}, isolated=True, cache=False).findings
    assert [finding.place.line in labelled for finding in findings] == [True] * bool(labelled)
    assert RULE not in [finding.rule for finding in warplint.check(path, isolated=True, cache=False).findings]
