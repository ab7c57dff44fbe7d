"""Sets what warplint says of a program against the faults that the program has."""

from dataclasses import dataclass
from pathlib import Path

import warplint

from .faults import RULES, Fault, faults_of


@dataclass
class Comparison:
    faults: set[Fault]
    status: str
    disagreements: dict[str, str]  # an example of each kind


def compare(source: str, folder: Path) -> Comparison:
    faults = faults_of(source)
    result = warplint.check(
        sources={folder / "program.py": source}, settings={"select": RULES}, isolated=True, cache=False
    )
    (kernel,) = result.kernels
    disagreements = {error.message: f"line {error.place.line}" for error in result.errors}
    reported = set()
    for finding in result.findings:
        lines = {finding.place.line, *(related.place.line for related in finding.related)}
        reported |= {(finding.rule, line) for line in lines}
        if not any(fault.rule == finding.rule and finding.place.line in fault.lines for fault in faults):
            disagreements[f"false {finding.rule}"] = f"line {finding.place.line} ({finding.label})"
    # One mistake is one finding, so one line is enough for each rule and array.
    found = {(each.rule, each.array) for each in faults if any((each.rule, line) in reported for line in each.lines)}
    missed = {(each.rule, each.array): each for each in sorted(faults, key=str) if not each.allowance}
    if kernel.status == "analysed":
        disagreements |= {
            f"missed {fault.rule}": f"{fault.array} in lines {sorted(fault.lines)}"
            for key, fault in missed.items()
            if key not in found
        }
    return Comparison(faults, kernel.status, disagreements)
