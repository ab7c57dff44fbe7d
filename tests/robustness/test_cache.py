"""After any change, a check with the cache gives what a check without it gives, and redoes no more than it must."""

import json
import os
from pathlib import Path

import pytest
from projects import KERNELS, LAUNCHER, OVERRUN, PROBE, PROJECT, finish, found, install, run, start, write

import warplint
from warplint import installation, job
from warplint.project import cache_folder, index

CACHE = Path(cache_folder.DEFAULT_NAME)
ODD_LAUNCH = "\n\nfill[10, 100](cuda.device_array(1000))\n"
IMPORTS = "from numba import cuda\nfrom kernels import fill\n"


@pytest.fixture(autouse=True)
def trusted_stamps(monkeypatch):
    monkeypatch.setattr(index, "SETTLE_SECONDS", -1)  # as if each file had been written long ago


@pytest.fixture
def analysed(monkeypatch):
    """The names of the files that have been analysed, as opposed to taken from the cache."""
    names, analyse_file = [], job.analyse_file

    def spy(path, *arguments):
        names.append(path.name)
        return analyse_file(path, *arguments)

    monkeypatch.setattr(job, "analyse_file", spy)
    return names


def records():
    return sorted(CACHE.glob("warplint-*"))


CHANGES = {
    "kernel": ({}, {"kernels.py": KERNELS.replace("<", "<=")}),
    "helper": ({}, {"config.py": "THREADS = 100\n"}),
    "launch in a new file": ({}, {"more.py": IMPORTS + ODD_LAUNCH}),
    "launch with a new import": ({"more.py": ""}, {"more.py": IMPORTS + ODD_LAUNCH}),
    "launch under an old import": (
        {"more.py": "from numba import cuda\nimport kernels\n"},
        {"more.py": "from numba import cuda\nimport kernels" + ODD_LAUNCH.replace("fill", "kernels.fill")},
    ),
    "launch through a new re-export": (
        {"middle.py": "", "more.py": "from numba import cuda\nfrom middle import *" + ODD_LAUNCH},
        {"middle.py": "from kernels import *\n"},
    ),
    "package that shadows the helper": ({}, {"config/__init__.py": "THREADS = 100\n"}),
    "helper that was missing": ({"main.py": LAUNCHER.replace("config", "absent")}, {"absent.py": "THREADS = 100\n"}),
    "deleted launch": ({"more.py": IMPORTS + ODD_LAUNCH}, {"more.py": None}),
    "ignored launch": ({"more.py": IMPORTS + ODD_LAUNCH, ".gitignore": "x\n"}, {".gitignore": "more.py\n"}),
    "broken helper": ({}, {"config.py": "THREADS = (\n"}),
    "mended helper": ({"config.py": "THREADS = (\n"}, {"config.py": "THREADS = 128\n"}),
    "settings": ({"warplint.toml": "ignore = ['block-size']", "config.py": "THREADS = 100"}, {"warplint.toml": ""}),
}


@pytest.mark.parametrize(("before", "change"), CHANGES.values(), ids=CHANGES)
def test_a_change_is_seen(before, change):
    write(PROJECT | before)
    old = warplint.check()
    for name, text in change.items():
        os.remove(name) if text is None else write({name: text})
    new = warplint.check()
    assert new == warplint.check(cache=False) == warplint.check()
    assert (new.findings, new.errors) != (old.findings, old.errors)


def test_an_edit_that_keeps_the_size_and_the_time_is_seen():
    write(PROJECT)
    assert not warplint.check().findings
    status = os.stat("config.py")
    while os.stat("config.py").st_ctime_ns == status.st_ctime_ns:  # until the clock ticks
        write({"config.py": "THREADS = 100\n"})
        os.utime("config.py", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert [each.rule for each in warplint.check().findings] == ["block-size"]


def test_an_edit_during_the_run_is_not_kept_under_the_old_text(monkeypatch):
    write(PROJECT)
    analyse_file = job.analyse_file
    with monkeypatch.context() as patch:
        patch.setattr(job, "analyse_file", lambda *it: write({"config.py": "THREADS = 100\n"}) or analyse_file(*it))
        assert warplint.check().findings
    write(PROJECT)
    assert not warplint.check().findings


def test_unsaved_text_does_not_stay_in_the_cache():
    write(PROJECT)
    assert warplint.check(".", sources={"config.py": "THREADS = 100\n"}).findings
    assert not warplint.check().findings


def test_only_what_a_change_can_reach_is_analysed_again(analysed):
    write(PROJECT | {"other.py": OVERRUN, "notes.py": "import kernels\n"})
    first = warplint.check()
    assert sorted(analysed) == ["kernels.py", "other.py"]
    analysed.clear()
    write({"notes.py": "import kernels\nx = 1\n", "config.py": PROJECT["config.py"]})
    assert warplint.check() == first
    write({"new.py": "import notes\n"})
    assert warplint.check().findings == first.findings
    assert analysed == []
    write({"config.py": "THREADS = 256\n"})
    warplint.check()
    assert analysed == ["kernels.py"]


def test_a_search_for_a_pattern_rests_only_on_the_files_that_match(monkeypatch):
    answers, analyse_file = [], job.analyse_file

    def searching(path, sources, *rest):
        answers.append([each.name for each in sources.matching(sources.files, "ne+dle")])
        return analyse_file(path, sources, *rest)

    monkeypatch.setattr(job, "analyse_file", searching)
    for text in ("hay", "straw", "needle", "hay"):
        write({"a.py": KERNELS, "notes.py": text})
        warplint.check()
    assert answers == [[], ["notes.py"], []]


def test_a_new_version_starts_afresh(analysed, monkeypatch):
    write(PROJECT)
    warplint.check()
    monkeypatch.setattr(installation, "version", lambda: "next")
    warplint.check()
    assert analysed == ["kernels.py"] * 2


def test_an_edited_rule_runs_again():
    write(PROJECT)
    assert "noise from a rule" in run(env=install(PROBE))[2]
    assert "noise" not in run(env=install(PROBE))[2]
    assert "noise from a mule" in run(env=install(PROBE.replace("a rule", "a mule")))[2]


@pytest.mark.parametrize("warm", [False, True])
def test_a_file_with_no_cuda_shows_the_finding_that_it_causes(warm):
    write(PROJECT | {"config.py": "THREADS = 100\n"})
    whole = warplint.check(cache=warm).findings
    assert warplint.check("config.py").findings == whole != []


def test_a_shared_cause_gives_one_finding_whichever_file_is_named():
    text = "from config import THREADS\n" + KERNELS + "\n\nfill[10, THREADS](cuda.device_array(1000))\n"
    write({"pyproject.toml": "", "config.py": "THREADS = 100\n", "a.py": text, "b.py": text})
    whole = warplint.check(cache=False)
    assert found(whole) == [("config.py", 1, "block-size")]
    assert warplint.check("config.py").findings == whole.findings
    for name in ("a.py", "b.py"):
        (alone,) = warplint.check(name).findings
        assert (alone.place, alone.message) == (whole.findings[0].place, whole.findings[0].message)
        assert name in [related.place.path for related in alone.related]


def test_kernels_that_only_share_a_user_with_the_named_file_are_not_checked(analysed):
    write(PROJECT | {"notes.py": "x = 1\n", "everything.py": "import notes, kernels\n"})
    assert not warplint.check("notes.py").findings
    assert analysed == []
    assert [each.name for each in warplint.check().kernels] == ["fill"]


DAMAGE = {
    "empty": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "noise": lambda content: bytes(range(256)),
    "other JSON": lambda content: b"[1]\n{}\n",
    "one word": lambda content: content.replace(b"confirmed", b"conformed").replace(b"true", b"null"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_record_is_replaced(damage, analysed):
    write({"a.py": OVERRUN})
    first = warplint.check()
    for record in records():
        record.write_bytes(damage(record.read_bytes()))
    assert warplint.check() == warplint.check() == first
    assert analysed == ["a.py"] * 2


def test_records_that_can_be_neither_read_nor_written_do_no_harm():
    write({"a.py": OVERRUN})
    first, names = warplint.check(), records()
    for record in names:
        record.unlink()
        record.mkdir()
    assert warplint.check() == first
    assert records() == names


def test_the_folder_stays_small_and_keeps_the_files_of_others(monkeypatch):
    monkeypatch.setattr(cache_folder, "MAX_RECORDS", 5)
    write({"a.py": KERNELS, CACHE / "mine.json": "{}"})
    for ratio in range(2, 10):
        warplint.check(settings={"thresholds": {"bank-ratio": ratio}})
    assert len(records()) == 5 and (CACHE / "mine.json").exists()


def test_runs_at_once_agree_and_leave_json_that_spares_the_next_run_its_imports():
    write(PROJECT | {"a.py": OVERRUN, ".gitignore": "*.log\n"})
    first, second = map(finish, [start(), start()])
    assert first == second and first[0] == 1
    assert all(json.loads(line) for record in records() for line in record.read_text().splitlines())
    code, out, imports = run(python=("-X", "importtime", "-m", "warplint", "check"))
    assert (code, out) == first[:2]
    assert not {line.split()[-1] for line in imports.splitlines()} & {"libcst", "networkx", "z3", "warplint.job"}
