from textwrap import indent

import pytest
from programs import BOTH, CLEAN, KERNEL, LAUNCH, ODD_BLOCK, OVERRUN, STORE, notebook

import warplint

IGNORE = "# warplint: ignore[out-of-bounds]"


def findings(text, name="a.py", **settings):
    return warplint.check(sources={name: text}, settings=settings, cache=False).findings


def rules(text, name="a.py", **settings):
    return [finding.rule for finding in findings(text, name, **settings)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (STORE, f"{STORE}  {IGNORE}"),
        (STORE, f"{STORE}  # noqa: E501  {IGNORE} the caller pads it"),
        (STORE, f"{IGNORE}\n        # More words.\n        {STORE}"),
        (STORE, f"values[\n            i\n        ] = 1  {IGNORE}"),
        (STORE, f"{STORE}  #warplint:ignore[correctness]"),
        ("def fill(values):", f"def fill(values):  {IGNORE}"),
        ("@cuda.jit", f"@cuda.jit  {IGNORE}"),
        ("@cuda.jit", f"{IGNORE}\n@cuda.jit"),
        ("from numba", "# warplint: file-ignore[out-of-bounds] generated\nfrom numba"),
    ],
)
def test_a_comment_hides_its_rule_and_no_other(old, new):
    assert rules(BOTH.replace(old, new)) == ["block-size"]


def test_a_comment_on_a_kernel_covers_its_launch():
    assert rules(ODD_BLOCK.replace("@cuda.jit", "@cuda.jit  # warplint: ignore[block-size]")) == []


def test_a_comment_on_a_kernel_spares_another_of_its_name():
    factory = indent(OVERRUN, "    ")
    text = f"def first():\n{factory.replace('@cuda.jit', f'@cuda.jit  {IGNORE}')}def second():\n{factory}"
    (finding,) = findings(text)
    assert finding.rule == "out-of-bounds" and finding.place.line > factory.count("\n")


@pytest.mark.parametrize("line", ["i = cuda.grid(1)", "def run():"])
def test_a_comment_elsewhere_hides_nothing(line):
    assert sorted(rules(OVERRUN.replace(line, f"{line}  {IGNORE}"))) == ["out-of-bounds", "unused-ignore"]


def test_a_string_is_no_comment():
    assert rules(OVERRUN + 'HELP = "# warplint: file-ignore[all]"\n') == ["out-of-bounds"]


def test_each_unused_rule_of_a_comment_is_reported():
    (finding,) = findings(OVERRUN.replace(STORE, f"{STORE}  # warplint: ignore[out-of-bounds, block-size]"))
    assert (finding.rule, finding.place.line, finding.place.column) == ("unused-ignore", 8, 24)
    assert "`block-size`" in finding.message


def test_a_comment_is_not_judged_when_its_rule_is_off_or_its_file_is_broken():
    text = CLEAN.replace(STORE, f"{STORE}  {IGNORE}")
    assert rules(text) == ["unused-ignore"]
    assert rules(text, ignore=["out-of-bounds"]) == rules(text, ignore=["unused-ignore"]) == rules(text + "def") == []


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("ignore[out-of-bound]", "did you mean `out-of-bounds`?"),
        ("ignore", "names no rule"),
        ("assume n is a multiple of 256", "no Python expression"),
        ("assume", "no Python expression"),
        ("ignroe[block-size]", "did you mean `ignore`?"),
    ],
)
def test_a_malformed_comment_is_reported(comment, message):
    (finding,) = findings(f"x = 1  # warplint: {comment}\n")
    assert finding.rule == "unused-ignore" and message in finding.message


def test_an_assumption_is_no_ignore():
    assert rules(CLEAN.replace("    i = ", "    # warplint: assume values.size > 0  # never empty\n    i = ")) == []


def test_comments_work_in_notebook_cells():
    kernel = KERNEL.replace("<", "<=")
    (finding,) = findings(notebook("%pip install numba", kernel, LAUNCH), "n.ipynb")
    assert (finding.place.cell, finding.place.line) == (3, 8)
    assert rules(notebook("%pip install numba", kernel.replace(STORE, f"{STORE}  {IGNORE}"), LAUNCH), "n.ipynb") == []
