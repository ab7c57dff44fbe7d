from pathlib import Path

import pytest
from programs import BOTH, ODD_BLOCK, OVERRUN

import warplint
from warplint.catalogue import rules_of
from warplint.options import Thresholds
from warplint.project.settings import SettingsFinder


def settings_of(**overrides):
    return SettingsFinder({key.replace("_", "-"): value for key, value in overrides.items()}).for_folder(Path.cwd())


def found(*paths, **keywords):
    return [(each.place.path, each.rule) for each in warplint.check(*paths, **keywords).findings]


def test_the_narrower_selector_wins(write):
    write({"warplint.toml": 'select = ["all", "block-size"]\nignore = ["performance"]'})
    assert settings_of().rules == rules_of("all") - rules_of("performance") | {"block-size"}


def test_select_replaces_the_set_and_the_other_flags_adjust_it(write):
    write({"warplint.toml": 'select = ["out-of-bounds", "invalid-launch"]\nignore = ["block-size"]'})
    assert settings_of(select=["block-size"]).rules == {"block-size"}
    assert settings_of(extend_select=["block-size"], ignore=["invalid-launch"]).rules == {"out-of-bounds", "block-size"}


def test_each_file_takes_the_nearest_settings_unmerged(write):
    write(
        {
            "pyproject.toml": '[tool.warplint]\nignore = ["block-size"]',
            "own/warplint.toml": 'ignore = ["out-of-bounds"]',
            "other/pyproject.toml": '[project]\nname = "other"',
            "template/pyproject.toml": "name = {{ name }}",
            "own/a.py": BOTH,
            "other/b.py": BOTH,
        }
    )
    assert found() == [("other/b.py", "out-of-bounds"), ("own/a.py", "block-size")]


def test_config_and_isolated_replace_the_search(write):
    write({"warplint.toml": 'ignore = ["all"]', "strict.toml": 'select = ["block-size"]', "a.py": BOTH})
    assert found() == []
    assert found(config="strict.toml") == [("a.py", "block-size")]
    assert len(found(isolated=True)) == 2


def test_per_file_ignores_are_relative_to_the_settings_file(write, monkeypatch):
    ignores = '[per-file-ignores]\n"bench/**" = ["performance"]'
    write({"warplint.toml": ignores, "bench/a.py": ODD_BLOCK, "src/bench/b.py": ODD_BLOCK})
    monkeypatch.chdir("src")
    assert found("..") == [("bench/b.py", "block-size")]


def test_severity_and_fail_on_decide_the_exit_code(write):
    write({"warplint.toml": 'fail-on = "error"\nseverity.correctness = "warning"', "a.py": OVERRUN})
    lenient = warplint.check()
    assert ([each.severity for each in lenient.findings], lenient.exit_code) == (["warning"], 0)
    assert warplint.check(settings={"severity": {"out-of-bounds": "error"}}).exit_code == 1


def test_thresholds_and_wrappers_are_read(write):
    write({"warplint.toml": 'kernel-wrappers = ["gpu.kernel"]\nthresholds.bank-ratio = 8'})
    settings = settings_of()
    assert settings.kernel_wrappers == ("gpu.kernel",)
    assert settings.thresholds == Thresholds(bank_ratio=8)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("selct = []", "unknown setting `selct`; did you mean `select`?"),
        ('fail_on = "error"', "did you mean `fail-on`?"),
        ('ignore = ["out-of-bound"]', "ignore: unknown rule `out-of-bound`; did you mean `out-of-bounds`?"),
        ('severity.blocksize = "error"', "did you mean `block-size`?"),
        ('severity.block-size = "fatal"', 'expected "error" or "warning"'),
        ("thresholds.sector = 2", "did you mean `sector-ratio`?"),
        ("thresholds.bank-ratio = nan", "expected a number above 1"),
        ('select = "all"', "expected a list of strings"),
        ("force-exclude = 1", "expected true or false"),
        ("per-file-ignores = []", "expected a table"),
        ('exclude = ["!"]', "bad file pattern"),
        ('target = "abacus"', "abacus"),
        ('[tool.warplint]\nselect = ["all"]', "put the keys at the top"),
        ("select = [", "cannot parse"),
    ],
)
def test_wrong_settings_name_the_file_and_the_remedy(write, command, text, message):
    write({"warplint.toml": text, "a.py": ""})
    run = command("check", "--exit-zero")
    assert run.code == 2
    assert "warplint.toml: " in run.err and message in run.err
