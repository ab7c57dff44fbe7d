"""The marks in probes.txt are the real compilers' verdicts, which scripts/compile_fixtures.py checks."""

import pytest
from probes import COMPILERS, COMPILES, MISSED, REPORTED, in_dialect, is_reported, read_probes


@pytest.mark.parametrize("probe", read_probes(), ids=lambda probe: f"line {probe.line}")
def test_a_probe_is_reported_just_where_it_is_marked(probe):
    assert set(probe.marks) <= {COMPILES, REPORTED, MISSED}, "run `scripts/compile_fixtures.py probes --record`"
    reported = [is_reported(in_dialect(probe.program, dialect)) for dialect in COMPILERS]
    assert reported == [mark == REPORTED for mark in probe.marks], probe.program
