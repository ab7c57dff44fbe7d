"""What a run came to: the closing line, the counts by rule, and the kernels that were not fully analysed."""

import json
from collections import Counter

from warplint.check_result import CheckResult
from warplint.output import concise
from warplint.output.terminal import Palette, harmless, table
from warplint.output.wording import as_finding, count, position
from warplint.results import Result


def summary(result: CheckResult, paint: Palette) -> str:
    severities = Counter(finding.severity for finding in result.findings)
    found = " and ".join(paint(severity, count(severities[severity], severity)) for severity in sorted(severities))
    verdict = f"Found {found}" if found else "No findings" if result.errors else paint("success", "No findings")
    left_out = {"ignored": result.ignored, "in the baseline": result.baselined, "unconfirmed": result.unconfirmed}
    aside = ", ".join(f"{number:,} {why}" for why, number in left_out.items() if number)
    statuses = Counter(kernel.status for kernel in result.kernels)
    sentences = [
        f"{verdict} in {count(result.files, 'file')}" + (f" (not shown: {aside})" if aside else ""),
        f"{count(statuses['analysed'], 'kernel')} analysed, {statuses['partial']:,} partly analysed, "
        f"{statuses['skipped']:,} skipped",
    ]
    if failed := {error.place.path for error in result.errors}:
        sentences.append(paint("error", f"{count(len(failed), 'file')} could not be checked in full"))
    return ". ".join(sentences) + "."


def statistics(result: Result, as_json: bool, paint: Palette) -> str:
    counts = Counter((finding.rule, finding.severity) for finding in result.findings)
    rows = sorted(counts.items(), key=lambda row: (-row[1], row[0]))
    if as_json:
        objects = [{"rule": rule, "severity": severity, "count": number} for (rule, severity), number in rows]
        return json.dumps(objects, indent=2) + "\n"
    failures = "".join(concise.line(as_finding(error), paint) for error in result.errors)
    return failures + table([(f"{number:5}", rule, severity) for (rule, severity), number in rows])


def incomplete_kernels(result: Result) -> str:
    states = {"partial": "partly analysed", "skipped": "skipped"}
    return "".join(
        harmless(f"{position(kernel.place)}: `{kernel.name}` was {states[kernel.status]}: {kernel.reason}") + "\n"
        for kernel in result.kernels
        if kernel.status in states
    )
