"""Explains one line: picks the kernel and the launch that run it, and pictures a block there."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod

from warplint.checker import absolute
from warplint.executor.subject import Subject
from warplint.hardware.limits import Dim3, index_of
from warplint.host.binding import Setup
from warplint.host.launch import Launch
from warplint.inspection.evidence import evidence_for
from warplint.inspection.launches import launch_figures
from warplint.inspection.model import Explanation, Line, Scenario
from warplint.inspection.picture import Focus, Scene
from warplint.inspection.sizing import check_names, numbered, open_inputs, setups_for
from warplint.inspection.statement import Statement, lines_with_code, statement_at
from warplint.inspection.uniformity import Uniformity
from warplint.inspection.workspace import FoundKernel, Workspace, findings_at
from warplint.ir.ops import loops_around
from warplint.ir.syntax import Span
from warplint.results import UsageError


@dataclass(frozen=True)
class Question:
    line: Line
    scenario: Scenario = Scenario()
    launch: int | None = None  # which of those that run the line, from 1
    block: tuple[int, ...] | None = None  # an index, or one number that counts through the grid
    thread: tuple[int, ...] | None = None  # likewise, in the block
    round: int | None = None


class _NoWork(UsageError):
    """No kernel runs a line, and it launches none."""


def explain(workspace: Workspace, question: Question) -> Explanation:
    """On a line with a finding, and with no other launch asked for, this shows the finding's witness."""
    try:
        options = launches_at(workspace, question)
    except _NoWork:  # a finding can stand in host code, where a block's size is set: then its launch is explained
        line = question.line
        findings = [] if workspace.kernels_around(line) else findings_at(workspace.findings(line.path), line)
        places = (each.launch for each in findings)
        if not (launch := next(filter(None, places), None)):
            raise
        question = replace(question, line=Line(absolute(launch.path), launch.line, launch.cell))
        options = launches_at(workspace, question)
    line, scenario = question.line, question.scenario
    kernel, setup = options[(question.launch or 1) - 1]
    findings = findings_at(workspace.findings(line.path, kernels={each.definition.name for each, _ in options}), line)
    evidence = None
    if findings and findings[0].witness and not scenario.changes_launch and question.launch is None:
        evidence = evidence_for(findings[0], dict.fromkeys(each for each, _ in options))
    number = question.launch or 1
    if evidence:
        kernel, setup = evidence.kernel, evidence.subject.setup
        number = next((at for at, (_, each) in enumerate(options, 1) if each.launch.span is setup.launch.span), 1)
        sized = numbered(kernel, setup.substitute({each: evidence.example.of(each) for each in open_inputs(setup)}))
    else:
        sized = numbered(kernel, setup)
    figures = launch_figures(sized, scenario.registers)
    picture = None
    if statement := _statement(setup, line, evidence.site.calls if evidence else None):
        if question.round is not None and not loops_around(statement.block):
            raise UsageError(f"{line} is in no loop, so it has no rounds")
        block, thread = _index("block", question.block, figures.grid), _index("thread", question.thread, figures.block)
        subject: Subject = evidence.subject if evidence else sized
        scene = Scene(subject, statement, Focus(block, thread, question.round), evidence)
        picture = scene.picture(is_race=bool(evidence) and findings[0].rule.endswith("-race"))
    return Explanation(
        place=workspace.place_of(line),
        kernel=kernel.definition.name,
        launch=figures,
        launch_number=number,
        launch_count=len(options),
        findings=tuple(findings),
        variables=tuple(each for each in Uniformity(setup).variables() if line.holds(each.place)),
        picture=picture,
    )


def launches_at(workspace: Workspace, question: Question) -> list[tuple[FoundKernel, Setup]]:
    """Those that run the line, or that it makes. There are at least as many as the question counts on."""
    line = question.line
    workspace.place_of(line)
    around = workspace.kernels_around(line)
    if skipped := next((kernel for kernel in around if kernel.skipped), None):
        raise UsageError(f"`{skipped.definition.name}` cannot be analysed: {skipped.skipped}")
    kernels = around or [kernel for kernel in workspace.kernels(line.path) if kernel.launches]
    options = [
        (kernel, setup)
        for kernel in kernels
        if any(_concerns(each, line) for each in kernel.launches)
        for setup in setups_for(kernel, question.scenario)
        if _concerns(setup.launch, line)
    ]
    if not options:
        lines = {at for kernel in kernels for at in lines_with_code(kernel.launches[0].kernel.graph, line)}
        if not lines:
            raise _NoWork(f"{line} is in no kernel that warplint can follow")
        nearest = min(lines, key=lambda at: (abs(at - line.number), -at))
        raise _NoWork(f"no thread does anything at {line}; the nearest line with work is {nearest}")
    check_names({name for kernel, _ in options for name in kernel.parameters}, question.scenario)
    if (question.launch or 1) > len(options):
        raise UsageError(f"there is no launch {question.launch}: {line} has {len(options)}")
    return options


def _concerns(launch: Launch, line: Line) -> bool:
    if launch.span and line.holds(launch.span.place()) or line.holds(launch.kernel.definition.span.place()):
        return True
    return statement_at(launch.kernel.graph, line) is not None


def _statement(setup: Setup, line: Line, calls: tuple[Span, ...] | None) -> Statement | None:
    kernel = setup.launch.kernel
    entry = Statement(kernel.graph.blocks[0], [], []) if line.holds(kernel.definition.span.place()) else None
    return statement_at(kernel.graph, line, calls) or entry


def _index(what: str, chosen: tuple[int, ...] | None, extent: Dim3) -> Dim3 | None:
    if chosen is None:
        return None
    if len(chosen) == 1 and chosen[0] < prod(extent):
        return index_of(chosen[0], extent)
    x, y, z = (*chosen, 0, 0)[:3]
    if len(chosen) == 1 or any(at >= size for at, size in zip((x, y, z), extent, strict=True)):
        whole = "grid" if what == "block" else "block"
        raise UsageError(f"there is no {what} {','.join(map(str, chosen))} in a {whole} of {extent}")
    return x, y, z
