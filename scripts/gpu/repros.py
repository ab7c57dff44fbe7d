"""Checks that the scripts of `warplint repro` show their faults, when they are run as they say.

`write FOLDER FIXTURES...` needs warplint and no GPU. `measure FOLDER` needs numba-cuda, compute-sanitizer and `ncu`,
and no warplint. Scripts that can hang are left out. Every out-of-bounds script also runs under memcheck.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SECONDS = 75
WORKERS = 12
MEMCHECK = "compute-sanitizer --tool memcheck --padding 4096 python"
SIGNS = {
    "memcheck": r"Invalid __\w+__ (?:read|write|atomic)",
    "racecheck": r"Race reported between",
    "initcheck": r"Uninitialized __global__ memory read",
    "Numba's simulator": r"IndexError",
    "Nsight Compute": r"\.(?:ratio|sum) .*\d",
    "a GPU": r"\w+Error\b",
}


def write(folder: Path, fixtures: list[Path]) -> None:
    from warplint import UsageError, check
    from warplint.inspection.model import Line
    from warplint.inspection.reproduction import reproduce
    from warplint.inspection.workspace import Workspace
    from warplint.output.repro_script import render

    folder.mkdir(parents=True, exist_ok=True)
    jobs = []
    for fixture in fixtures:
        settings = {"select": [(fixture if fixture.is_dir() else fixture.parent).name]}
        for finding in check(fixture, settings=settings, cache=False).findings:
            path = Path(finding.place.path).absolute()
            name = f"{path.stem}_{finding.place.line}.py"
            try:
                made = reproduce(Workspace(settings), Line(path, finding.place.line))
            except UsageError as error:
                print(f"{name}: {error}")
                continue
            (folder / name).write_text(render(made, name))
            runs = {each.tool: (each.command, "advised") for each in made.recipes}
            if finding.rule == "out-of-bounds":
                runs.setdefault("memcheck", (MEMCHECK, "not advised"))
            if made.hang:
                print(f"{name}: left out, since {made.hang}")
            else:
                jobs += [[finding.rule, tool, advised, name, command] for tool, (command, advised) in runs.items()]
    (folder / "repros.json").write_text(json.dumps(jobs))


def outcome(folder: Path, tool: str, name: str, command: str) -> str:
    words = shlex.split(command.replace("ncu ", "ncu --clock-control none "))[:-1]
    python = [sys.executable, str(Path(__file__).with_name("launcher.py")), str(folder / name)]
    done = subprocess.run(["timeout", "-k", "5", str(SECONDS), "env", *words, *python], capture_output=True, text=True)
    output = done.stdout + done.stderr
    (folder / f"{name}.{tool.split()[-1]}.log").write_text(output[:4000] + output[4000:][-2000:])
    if re.search(SIGNS[tool], output):
        return "shown"
    return "timed out" if done.returncode in (124, 137) else "silent" if "the kernel ended" in output else "failed"


def measure(folder: Path) -> None:
    jobs = json.loads((folder / "repros.json").read_text())
    totals = Counter[tuple[str, ...]]()
    for workers, profiled in ((WORKERS, False), (1, True)):  # the counters serve one profiler at a time
        batch = [job for job in jobs if (job[1] == "Nsight Compute") == profiled]
        with ThreadPoolExecutor(workers) as pool:
            results = pool.map(lambda job: outcome(folder, job[1], *job[3:]), batch)
            for (rule, tool, advised, name, _), result in zip(batch, results, strict=True):
                totals[rule, tool, advised, result] += 1
                print(f"{result:10}{name} with {tool} ({advised})", flush=True)
    for key, number in sorted(totals.items()):
        print(*key, number, sep=" | ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=("write", "measure"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("fixtures", type=Path, nargs="*", help="folders that are named after a rule, or files in them")
    arguments = parser.parse_args()
    write(arguments.folder, arguments.fixtures) if arguments.step == "write" else measure(arguments.folder)
