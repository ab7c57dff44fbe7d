"""Fixes a copy of each labelled program, and checks what comes out: `check_fixes.py [FOLDER...]`, fixtures/ by default.

Each result must parse, be clean of the rules that were fixed, stay as it is under a second `--fix`, and compute the
right result in Numba's simulator.
"""

import ast
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from warplint.fixes import Fixed, fix_all, write
from warplint.output.terminal import table

CHECKOUT = Path(__file__).parents[1]
# Under these rules the program is right as it stands, at least in the simulator, so it can judge its own fix.
HARMLESS = {"bank-conflict", "block-size", "barrier-after-exit"}


def outcome(original: Path, copy: Path, fixed: Fixed) -> str:
    rules = {fix.finding.rule for fix in fixed.applied}
    ast.parse(copy.read_bytes())
    again = fix_all(copy, unsafe=True, cache=False)
    if again.texts or again.result.errors:
        return "FAILED: a second run changes it, or fails"
    if left := rules & {finding.rule for finding in again.result.findings}:
        return f"FAILED: it still has {', '.join(left)}"
    command = [sys.executable, CHECKOUT / "tests/fixes/simulation.py", copy, *[original] * (rules <= HARMLESS)]
    run = subprocess.run(command, capture_output=True, text=True, timeout=300)
    return f"FAILED in the simulator:\n{run.stderr[-600:]}" if run.returncode else run.stdout.strip()


def main(folders: list[Path]) -> int:
    found: Counter[str] = Counter()
    mended: Counter[tuple[str, bool]] = Counter()
    outcomes: Counter[str] = Counter()
    for original in sorted(path for folder in folders for path in folder.rglob("*.py")):
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(shutil.copyfile(original, Path(scratch, original.name)))
            fixed = fix_all(copy, unsafe=True, cache=False)
            write(fixed)
            left = Counter(finding.rule for finding in fixed.result.findings)
            found.update(left + Counter(fix.finding.rule for fix in fixed.applied))
            mended.update((fix.finding.rule, fix.safe) for fix in fixed.applied)
            if fixed.applied or fixed.result.errors:
                verdict = outcome(original, copy, fixed)
                outcomes[verdict.partition(":")[0]] += 1
                if not verdict.startswith(("right", "the same")):
                    print(f"{original}: {verdict}", flush=True)
    rows = [(rule, found[rule], mended[rule, True], mended[rule, False]) for rule in sorted(found)]
    rows.append(("all", found.total(), sum(row[2] for row in rows), sum(row[3] for row in rows)))
    print(table([("rule", "findings", "safe fix", "unsafe fix"), *(tuple(map(str, row)) for row in rows)]))
    print(table([(str(number), verdict) for verdict, number in outcomes.most_common()]), end="")
    return any(verdict.startswith("FAILED") for verdict in outcomes)


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]] or [CHECKOUT / "fixtures"]))
