"""Runs labelled programs on a GPU, each in a process of its own: `fixtures.py [--faulty] PATH...`.

One with no correctness label must run to its end, both alone and under each compute-sanitizer tool. With `--faulty`
the others run too, and what happens to them is printed. Some of those hang. It needs CuPy or numba-cuda, not warplint.
"""

import argparse
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SECONDS = 40
WORKERS = 12
TOOLS = ("memcheck", "racecheck", "synccheck", "initcheck")
PERFORMANCE = {"block-size", "uncoalesced-access", "bank-conflict", "divergent-branch", "host-copy-in-loop"}
FAULT_FOUND = 97
# With its pool on, CuPy's arrays lie in one allocation, whose inner edges no tool can see.
WITHOUT_POOL = "import cupy, runpy, sys; cupy.cuda.set_allocator(None); runpy.run_path(sys.argv[1], None, '__main__')"


def is_clean(path: Path) -> bool:
    labels = ",".join(re.findall(r"# expect:([^#\n]*)", path.read_text()))
    return set(re.findall(r"[\w-]+", labels)) <= PERFORMANCE


def failure(path: Path, tool: str | None = None) -> str | None:
    start = ["-c", WITHOUT_POOL] if "cupyx" in path.read_text() else [str(Path(__file__).with_name("launcher.py"))]
    command = [sys.executable, *start, str(path)]
    if tool:
        command = ["compute-sanitizer", f"--tool={tool}", f"--error-exitcode={FAULT_FOUND}", *command]
    done = subprocess.run(["timeout", "-k", "5", str(SECONDS), *command], capture_output=True, text=True)
    if done.returncode in (0, 124, 137):
        return f"{tool or 'it'} timed out" if done.returncode else None
    if tool and done.returncode == FAULT_FOUND:
        return f"{tool} reports it"
    errors = re.findall(r"^[\w.]*Error(?::.*)?$", done.stderr, re.MULTILINE)
    return errors[-1][:120] if errors else f"exit status {done.returncode}"


def failures(path: Path) -> list[str]:
    """The tools are tried only on a program that runs to its end without them."""
    if first := failure(path):
        return [first]
    return [found for tool in TOOLS if (found := failure(path, tool))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--faulty", action="store_true")
    options = parser.parse_args()
    paths = [file for path in options.paths for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]
    clean = list(filter(is_clean, paths))
    faulty = [path for path in paths if options.faulty and path not in clean]
    failed = 0
    with ThreadPoolExecutor(WORKERS) as pool:
        for label, group in (("clean", clean), ("faulty", faulty)):  # apart, so that a hang slows no clean program
            for path, found in zip(group, pool.map(failures, group), strict=True):
                print(f"{label:7}{path.parent.name}/{path.name}: {'; '.join(found) or 'ran'}", flush=True)
                failed += label == "clean" and bool(found)
    print(f"{len(clean) - failed} of {len(clean)} clean programs ran with no error")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
