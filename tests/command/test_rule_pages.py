import re
import runpy

import pytest
from programs import CHECKOUT

import warplint
from warplint.catalogue import catalogue


def findings_in_example(rule, section):
    (code,) = re.findall(rf"^## {section}\n.*?^```python\n(.*?)^```", catalogue()[rule].page, re.S | re.M)
    result = warplint.check(sources={"example.py": code}, settings={"extend-select": [rule]}, cache=False)
    assert not result.errors and (result.kernels or "jit" not in code)
    return [finding.rule for finding in result.findings]


def test_the_pages_are_current():
    script = runpy.run_path(str(CHECKOUT / "scripts" / "rule_pages.py"))
    on_disk = {page.name: page.read_text("utf-8") for page in script["FOLDER"].glob("*.md")}
    assert on_disk == script["pages"](), "run `python scripts/rule_pages.py`"


@pytest.mark.parametrize("rule", catalogue())
def test_the_wrong_example_is_reported(rule):
    assert rule in findings_in_example(rule, "Wrong")


@pytest.mark.parametrize("rule", catalogue())
def test_the_right_example_is_clean(rule):
    assert findings_in_example(rule, "Right") == []
