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
    findings = workspace.findings(line.path, kernels={each.definition.name for each in workspace.kernels_around(line)})
    at_line = findings_at(findings, line)
    if not at_line:
        lines = sorted({each.place.line for each in findings if absolute(each.place.path) == line.path})
        hint = f"; there is one at line {', '.join(map(str, lines[:10]))}" if lines else ""
        raise UsageError(f"there is no finding at {line}{hint}")
    finding = at_line[0]
    if not finding.kernel:
        raise UsageError(f"the {finding.rule} finding at {line} is about no kernel, so there is nothing to launch")
    if finding.rule == "invalid-launch" and "signature" in finding.message:
        raise UsageError("no script can be written: the fault is in the kernel's signature, which a script leaves out")
    homes = dict.fromkeys([line.path, *(absolute(place.path) for place in (finding.place, finding.launch) if place)])
    evidence = evidence_for(finding, (kernel for home in homes for kernel in workspace.kernels(home)))
    if evidence is None:
        raise UsageError(f"the launch behind the {finding.rule} finding at {line} could not be found again")
    ways, notes = recipes(finding, evidence)
    script, guesses = script_for(evidence, keep_plain=finding.rule == "unsupported-in-kernel")
    return Reproduction(finding, script, tuple(ways), (*notes, *guesses), hang_risk(evidence.subject))
