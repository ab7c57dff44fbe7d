"""What `warplint check` does for `--fix` and `--diff`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

from warplint.check_result import CheckResult
from warplint.checker import relative
from warplint.fixes.fixing import Fixed
from warplint.fixes.writing import diff, write
from warplint.output import concise
from warplint.output.terminal import Palette, harmless
from warplint.output.wording import as_finding, count, line_of
from warplint.results import Failure, Place


def apply(fixed: Fixed, check_again: Callable[[], CheckResult]) -> tuple[CheckResult, str]:
    """Write the fixes. Gives the findings that are left on disk, and an account of what was done."""
    written = write(fixed)
    result = check_again() if written.failed else fixed.result
    for path, why in written.failed.items():
        result.errors.append(Failure("input", relative(Place(str(path))), f"cannot write the fixes: {why}"))
    fixed.applied = [fix for fix in fixed.applied if written.failed.keys().isdisjoint(fix.texts)]
    notes = (f"{_name(path)}: its other hard links keep the old text" for path in written.unlinked)
    return result, "".join(harmless(note) + "\n" for note in notes) + account(fixed, "Applied")


def show_diff(fixed: Fixed, paint: Palette) -> None:
    """Print the fixes as a patch, and any errors beside it."""
    for path, text in sorted(fixed.texts.items()):
        snapshot = fixed.snapshots[path]
        for line in diff(_name(path), snapshot, text):
            if not paint.coloured and not sys.stdout.isatty():
                sys.stdout.buffer.write(line)
                continue
            for part in line.decode(snapshot.encoding, "replace").rstrip("\r\n").split("\n"):
                shown = harmless(part.expandtabs(4))
                print(
                    paint("success", shown) if part[:1] == "+" else paint("error", shown) if part[:1] == "-" else shown
                )
    sys.stdout.flush()
    for error in fixed.result.errors:
        print(concise.line(as_finding(error), Palette()), end="", file=sys.stderr)


def account(fixed: Fixed, verb: str) -> str:
    """A line for each fix, and one for their number."""
    lines = [
        f"{line_of(fix.finding.place)}: {fix.title} [{fix.finding.rule}{'' if fix.safe else ', unsafe'}]"
        for fix in fixed.applied
    ]
    number = len(fixed.applied)
    total = f"{verb} {number:,} fix{'es' * (number != 1)}."
    if fixed.withheld:
        total += f" With --unsafe-fixes, {count(fixed.withheld, 'more finding')} can be fixed."
    return "".join(harmless(line) + "\n" for line in (*lines, total))


def _name(path: Path) -> str:
    return relative(Place(str(path))).path
