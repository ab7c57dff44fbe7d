import os
from pathlib import Path

import pytest

from warplint.project.discovery import Discovery
from warplint.project.settings import SettingsFinder


def empty(names):
    return dict.fromkeys(names.split(), "")


def short(paths):
    return " ".join(os.path.relpath(path) for path in paths)


def named(*paths, settings=None):
    files, failures = Discovery(SettingsFinder(settings or {})).expand([Path(path).absolute() for path in paths], ())
    assert not failures
    return short(files)


def project_of(name):
    discovery, file = Discovery(SettingsFinder({})), Path(name).absolute()
    return short(discovery.project_files(discovery.project_root(file.parent), [file]))


def test_a_walk_takes_sources_and_skips_environments(write):
    write(empty("a.py n.ipynb notes.txt .tox/t.py env/pyvenv.cfg env/e.py conda/conda-meta/history conda/c.py"))
    assert named(".") == "a.py n.ipynb"


def test_a_walk_obeys_gitignore_files_above_and_below(write):
    write(empty("src/a.py src/gen_a.py src/keep/gen_b.py src/out/c.py src/mine.py"))
    write({".gitignore": "!\ngen_*\nout/", "src/keep/.gitignore": "!gen_b.py", ".git/info/exclude": "mine.py"})
    assert named("src") == named(".") == "src/a.py src/keep/gen_b.py"
    assert len(named(".", settings={"respect-gitignore": False}).split()) == 5


def test_named_paths_bypass_excludes_unless_forced(write):
    write({"warplint.toml": 'exclude = ["vendor", "*_pb2.py"]', **empty("a.py vendor/v.py vendor/v_pb2.py .venv/e.py")})
    assert named(".") == "a.py"
    assert named("vendor") == named("vendor/v.py") == "vendor/v.py"
    assert named("a.py", "vendor", "vendor/v.py", ".venv/e.py", settings={"force-exclude": True}) == "a.py"


def test_exclude_replaces_and_extend_exclude_adds(write):
    write({"warplint.toml": 'exclude = ["a.py"]', **empty("a.py b.py c.py")})
    assert named(".", settings={"exclude": ["./b.py"]}) == "a.py c.py"
    assert named(".", settings={"extend-exclude": ["b.py"]}) == "c.py"


def test_links_cannot_make_a_walk_loop(write):
    write(empty("sub/a.py"))
    os.symlink("..", "sub/up")
    os.symlink("loop.py", "loop.py")
    os.symlink("gone.py", "broken.py")
    assert named(".") == "sub/a.py"


@pytest.mark.parametrize("marker", ["warplint.toml", "pyproject.toml", "setup.cfg", ".git/HEAD"])
def test_a_file_belongs_to_the_nearest_marked_folder(write, marker):
    write({"app/.gitignore": "old/", **empty(f"outside.py app/{marker} app/src/k.py app/tests/t.py app/old/o.py")})
    assert project_of("app/src/k.py") == "app/src/k.py app/tests/t.py"
    assert project_of("app/old/o.py") == "app/old/o.py app/src/k.py app/tests/t.py"


def test_with_no_marker_the_project_is_the_top_package_and_the_scripts_beside_it(write):
    write(empty("run.py pkg/__init__.py pkg/sub/__init__.py pkg/sub/k.py unrelated/u.py"))
    assert project_of("pkg/sub/k.py") == "pkg/__init__.py pkg/sub/__init__.py pkg/sub/k.py run.py"
