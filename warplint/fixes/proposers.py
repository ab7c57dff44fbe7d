"""Which changes to try for the findings of each rule."""

from collections.abc import Callable, Iterator

from warplint.fixes.proposal import Proposal
from warplint.fixes.tile_padding import pad_tile
from warplint.fixes.workspace import Workspace
from warplint.results import Finding

Proposer = Callable[[Finding, Workspace], Iterator[Proposal]]

PROPOSERS: dict[str, tuple[Proposer, ...]] = {
    "bank-conflict": (pad_tile,),
}


def proposals_for(finding: Finding, workspace: Workspace) -> Iterator[Proposal]:
    """The best first. What replay has not confirmed gets none."""
    if finding.verdict == "confirmed":
        for proposer in PROPOSERS.get(finding.rule, ()):
            yield from proposer(finding, workspace)
