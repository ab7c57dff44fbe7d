"""Fixed fixtures, run in Numba's simulator. scripts/check_fixes.py does this for all of them."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from warplint.fixes import fix_all, write

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["out-of-bounds/inclusive_guard_tariff", "shared-race/row_scale_broadcast_each_round"])
def test_the_fixed_program_computes_the_right_result(name, tmp_path):
    copy = shutil.copy(HERE.parents[1] / "fixtures" / f"{name}.py", tmp_path)
    write(fix_all(copy, unsafe=True, cache=False))
    again = fix_all(copy, unsafe=True, cache=False)
    assert not again.texts and not again.result.findings
    run = subprocess.run([sys.executable, HERE / "simulation.py", copy], capture_output=True, text=True, timeout=120)
    assert run.stdout == "right by a NumPy reference\n", run.stderr
