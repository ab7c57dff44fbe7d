"""Worker processes change nothing in the output, outlive no run, and contain a crash."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest
from projects import KERNELS, OVERRUN, PROBE, finish, install, run, start, write

import warplint
from warplint.project import workers

FIXTURES = Path(__file__).parents[2] / "fixtures"
JSON = ("--output-format", "json")
TRAP = "open('trap was run', 'w')\n"
PADDING = "# weight, so that a second worker is worth starting\n" * 1200
unix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


def test_the_output_is_the_same_for_any_workers_hash_seed_and_cache():
    chosen = ("global-race", "shared-race", "out-of-bounds", "divergent-barrier", "uninitialized-read")
    write({path.name: path.read_bytes() for rule in chosen for path in sorted((FIXTURES / rule).glob("*.py"))[:2]})
    alone = run(*JSON, "--no-cache", "--jobs", "1", env={"PYTHONHASHSEED": "1"})
    assert len(json.loads(alone[1])["findings"]) > 1
    assert run(*JSON, "--jobs", "3", env={"PYTHONHASHSEED": "2"}) == alone
    assert run(*JSON, env={"PYTHONHASHSEED": "3"}) == alone


@unix
def test_a_native_crash_costs_one_file():
    write({"a.py": KERNELS.replace("fill", "crash") + PADDING, "b.py": OVERRUN})
    code, out, _ = run(*JSON, "--jobs", "1", env=install(PROBE))
    result = json.loads(out)  # so what the rule printed went elsewhere
    assert code == 2 and [each["path"] for each in result["findings"]] == ["b.py"]
    assert [(each["path"], "SIGSEGV" in each["message"]) for each in result["errors"]] == [("a.py", True)]


@unix
def test_an_interrupt_ends_the_workers():
    write({name: KERNELS.replace("fill", "stall") + PADDING for name in ("a.py", "b.py")})
    process = start("--jobs", "2", env=install(PROBE), preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    stalling = (int(line.split()[-1]) for line in process.stderr if "stalling" in line)
    children = next(stalling), next(stalling)
    process.send_signal(signal.SIGINT)
    assert finish(process) == (130, "", "")
    for child in children:
        with pytest.raises(ProcessLookupError):
            os.kill(child, 0)


def test_nothing_is_imported_from_the_working_directory():
    modules = ("argparse", "typing", "dataclasses", "json", "pickle", "libcst", "networkx", "z3", "warplint_rules")
    write({"a.py": OVERRUN} | {f"{name}.py": TRAP for name in modules})
    assert run()[0] == 1
    assert not Path("trap was run").exists()


def test_workers_of_the_api_agree_with_it_and_import_nothing_from_its_folder(monkeypatch):
    write({"a.py": OVERRUN + PADDING, "b.py": OVERRUN + PADDING, "libcst.py": TRAP, "networkx.py": TRAP})
    alone = warplint.check(cache=False)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr("warplint.job.analyse_file", None)  # so the answers cannot come from this process
    assert warplint.check(cache=False, jobs=2) == alone and len(alone.findings) == 2
    assert not Path("trap was run").exists()


def test_light_work_stays_in_the_process_of_the_api():
    assert list(workers.run_all(lambda _: os.getpid(), "ab", jobs=8, seconds=0.01)) == [
        (item, os.getpid()) for item in "ab"
    ]
