"""Rounds a block up to whole warps, for a kernel that does not care how its threads are grouped."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

import libcst as cst

from warplint.fixes.code import Code, last_name, names_in, nodes_in
from warplint.fixes.grid_size import is_division
from warplint.fixes.kernel_code import ids_behind
from warplint.fixes.launch_code import Configuration, configuration_of, only_configures, origins
from warplint.fixes.proposal import Proposal
from warplint.fixes.workspace import Workspace
from warplint.frontend.dialects import ID_VECTORS
from warplint.hardware.limits import WARP
from warplint.results import Finding

# The ids that one line may use: for the place in the whole grid, or for its size.
_WHOLE_GRID = ({"threadIdx", "blockIdx", "blockDim"}, {"gridDim", "blockDim"})


def round_block(finding: Finding, workspace: Workspace) -> Iterator[Proposal]:
    """Never safe: threads are added, and a kernel may count them."""
    configuration = configuration_of(finding, workspace)
    if not configuration or not _is_elementwise(finding.kernel, configuration.code, workspace):
        return
    code, grid, block = configuration
    if grid and "swapped" in finding.help:
        yield Proposal("Swap the grid and the block", code, {grid: block, block: grid})
        return
    ends = origins(workspace, code, block, lambda node: isinstance(node, cst.Integer | cst.BinaryOperation))
    sides = {node: node.evaluated_value for _, node in ends if isinstance(node, cst.Integer)}
    home = ends[0][0] if ends else code
    if not sides or len(sides) < len(ends) or any(each is not home for each, _ in ends):
        return
    if not all(only_configures(home, side, local=False) for side in sides):
        return  # it sizes data as well
    has_axes = " x " in finding.message
    new = {old: 1 << (old - 1).bit_length() if has_axes else -(-old // WARP) * WARP for old in sides.values()}
    if not has_axes and len(new) > 1:
        new[1] = 1  # the other axes of `(100, 1)`
    changes = {node: cst.Integer(str(new[old])) for node, old in sides.items()}
    changes |= _in_grid(configuration, workspace, home, new)
    follows = not grid or len(changes) > len(sides) or _grid_follows(configuration, workspace, list(sides))
    if follows or prod(new.values()) < 2 * prod(new):  # or else most of the threads would have no work
        yield Proposal("Round the block up to whole warps", home, dict(changes.items()))


def _grid_follows(configuration: Configuration, workspace: Workspace, sides: Sequence[cst.CSTNode]) -> bool:
    code, grid, _ = configuration
    return bool(grid and origins(workspace, code, grid, lambda node: node in sides))


def _in_grid(
    configuration: Configuration, workspace: Workspace, home: Code, new: dict[int, int]
) -> dict[cst.Integer, cst.Integer]:
    """The changes to a grid that spells the block's size out again, as `(n + 99) // 100` does."""
    changes = {}
    code, grid, _ = configuration
    for where, node in origins(workspace, code, grid, is_division) if grid else ():
        match node:
            case cst.BinaryOperation(left, _, cst.Integer(evaluated_value=old) as step) if old in new and where is home:
                changes[step] = cst.Integer(str(new[old]))
                for term in nodes_in(left, cst.Integer) if any(nodes_in(left, cst.Add)) else ():
                    if term.evaluated_value in (old, old - 1) and term.evaluated_value > 1:
                        changes[term] = cst.Integer(str(term.evaluated_value + new[old] - old))
    return changes


def _is_elementwise(kernel: str, near: Code, workspace: Workspace) -> bool:
    """Whether the kernel knows its threads only by their place in the whole grid, and tests that place."""
    for code in workspace.defining(kernel, near):
        for function in nodes_in(code.module, cst.FunctionDef):
            if function.name.value == kernel:
                lines = [names_in(line) & {*ID_VECTORS} for line in nodes_in(function, cst.SimpleStatementLine)]
                ids = sum(last_name(each) in ID_VECTORS for each in nodes_in(function, cst.Name))
                tests: list[cst.CSTNode] = [*nodes_in(function, cst.Comparison)]
                tests += [loop.iter for loop in nodes_in(function, cst.For)]
                return (
                    all(line in _WHOLE_GRID for line in lines if line)
                    and ids == sum(map(len, lines))
                    and not any("sync" in name or "shared" in name for name in names_in(function))
                    and any("blockIdx" in ids_behind(code, test) for test in tests)
                )
    return False
