"""A script that launches a kernel on a witness's inputs. warplint writes it, and never runs it."""

from __future__ import annotations

from warplint.checker import absolute
from warplint.inspection.evidence import evidence_for
from warplint.inspection.model import Line, Reproduction
from warplint.inspection.recipes import hang_risk, recipes
from warplint.inspection.script import script_for
from warplint.inspection.workspace import Workspace, findings_at
from warplint.results import UsageError


def reproduce(workspace: Workspace, line: Line) -> Reproduction:
    workspace.place_of(line)
    findings = workspace.findings(line.path)
    at_line = [each for each in findings_at(findings, line) if each.kernel]
    if not at_line:
        lines = sorted({each.place.line for each in findings if absolute(each.place.path) == line.path})
        hint = f"; the file has findings at line {', '.join(map(str, lines[:10]))}" if lines else ""
        raise UsageError(f"there is no finding at {line}{hint}")
    finding = at_line[0]
    homes = dict.fromkeys([line.path, *(absolute(place.path) for place in (finding.place, finding.launch) if place)])
    evidence = evidence_for(finding, (kernel for home in homes for kernel in workspace.kernels(home)))
    if evidence is None:
        raise UsageError(f"the launch behind the {finding.rule} finding at {line} could not be found again")
    ways, notes = recipes(finding, evidence)
    others = [each for each in findings if each.kernel == finding.kernel]
    script, guesses = script_for(evidence)
    return Reproduction(finding, script, tuple(ways), (*notes, *guesses), hang_risk(others, evidence))
