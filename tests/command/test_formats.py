import io
import json
import os
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from programs import CHECKOUT

from warplint import CheckResult, Failure, Finding, KernelStatus, LaneMap, Place, Related, ThreadId, Witness
from warplint.output import FORMATS, render
from warplint.output.progress import progress_line
from warplint.output.summary import incomplete_kernels, statistics, summary
from warplint.output.terminal import Palette, palette_for

# The schema has no open-source licence, so there is no copy here. The `$schema` of a report is its address.
SARIF_SCHEMA = Path(os.environ.get("SARIF_SCHEMA", CHECKOUT.parent / "shared/reference/sarif-schema-2.1.0.json"))
PLAIN = Palette()
FINDING = Finding(
    "out-of-bounds",
    "error",
    "confirmed",
    "scale",
    Place("scale.py", 0, 9, 14, 9, 20, "    dst[i] = src[i] * k"),
    "threads past the end of `src` read it",
    "index 1000, but the length is 1000",
    "return early when `i >= src.size`",
    witness=Witness(
        (4, 1, 1),
        (256, 1, 1),
        {"src.shape": [1000]},
        (ThreadId((3, 0, 0), (232, 0, 0)),),
        "block 3, threads 232-255",
        (LaneMap(7, "." * 8 + "X" * 24),),
    ),
    launch=Place("scale.py", 0, 15, 5, 15, 18, "    scale[4, 256](dst, src, 2)"),
)
WRITE = Related(Place("scale.py", 0, 109, 5, 109, 11, "    dst[i] = 0"), "`dst[i]` is also written here")
AWKWARD_TEXT = "<a & 'b'> 100%,\x1b[2J\r\n::error::\u202e\udcff"
AWKWARD_PLACE = Place(f"{AWKWARD_TEXT}.py", 0, 1, 1, 1, 3, AWKWARD_TEXT)
AWKWARD = replace(FINDING, place=AWKWARD_PLACE, message=AWKWARD_TEXT, label=AWKWARD_TEXT, notes=(AWKWARD_TEXT,))
IN_CELL = replace(FINDING, place=replace(FINDING.place, path="n.ipynb", cell=2))
FAILURE = Failure("input", Place("old.py", line=3), "cannot parse: invalid syntax")


def shown(form, *findings, errors=(), palette=PLAIN):
    return render(form, CheckResult(list(findings), errors=list(errors)), palette)


def test_text_shows_the_excerpt_the_witness_and_the_lanes():
    finding = replace(FINDING, related=(WRITE,), notes=("it reads other memory",), assumptions=("`k` is a number",))
    assert shown("text", finding).splitlines() == [
        "error[out-of-bounds]: threads past the end of `src` read it",
        "   --> scale.py:9:14",
        "    |",
        "  9 |     dst[i] = src[i] * k",
        "    |              ^^^^^^ index 1000, but the length is 1000",
        "    |",
        "   ::: scale.py:109:5",
        "    |",
        "109 |     dst[i] = 0",
        "    |     ------ `dst[i]` is also written here",
        "    |",
        "    = note: it reads other memory",
        "    = launch: scale.py:15, 4 blocks of 256 threads",
        "    = inputs: src.shape = (1000,)",
        "    = assumed: `k` is a number",
        "    = witness: block 3, threads 232-255",
        "      warp 7  ........XXXXXXXXXXXXXXXXXXXXXXXX",
        "    = help: return early when `i >= src.size`",
        "",
    ]


def test_the_underline_follows_tabs_and_wide_characters():
    text = shown("text", replace(FINDING, place=Place("a.py", 0, 1, 7, 1, 11, "\t数据 = 表[i]")))
    assert " 1 |     数据 = 表[i]\n   |            ^^^^^ index" in text


def test_a_huge_line_is_cut_round_the_span():
    place = Place("a.py", 0, 1, 5001, 1, 5005, " " * 5000 + "a[i]" + " + 1" * 5000)
    source, underline = shown("text", replace(FINDING, place=place)).splitlines()[3:5]
    assert len(source) < 250 and source.index("a[i]") == underline.index("^^^^")


def test_concise_gives_a_line_each_with_cells_and_verdicts():
    assert shown("concise", replace(IN_CELL, verdict="unconfirmed"), errors=[FAILURE]).splitlines() == [
        "old.py:3:1: error[input-error] cannot parse: invalid syntax",
        "n.ipynb:cell 2:9:14: error[out-of-bounds] threads past the end of `src` read it (unconfirmed)",
    ]


def test_json_keeps_its_contract():
    kernel = KernelStatus("scale", Place("scale.py", line=7), 1, "analysed")
    report = json.loads(render("json", CheckResult([FINDING, IN_CELL], [kernel], [FAILURE]), PLAIN))
    finding, in_cell = report["findings"]
    expected = [
        (finding, {"rule": "out-of-bounds", "severity": "error", "verdict": "confirmed", "kernel": "scale"}),
        (finding, {"path": "scale.py", "line": 9, "column": 14, "end_line": 9, "end_column": 20, "assumptions": []}),
        (finding, {"message": FINDING.message, "help": FINDING.help}),
        (finding["witness"], {"grid": [4, 1, 1], "block": [256, 1, 1], "inputs": {"src.shape": [1000]}}),
        (finding["witness"], {"threads": [{"block": [3, 0, 0], "thread": [232, 0, 0]}]}),
        (finding["related"][0], {"path": "scale.py", "line": 15, "message": "launched here"}),
        (in_cell, {"cell": 2, "line": 9}),
        (report["kernels"][0], {"name": "scale", "line": 7, "launches": 1, "status": "analysed", "reason": None}),
        (report["errors"][0], {"kind": "input", "path": "old.py", "line": 3, "message": FAILURE.message}),
        (report, {"version": 1}),
    ]
    for actual, part in expected:
        assert {key: actual[key] for key in part} == part


@pytest.mark.parametrize("form", FORMATS)
def test_no_control_character_reaches_the_output(form):
    text = shown(form, AWKWARD, replace(FINDING, related=(Related(AWKWARD_PLACE, AWKWARD_TEXT),)))
    assert text.replace("\n", "").isprintable()
    assert "\n::error::" not in text


def test_github_escapes_properties_and_messages():
    finding = replace(FINDING, place=replace(FINDING.place, path="a,b:c%.py"), severity="warning")
    command, in_cell = shown("github", finding, IN_CELL).splitlines()
    assert command.startswith(
        "::warning title=warplint (out-of-bounds),file=a%2Cb%3Ac%25.py,line=9,col=14,endColumn=20,endLine=9"
        "::a,b:c%25.py:9:14: threads past the end of `src` read it%0Aindex 1000"
    )
    assert "file=n.ipynb,line=1,col=1," in in_cell and "::n.ipynb:cell 2:9:14: " in in_cell


def test_gitlab_fingerprints_differ_and_survive_a_move():
    moved = replace(FINDING, place=replace(FINDING.place, line=40, end_line=40))
    first, second = json.loads(shown("gitlab", FINDING, moved))
    assert first["fingerprint"] == json.loads(shown("gitlab", moved))[0]["fingerprint"] != second["fingerprint"]
    assert (first["check_name"], first["severity"]) == ("out-of-bounds", "major")
    assert first["location"] == {"path": "scale.py", "lines": {"begin": 9, "end": 9}}


def test_junit_is_xml_with_counts_and_distinct_names():
    root = ElementTree.fromstring(shown("junit", FINDING, FINDING, AWKWARD, errors=[FAILURE]))
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["4", "3", "1"]
    assert len({case.get("name") for case in root.iterfind("testsuite/testcase")}) == 4
    assert root.findall(".//failure")[-1].get("message").startswith("<a & 'b'> 100%,\\x1b")
    assert ElementTree.fromstring(shown("junit")).get("tests") == "1"


def test_sarif_has_what_github_needs():
    finding = replace(FINDING, place=replace(FINDING.place, path="my dir/a#.py"), related=(WRITE,))
    (run,) = json.loads(shown("sarif", finding, errors=[FAILURE]))["runs"]
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    for result in run["results"]:
        assert all(rules[result["ruleId"]][key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20dir/a%23.py"},
        "region": {"startLine": 9, "startColumn": 14, "endLine": 9, "endColumn": 20},
    }
    assert result["message"]["text"].endswith("[`dst\\[i\\]` is also written here](1)\n[launched here](2)")
    assert [each["id"] for each in result["relatedLocations"]] == [1, 2]


@pytest.mark.skipif(not SARIF_SCHEMA.exists(), reason="set SARIF_SCHEMA to OASIS's sarif-schema-2.1.0.json")
def test_sarif_is_valid_against_the_schema():
    import jsonschema

    report = json.loads(shown("sarif", replace(FINDING, related=(WRITE,)), AWKWARD, IN_CELL, errors=[FAILURE]))
    schema = json.loads(SARIF_SCHEMA.read_bytes())
    assert list(jsonschema.validators.validator_for(schema)(schema).iter_errors(report)) == []


def test_the_summary_and_the_statistics_count():
    warning = replace(FINDING, rule="block-size", severity="warning")
    kernels = [KernelStatus("k", Place("a.py"), 1, status, "why") for status in ("analysed", "partial", "partial")]
    result = CheckResult([warning, FINDING, FINDING], kernels, [FAILURE], files=3, ignored=2)
    assert summary(result, PLAIN) == (
        "Found 2 errors and 1 warning in 3 files (not shown: 2 ignored). "
        "1 kernel analysed, 2 partly analysed, 0 skipped. 1 file could not be checked in full."
    )
    rows = statistics(result, False, PLAIN).splitlines()[1:]
    assert [row.split() for row in rows] == [["2", "out-of-bounds", "error"], ["1", "block-size", "warning"]]
    assert incomplete_kernels(result) == "a.py:1:1: `k` was partly analysed: why\n" * 2


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_colour_follows_the_terminal_and_the_environment(monkeypatch):
    assert "\x1b[1;31merror[out-of-bounds]\x1b[0m" in shown("text", FINDING, palette=palette_for(Terminal(), "auto"))
    assert not palette_for(io.StringIO(), "auto").coloured
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert palette_for(io.StringIO(), "auto").coloured
    monkeypatch.setenv("NO_COLOR", "1")
    assert not palette_for(Terminal(), "auto").coloured and palette_for(Terminal(), "always").coloured


def test_progress_shows_only_on_a_terminal_in_a_long_run_and_is_wiped():
    long_run, short_run = Terminal(), Terminal()
    for stream, delay in ((long_run, 0), (short_run, 60)):
        with progress_line(stream, True, delay) as progress:
            progress(3, 12)
    assert long_run.getvalue().endswith("3/12\r\x1b[K") and short_run.getvalue() == ""
    with progress_line(io.StringIO(), True) as progress:
        assert progress is None
