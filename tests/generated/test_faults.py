"""warplint reports the faults that a run of every thread shows, and no others.

For 5,000 kernels: `WARPLINT_GENERATED_SCALE=40 pytest -s tests/generated`.
"""

from collections import Counter
from pathlib import Path

from .comparison import compare
from .faults import RULES
from .shrinking import shrunk


def test_no_finding_is_false_and_no_fault_is_missed(generate, tmp_path):
    sources = generate(125)
    kernels, faults, allowances = Counter(), Counter(), Counter()
    failing: dict[str, list[str]] = {}
    for source in sources:
        result = compare(source, tmp_path)
        due = {fault.rule for fault in result.faults if not fault.allowance}
        kernels[result.status if result.status != "analysed" else "faulty" if result.faults else "clean"] += 1
        faults.update(due if result.status == "analysed" else ())
        allowances.update({fault.allowance for fault in result.faults if fault.rule not in due})
        for kind in result.disagreements:
            failing.setdefault(kind, []).append(source)
    print(f"\nkernels: {dict(kernels)}\nwith a fault that is due: {dict(faults)}\nspared by: {dict(allowances)}")

    assert not failing, "\n".join(_described(kind, some, tmp_path) for kind, some in failing.items())
    assert min(kernels["faulty"], kernels["clean"]) >= len(sources) / 4
    assert kernels["faulty"] + kernels["clean"] >= len(sources) * 0.95
    assert set(faults) == set(RULES)


def _described(kind: str, sources: list[str], folder: Path) -> str:
    source = shrunk(min(sources, key=len), lambda smaller: kind in compare(smaller, folder).disagreements)
    return f"{kind} in {len(sources)} kernels, such as {compare(source, folder).disagreements[kind]} of:\n{source}"
