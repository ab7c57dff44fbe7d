"""Cuts, swaps and splices the lines and tokens of real kernel files, and reports what makes warplint fail or stall.

    python scripts/fuzz_sources.py --count 10000 FOLDER...

Each mutant is checked alone, as text, and never run. The exit code is 1 if any gave an internal error or an overrun.
"""

import argparse
import ast
import difflib
import keyword
import random
import re
import resource
import signal
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from multiprocessing import TimeoutError as Overrun
from multiprocessing.pool import Pool
from pathlib import Path

import warplint

KERNEL = re.compile(r"cuda\.jit\b")
TOKEN = re.compile(r"""#.*|"[^"\n]*"|'[^'\n]*'|\d+\.\d*|\w+|[-+*/%<>=!&|^]+|\s+|.""")
EDGE_VALUES = [
    "0",
    "-1",
    "0.5",
    "None",
    "True",
    "()",
    "(1, 2)",
    "[]",
    "''",
    "1j",
    "2**63",
    "1e999",
    "10**10**10",
    "...",
]
MAX_MEMORY = 2**30
PATIENCE = 20  # times the CPU limit, after which a process that has not answered is given up
MAX_TRIES = 20
UNPARSABLE_SHARE = 0.05


def sort_of(token: str) -> str:
    if token.isidentifier():
        return "keyword" if keyword.iskeyword(token) else "operand"
    return "operand" if token[0].isdigit() else "operator" if token[0] in "-+*/%<>=!&|^" else "mark"


def change_lines(text: str, donor: str, chance: random.Random) -> str:
    lines = text.split("\n")
    at, other = chance.randrange(len(lines)), chance.randrange(len(lines))

    def in_place_of(line: str, old: str) -> str:
        return old.removesuffix(old.lstrip()) + line.lstrip()

    match chance.choice(["cut", "swap", "splice", "indent"]):
        case "cut":
            del lines[at : at + chance.choice([1, 1, 2, 5])]
        case "swap":
            lines[at], lines[other] = in_place_of(lines[other], lines[at]), in_place_of(lines[at], lines[other])
        case "splice":
            lines.insert(at, in_place_of(chance.choice(chance.choice([text, donor]).split("\n")), lines[at]))
        case _:
            lines[at] = chance.choice(["    " + lines[at], lines[at].removeprefix("    ")])
    return "\n".join(lines)


def change_tokens(text: str, donor: str, chance: random.Random) -> str:
    tokens: list[str] = TOKEN.findall(text)
    places = [at for at, token in enumerate(tokens) if token.strip() and not token.startswith("#")]
    if not places:
        return text
    at = chance.choice(places)
    other = chance.choice([each for each in places if sort_of(tokens[each]) == sort_of(tokens[at])])
    match chance.choice(["cut", "swap", "copy", "splice", "edge"]):
        case "cut":
            del tokens[at : at + chance.randint(1, 6)]
        case "swap":
            tokens[at], tokens[other] = tokens[other], tokens[at]
        case "copy":
            tokens[at] = tokens[other]
        case "splice":
            theirs = TOKEN.findall(donor)
            start = chance.randrange(len(theirs))
            tokens[at : at + 1] = theirs[start : start + chance.randint(1, 6)]
        case _:
            tokens[at] = chance.choice(EDGE_VALUES)
    return "".join(tokens)


def parses(text: str) -> bool:
    try:
        ast.parse(text)
    except (SyntaxError, ValueError):
        return False
    return True


def mutated(text: str, donor: str, chance: random.Random) -> str:
    """Most mutants still parse, since the others never get past the front door."""
    must_parse = chance.random() >= UNPARSABLE_SHARE
    for _ in range(chance.randint(1, 6)):
        tries = (chance.choice([change_lines, change_tokens])(text, donor, chance) for _ in range(MAX_TRIES))
        text = next((each for each in tries if each != text and (not must_parse or parses(each))), text)
    return text


def outcome_of(text: str, path: Path, seconds: float) -> tuple[str, str]:
    """What came of a check, and the message if that is an internal error."""
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, seconds)  # CPU time, so that a busy machine causes no overrun
    try:
        result = warplint.check(sources={path: text}, cache=False, isolated=True)
    except KeyboardInterrupt:
        return "overran", f"no answer within {seconds} s"
    except Exception as error:
        return "failed", f"uncaught {type(error).__name__}: {error}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    # No mutant is deep, so one that is said to be has met an endless recursion.
    if internal := [each.message for each in result.errors if each.kind == "internal" or "deeply" in each.message]:
        return "failed", internal[0]
    return "refused" if result.errors else "checked" if result.kernels else "no kernel left", ""


def capped_pool() -> Pool:
    return Pool(1, resource.setrlimit, (resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY)))


class Checker:
    """Checks in a process of its own, so that a stall or a native crash costs only one mutant."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.folder, self.pool = seconds, tempfile.TemporaryDirectory(), capped_pool()

    def outcome(self, text: str) -> tuple[str, str]:
        try:
            call = self.pool.apply_async(outcome_of, (text, Path(self.folder.name, "mutant.py"), self.seconds))
            return call.get(self.seconds * PATIENCE)
        except Overrun:
            self.pool.terminate()
            self.pool = capped_pool()
            return "overran", "a crash or a stall in native code"

    def smallest(self, text: str, kind: str) -> str:
        return shrunk(text, lambda smaller: kind_of(self.outcome(smaller)[1]) == kind)

    def close(self) -> None:
        self.pool.terminate()
        self.folder.cleanup()


def kind_of(message: str) -> str:
    """An error's type and place, without the values in its text."""
    return ": ".join(message.split(": ")[: 2 if message.startswith("internal") else 1])


def shrunk(text: str, still_fails: Callable[[str], bool]) -> str:
    lines = [line for line in text.split("\n") if line.strip()]
    for length in (64, 32, 16, 8, 4, 3, 2, 1, 2, 1):
        for at in range(len(lines) - length, -1, -max(1, length // 4)):
            rest = lines[:at] + lines[at + length :]
            if len(rest) < len(lines) and parses(smaller := "\n".join(rest) + "\n") and still_fails(smaller):
                lines, text = rest, smaller
    return text


def changes(original: str, text: str) -> str:
    return "\n".join(difflib.unified_diff(original.split("\n"), text.split("\n"), n=1, lineterm=""))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--count", type=int, default=1000, help="how many mutants to check")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=10, help="the limit on CPU time for each mutant")
    parser.add_argument("--max-bytes", type=int, default=6000, help="leave out larger files")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # about the mutants' odd syntax
    paths = sorted(path for folder in arguments.folders for path in folder.rglob("*.py"))
    texts = {path: path.read_text("utf-8", "replace") for path in paths if path.stat().st_size <= arguments.max_bytes}
    originals = [(path, text) for path, text in texts.items() if KERNEL.search(text) and parses(text)]
    if not originals:
        parser.error("no kernel file is small enough")

    outcomes: Counter[str] = Counter()
    failures: Counter[str] = Counter()
    with closing(Checker(arguments.seconds)) as checker:
        for number in range(arguments.count):
            chance = random.Random(f"{arguments.seed} {number}")
            (path, original), (_, donor) = chance.choices(originals, k=2)
            text = mutated(original, donor, chance)
            outcome, message = checker.outcome(text)
            outcomes[outcome] += 1
            if message:
                kind = kind_of(message) if outcome == "failed" else f"an overrun on {path}"
                failures[kind] += 1
                if failures[kind] == 1:
                    evidence = checker.smallest(text, kind) if outcome == "failed" else changes(original, text)
                    print(f"--- mutant {number}, of {path}: {message}\n{evidence}", flush=True)
    print(
        f"{arguments.count} mutants of {len(originals)} files:",
        ", ".join(f"{n} {each}" for each, n in outcomes.most_common()),
    )
    for kind, count in failures.most_common():
        print(f"{count:5} {kind}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
