import pytest

from warplint import UsageError, check
from warplint.hardware.targets import find_target

SIZED_BY_DEVICE = """\
import numpy as np
from numba import cuda

@cuda.jit
def clear(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] = 0

clear[4, cuda.get_current_device().MAX_THREADS_PER_MULTI_PROCESSOR](np.zeros(4096))
"""


@pytest.mark.parametrize(
    "name, capability, multiprocessors",
    [
        ("7.0", "7.0", None),
        ("sm_86", "8.6", None),
        ("sm_90a", "9.0", None),
        ("sm_120", "12.0", None),
        ("NVIDIA GeForce RTX 3090", "8.6", 82),
        ("Tesla T4", "7.5", 40),
        ("H100 PCIe", "9.0", 114),
    ],
)
def test_spellings(name, capability, multiprocessors):
    target = find_target(name)
    assert (target.architecture.name, target.multiprocessors) == (capability, multiprocessors)


@pytest.mark.parametrize("name, nearest", [("6.1", "7.0"), ("h10", "h100"), ("rtx4099", "rtx4090")])
def test_an_unknown_target_gets_a_suggestion(name, nearest):
    with pytest.raises(UsageError, match=f"did you mean `{nearest}`"):
        find_target(name)


def test_no_target_knows_only_what_holds_everywhere():
    general = find_target(None).properties
    assert "MAX_THREADS_PER_BLOCK" in general and "MULTIPROCESSOR_COUNT" not in general
    assert general.items() <= find_target("v100").properties.items()


@pytest.mark.parametrize("target, rules", [("t4", []), ("a100", ["invalid-launch"]), ("any", [])])
def test_host_code_reads_the_properties_of_the_target(target, rules, tmp_path):
    settings = {"target": target, "select": ["invalid-launch"]}
    result = check(sources={tmp_path / "k.py": SIZED_BY_DEVICE}, settings=settings, cache=False)
    assert [finding.rule for finding in result.findings] == rules
