"""Times warplint and a style linter in turn, each with its defaults, and prints the ratios as a Markdown table.

    python benchmarks/speed.py FOLDER

FOLDER holds the unpacked wheels of frbb, fbpic and xarray-spatial, each in a folder of that name. They are copied
first, and never run.
"""

import argparse
import ast
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from timing import Cost, best, compile_warplint, measure, program

from warplint.project.stamps import SETTLE_SECONDS

CHECKOUT = Path(__file__).parents[1]
SMALL_KERNEL = CHECKOUT / "fixtures" / "negative-index" / "polygon_closed_by_hand.py"
PACKAGES = ("frbb", "fbpic", "xarray-spatial")
NO_CUDA = "import sys\n\nprint(sys.argv)\n"
KERNEL_FILE, HELPER_FILE = "xrspatial/slope.py", "xrspatial/utils.py"
MEMORY_TARGET = 300
QUICK_SECONDS, QUICK_FACTOR = 1, 5  # a quick command is run more often
API = "import sys, warplint; sys.exit(warplint.check(sys.argv[1], cache=False).exit_code)"


@dataclass
class Row:
    work: str
    folder: Path
    ours: list[str]
    peer: list[str]
    target: float | None = None
    warm: bool = False
    before: Callable[[], object] = lambda: None  # each run


def warplint(*arguments: str) -> list[str]:
    return [program("warplint"), *arguments]


def fixit(path: str) -> list[str]:
    return [program("fixit"), "lint", path]


def flake8(path: str) -> list[str]:
    return [program("flake8"), path]


def lay_out(packages: Path, scratch: Path) -> None:
    """Each input as a project of its own, with a .gitignore as a checkout has."""
    for name in PACKAGES:
        shutil.copytree(packages / name, scratch / name, ignore=shutil.ignore_patterns(".warplint_cache"))
    (scratch / "small").mkdir()
    shutil.copy(SMALL_KERNEL, scratch / "small" / "kernel.py")
    for project in scratch.iterdir():
        (project / "pyproject.toml").touch()
        shutil.copy(CHECKOUT / ".gitignore", project)
    for name in ("small", "xarray-spatial"):
        (scratch / name / "plain.py").write_text(NO_CUDA)
    time.sleep(SETTLE_SECONDS)  # until then warplint does not trust the files' times


def editing(file: Path) -> Callable[[], object]:
    return lambda: file.write_bytes(file.read_bytes() + b"EDITED = %d\n" % time.time_ns())


def kernel_line(project: Path, file: str) -> str:
    """FILE:LINE of the last statement of the file's first kernel."""
    run = subprocess.run(warplint("check", "--output-format", "json", file), cwd=project, capture_output=True)
    first = json.loads(run.stdout)["kernels"][0]["line"]
    nodes = ast.walk(ast.parse((project / file).read_bytes()))
    kernel = next(node for node in nodes if isinstance(node, ast.FunctionDef) and node.lineno == first)
    return f"{file}:{kernel.body[-1].lineno}"


def rows(scratch: Path) -> Iterator[Row]:
    small, frbb, fbpic, large = (scratch / name for name in ("small", *PACKAGES))
    cold = warplint("check", "--no-cache")
    yield Row("one 35-line kernel file, no cache", small, [*cold, "kernel.py"], fixit("kernel.py"), 0.9)
    yield Row("frbb, no cache", frbb, cold, fixit("."), 1)
    yield Row("fbpic, no cache", fbpic, cold, fixit("."), 0.5)
    yield Row("xarray-spatial, no cache", large, cold, flake8("."), 1)
    for project in (fbpic, large):
        yield Row(f"{project.name} again, unchanged", project, warplint("check"), flake8("."), 0.2, warm=True)
    plain = warplint("check", "plain.py"), flake8("plain.py")
    yield Row("one file with no CUDA, in a small project", small, *plain, 0.6, warm=True)
    yield Row("one file with no CUDA, in xarray-spatial", large, *plain, 0.6, warm=True)
    for file in ("plain.py", KERNEL_FILE, HELPER_FILE):
        hook = warplint("check", file), flake8(file)
        yield Row(f"hook on an edited {file} in xarray-spatial", large, *hook, warm=True, before=editing(large / file))
    yield Row(f"hook on {KERNEL_FILE}, no cache", large, [*cold, KERNEL_FILE], flake8(KERNEL_FILE))
    for project, file in ((small, "kernel.py"), (frbb, "frbb.py"), (large, KERNEL_FILE)):
        yield Row(f"`explain`, {file}", project, warplint("explain", kernel_line(project, file)), fixit(file))
    for project, path in ((small, "kernel.py"), (frbb, "."), (fbpic, ".")):
        yield Row(f"`report`, {project.name}", project, warplint("report", path), fixit(path))
        # --diff does all the work of --fix, and leaves the files as they are for the next run.
        yield Row(f"`--diff`, {project.name}", project, [*cold, "--diff", "--unsafe-fixes", path], fixit(path))
        yield Row(f"the API, {project.name}, no cache", project, [sys.executable, "-P", "-c", API, path], fixit(path))


def compare(row: Row, repeats: int) -> tuple[Cost, Cost]:
    if row.warm:
        measure(row.ours, row.folder)
    ours: list[Cost] = []
    theirs: list[Cost] = []
    while len(ours) < repeats * (QUICK_FACTOR if ours and ours[0].seconds + theirs[0].seconds < QUICK_SECONDS else 1):
        row.before()
        ours.append(measure(row.ours, row.folder))
        theirs.append(measure(row.peer, row.folder, worst_status=3))  # Fixit's is a set of flags
    return best(ours), best(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each command, of which the fastest counts")
    parser.add_argument("--only", default="", metavar="TEXT", help="just the rows with this in their first column")
    arguments = parser.parse_args()
    if missing := [name for name in PACKAGES if not (arguments.folder / name).is_dir()]:
        parser.error(f"{arguments.folder} has no folder {missing[0]}")
    compile_warplint()
    print("| work | warplint | peer | ratio | at most | ratio of CPU time | peak memory |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        lay_out(arguments.folder, Path(scratch))
        for row in rows(Path(scratch)):
            if arguments.only not in row.work:
                continue
            try:
                ours, theirs = compare(row, arguments.repeats)
            except subprocess.CalledProcessError as error:
                print(f"| {row.work} | {Path(error.cmd[0]).name} failed with status {error.returncode} |", flush=True)
                continue
            ratio = ours.seconds / theirs.seconds
            target = "" if row.target is None else f"{row.target}" + ", missed" * (ratio > row.target)
            memory = f"{ours.megabytes:.0f} MB" + ", too much" * (ours.megabytes > MEMORY_TARGET)
            peer = f"{Path(row.peer[0]).name} {theirs.seconds:.2f} s"
            cpu_ratio = ours.cpu_seconds / theirs.cpu_seconds
            cells = [row.work, f"{ours.seconds:.2f} s", peer, f"{ratio:.2f}", target, f"{cpu_ratio:.2f}", memory]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
