"""Compares the two compile-time rules with the real numba-cuda and numba-cuda-mlir. It needs no GPU.

fixtures: each labelled program must fail to compile if warplint reports it, and compile if not.
probes:   each mark in tests/dialects/probes.txt must hold; `--record` fills in those that are `?`.
calls:    each function that warplint knows to be refused is called in many ways; no reported call may compile.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from warplint.analysis import support

CHECKOUT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(CHECKOUT / "tests" / "dialects"))

import probes  # noqa: E402
from probes import COMPILERS, COMPILES, MISSED, REPORTED, Probe, in_dialect, is_reported  # noqa: E402

ARGUMENTS = (
    "", "x", "n", "a", "m", "(x, x)", "(x, x), np.float32", "3, np.float32", "a, np.float32", "x, x", "n, n", "a, a",
    "a, 0", "m, m", "x, x, x", "a, a, a", "x, a, a", "m, a, a", "a, x, x, a",
)  # fmt: skip
CHANGES_THE_COMPILER = ("extending", "config")
CRASHED = "the compiler crashed"


class Compiler:
    """A process of real_compilers.py, started again after a program that may have changed or ended it."""

    def __init__(self, python: str, dialect: str) -> None:
        self.command = [python, str(Path(__file__).with_name("real_compilers.py")), dialect]
        self.process: subprocess.Popen[str] | None = None

    def error(self, program: str) -> str | None:
        self.process = self.process or subprocess.Popen(self.command, stdin=-1, stdout=-1, text=True)
        assert self.process.stdin and self.process.stdout
        print(json.dumps(program), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer and self.process.wait() >= 0:
            sys.exit(f"this program fails outside the compiler:\n{program}")
        if not answer or any(word in program for word in CHANGES_THE_COMPILER):
            self.close()
        error: str | None = json.loads(answer) if answer else CRASHED
        return error

    def close(self) -> None:
        if self.process:
            self.process.communicate()
        self.process = None


def fixtures(compiler: Compiler, dialect: str) -> Iterator[str]:
    folders = [CHECKOUT / "fixtures" / rule for rule in probes.RULES]
    for path in sorted(path for folder in folders for path in folder.glob("*.py")):
        program = in_dialect(path.read_text(), dialect)
        outcome = compared(is_reported(program), error := compiler.error(program))
        # The labels are for numba-cuda. For its successor, silence is allowed.
        yield complaint(outcome, path.name, error) if outcome == "missed" and dialect == COMPILERS[0] else outcome
        if outcome == "false alarm":
            print(f"false alarm: {path.name}")


def compared(reported: bool, error: str | None) -> str:
    return ("reported" if error else "false alarm") if reported else "missed" if error else "compiles"


def complaint(outcome: str, what: str, error: str | None) -> str:
    print(f"{outcome}: {what}: {' '.join((error or 'it compiles').split())[:300]}", flush=True)
    return "wrong"


def marked(compiler: Compiler, dialect: str, record: bool) -> Iterator[str]:
    column, marks = COMPILERS.index(dialect), {"reported": REPORTED, "missed": MISSED, "compiles": COMPILES}
    for probe in probes.read_probes():
        if record and probe.marks[column] != "?":
            continue
        program = in_dialect(probe.program, dialect)
        outcome = compared(is_reported(program), error := compiler.error(program))
        if record:
            lines = probes.FILE.read_text().splitlines(keepends=True)
            line = lines[probe.line - 1]
            lines[probe.line - 1] = line[:column] + marks.get(outcome, COMPILES) + line[column + 1 :]
            probes.FILE.write_text("".join(lines))
        holds = outcome in marks and (record or marks[outcome] == probe.marks[column])
        yield outcome if holds else complaint(outcome, f"line {probe.line}, `{probe.body[0]}`", error)


def calls(compiler: Compiler, dialect: str) -> Iterator[str]:
    names = [name.replace("numpy.", "np.") for name in support.FUNCTIONS]
    for name in names + [f"a.{method}" for method in support.ARRAY_METHODS]:
        for arguments in ARGUMENTS:
            program = in_dialect(Probe(body=[f"result = {name}({arguments})"]).program, dialect)
            if is_reported(program):
                yield "reported" if compiler.error(program) else complaint("false alarm", f"{name}({arguments})", None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", default="fixtures", choices=("fixtures", "probes", "calls"))
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has the compilers")
    parser.add_argument("--dialect", choices=COMPILERS, help="only this compiler")
    parser.add_argument("--record", action="store_true")
    options, failed = parser.parse_args(), False
    for dialect in [options.dialect] if options.dialect else COMPILERS:
        compiler = Compiler(options.python, dialect)
        parts = {
            "fixtures": fixtures(compiler, dialect),
            "probes": marked(compiler, dialect, options.record),
            "calls": calls(compiler, dialect),
        }
        totals = Counter(parts[options.part])
        compiler.close()
        print(f"{dialect}:", ", ".join(f"{count} {outcome}" for outcome, count in sorted(totals.items())), flush=True)
        failed |= bool(totals["wrong"] or totals["false alarm"])
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
