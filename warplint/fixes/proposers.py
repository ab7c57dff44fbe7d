"""Which changes to try for the findings of each rule."""

from collections.abc import Callable, Iterator

from warplint.fixes.atomic_update import make_atomic
from warplint.fixes.barrier_adding import add_barrier
from warplint.fixes.barrier_lifting import lift_out_of_branch, return_after_barriers
from warplint.fixes.block_size import round_block
from warplint.fixes.grid_size import make_grid_integer, round_grid_up
from warplint.fixes.proposal import Proposal
from warplint.fixes.tail_guard import guard_tail
from warplint.fixes.tile_padding import pad_tile
from warplint.fixes.workspace import Workspace
from warplint.results import Finding

Proposer = Callable[[Finding, Workspace], Iterator[Proposal]]

_PROPOSERS: dict[str, tuple[Proposer, ...]] = {
    "bank-conflict": (pad_tile,),
    "barrier-after-exit": (return_after_barriers,),
    "block-size": (round_block,),
    "divergent-barrier": (lift_out_of_branch,),
    "global-race": (make_atomic, add_barrier),
    "invalid-launch": (make_grid_integer, round_grid_up),
    "out-of-bounds": (guard_tail,),
    "shared-race": (make_atomic, add_barrier),
    "uncovered-elements": (round_grid_up,),
}


def proposals_for(finding: Finding, workspace: Workspace) -> Iterator[Proposal]:
    """The best first. What replay has not confirmed gets none."""
    if finding.verdict == "confirmed":
        for proposer in _PROPOSERS.get(finding.rule, ()):
            yield from proposer(finding, workspace)
