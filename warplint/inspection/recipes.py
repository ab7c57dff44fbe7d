"""Which run-time tool shows a finding's fault, if any does."""

from __future__ import annotations

from math import prod

from warplint import terms
from warplint.executor.replay import Seen
from warplint.executor.subject import Subject
from warplint.executor.trace import Access
from warplint.inspection.accesses import is_outside
from warplint.inspection.evidence import Evidence
from warplint.inspection.model import Recipe
from warplint.ir.ops import Code
from warplint.registry import installed_rules
from warplint.results import Finding

PADDING = 4096  # bytes after each allocation, so that a stray access does not land in the next
SLOW_IN_SIMULATOR = 100_000  # threads


def _sanitizer(tool: str, shows: str, options: str = "") -> Recipe:
    return Recipe(tool, f"compute-sanitizer --tool {tool} {options}python", shows)


def _profiler(shows: str, *metrics: str) -> Recipe:
    return Recipe("Nsight Compute", f"ncu --metrics {','.join(metrics)} python", shows)


_MEMCHECK = _sanitizer("memcheck", "the access is reported as invalid", f"--padding {PADDING} ")
_SIMULATOR = Recipe("Numba's simulator", "NUMBA_ENABLE_CUDASIM=1 python", "the kernel raises IndexError")
_INITCHECK = _sanitizer("initcheck", "the read is reported as uninitialized")
_LANES = _profiler("few of a warp's 32 lanes are active", "smsp__thread_inst_executed_per_inst_executed.ratio")
_COMPILER = Recipe("a GPU", "python", "compiling the kernel raises an error")
_RECIPES = {
    "shared-race": _sanitizer("racecheck", "the two accesses are reported as a hazard"),
    "invalid-launch": Recipe("a GPU", "python", "the launch raises an error"),
    "uncoalesced-access": _profiler(
        "a request takes many sectors",
        *(f"l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_{kind}.ratio" for kind in ("ld", "st")),
    ),
    "bank-conflict": _profiler("the conflicts are counted", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"),
    "divergent-branch": _LANES,
    "block-size": _LANES,
    "float64-promotion": _profiler("float64 instructions are counted", "smsp__inst_executed_pipe_fp64.sum"),
    "non-constant-shape": _COMPILER,
    "unsupported-in-kernel": _COMPILER,
}
_WHY_NO_TOOL = {
    "global-race": "racecheck watches only shared memory. Compare the results of several runs on a GPU.",
    "negative-index": "Numba wraps a negative index to the far end, which is a legal access. Look at the results.",
    "uncovered-elements": "Look at the results: some elements keep their first value.",
    "uninitialized-read": "initcheck watches only global memory. The value read is whatever was left there.",
    "divergent-barrier": "synccheck is silent if the other threads end; if they wait elsewhere, the kernel hangs.",
    "barrier-after-exit": "Today's GPUs do not wait for threads that have ended, and synccheck is silent.",
    "warp-mask-mismatch": "synccheck is silent where the missing lanes have ended. Look at the results.",
}
_HANGS = {
    "divergent-barrier": "only some threads of a block reach a barrier",
    "warp-mask-mismatch": "a warp operation may wait for lanes that never call it",
}


def recipes(finding: Finding, evidence: Evidence) -> tuple[list[Recipe], list[str]]:
    """The ways to see the fault, the best first, and remarks on them."""
    if finding.rule == "out-of-bounds":
        return _for_bounds(evidence)
    if finding.rule == "uninitialized-read" and any(each.buffer.space == "global" for each in _accesses(evidence)):
        return [_INITCHECK], []
    if finding.rule in _RECIPES:
        return [_RECIPES[finding.rule]], _caveats(finding)
    return [], [_WHY_NO_TOOL[finding.rule]] if finding.rule in _WHY_NO_TOOL else []


def hang_risk(subject: Subject) -> str | None:
    """The rules are asked here, since a fault that the settings or a comment hide can stop the script all the same."""
    for rule, why in _HANGS.items():
        if any(installed_rules()[rule].reports(subject)):
            return why
    trace = subject.trace
    if any(counter in trace.loops and trace.loops[counter].trips is None for counter in trace.ended_by_data):
        return "a `while` loop ends only on its data, and the data here is made up"
    return None


def _caveats(finding: Finding) -> list[str]:
    if finding.rule == "invalid-launch" and "shared memory" in finding.message:
        return ["Some GPUs, such as the H200, run a kernel with more static shared memory all the same."]
    if finding.rule == "shared-race":
        return ["racecheck may miss it if one access is atomic, or if a thread updates a cell that another has read."]
    return []


def _accesses(evidence: Evidence) -> list[Access]:
    return [each for each in evidence.subject.trace.accesses if each.site == evidence.site]


def _for_bounds(evidence: Evidence) -> tuple[list[Recipe], list[str]]:
    ways, notes, witness = [], [], evidence.witness
    strays = [seen for seen in (evidence.run.accesses if evidence.run else ()) if is_outside(seen.cell)]
    if any(seen.cell.buffer.space == "global" and _leaves_allocation(seen) for seen in strays):
        ways.append(_MEMCHECK)
    elif any(seen.cell.buffer.space == "global" for seen in strays):
        notes.append("memcheck may miss it: the witness's address is another element of the same allocation.")
    else:
        notes.append("memcheck may miss it: it does not know where one shared, local or constant array ends.")
    if evidence.subject.graph.having(Code.WARP):
        notes.append("Numba's simulator checks every index, but cannot run this kernel's warp operations.")
    else:
        ways.append(_SIMULATOR)
        threads = prod(witness.grid) * prod(witness.block) if witness else 0
        notes += [f"The simulator is slow on {threads:,} threads."] * (threads > SLOW_IN_SIMULATOR)
    return ways, notes


def _leaves_allocation(seen: Seen) -> bool:
    frame = seen.cell.frame
    size = terms.evaluate(frame.offset + terms.product(frame.shape) * frame.dtype.itemsize, {})
    return not 0 <= seen.address < size
