"""Files as people save them give the same findings, and those that cannot be read give a message."""

import os
import sys
from pathlib import Path

import pytest
from projects import KERNELS, OVERRUN, PROJECT, found, run, write

import warplint

FAULTY = PROJECT | {"kernels.py": KERNELS.replace("<", "<=") + "# naïve\n"}


def renamed(text):
    return text.replace("fill", "remplié").replace("values", "données")


FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "tabs": lambda text: text.replace("    ", "\t"),
    "form feeds": lambda text: text.replace("\n\n\n", "\n\f\n\n\f"),
    "no last newline": lambda text: text.rstrip(),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "separators in a comment": lambda text: text.replace("\n", "  # \u2028\x85\x0b\n", 1),
    "non-ASCII names": renamed,
    "coding line": lambda text: ("# coding: latin-1\n" + renamed(text).replace("\n\n", "\n", 1)).encode("latin-1"),
    "type parameters": lambda text: text + "type Pair[T = int] = tuple[T, T]\ndef first[T](pair: T): ...\n",
    "nested quotes": lambda text: text + 'label = f"{"(" + f"{1}"}"\n',
    "template strings": lambda text: text + 'label = t"{1}"\ntry: ...\nexcept KeyError, OSError: ...\n',
}


@pytest.mark.parametrize("saved", FORMS.values(), ids=FORMS)
def test_the_form_of_a_file_changes_no_finding(saved):
    write(FAULTY | {name: saved(FAULTY[name]) for name in ("kernels.py", "main.py")})
    result = warplint.check()
    assert (found(result), result.errors) == ([("kernels.py", 8, "out-of-bounds")], [])
    launch = result.findings[0].launch
    assert (launch.path, launch.line, result.findings[0].witness.block) == ("main.py", 7, (128, 1, 1))


def test_a_module_may_have_a_non_ascii_name():
    write({"ядро.py": FAULTY["kernels.py"], "main.py": PROJECT["main.py"].replace("kernels", "ядро")})
    write({"config.py": PROJECT["config.py"]})
    assert [each.launch.path for each in warplint.check().findings] == ["main.py"]


def test_unsaved_text_may_hold_half_a_character():
    assert found(warplint.check(sources={"a.py": OVERRUN + "# \ud800\n"})) == [("a.py", 8, "out-of-bounds")]


UNREADABLE = {
    "bad.py": b"x = '\xff'\n",
    "wide.py": KERNELS.encode("utf-16"),
    "null.py": KERNELS + "\0",
    "coding.py": "# coding: nonsense\n",
    "codec.py": "# coding: rot13\n",
    "old.py": KERNELS + "print 1\n",
    "cut.ipynb": '{"cells": [',
    "list.ipynb": "[]",
    "deep.ipynb": "[" * 100_000,
    "kind.ipynb": '{"cells": [{"cell_type": "CODE", "source": ""}]}',
}


def test_a_file_that_cannot_be_read_is_one_error_and_stops_no_other():
    write(UNREADABLE | {"a.py": OVERRUN})
    result = warplint.check()
    assert [(each.place.path, each.kind) for each in result.errors] == [(name, "input") for name in sorted(UNREADABLE)]
    assert found(result) == [("a.py", 8, "out-of-bounds")]
    assert warplint.check() == result


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")
def test_links_that_loop_or_dangle_and_pipes_stop_no_walk():
    write({"src/a.py": OVERRUN})
    for link, target in {"src/up": "..", "self.py": "self.py", "gone.py": "nowhere"}.items():
        os.symlink(target, link)
    os.mkfifo("pipe.py")
    result = warplint.check()
    assert (found(result), result.errors) == ([("src/a.py", 8, "out-of-bounds")], [])
    messages = [each.message for each in warplint.check("self.py", "gone.py", "pipe.py").errors]
    assert len(messages) == 3 and all(each.startswith("cannot read: ") for each in messages)


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() == 0, reason="permissions must apply")
def test_forbidden_files_are_errors_until_they_are_allowed():
    write({"a.py": OVERRUN, "private/b.py": ""})
    for name in ("a.py", "private"):
        Path(name).chmod(0)
    assert [each.message for each in warplint.check().errors] == ["cannot read: Permission denied"] * 2
    for name in ("a.py", "private"):
        Path(name).chmod(0o700)
    assert found(warplint.check()) == [("a.py", 8, "out-of-bounds")]


def test_a_closed_pipe_ends_a_check_in_silence():
    write({"a.py": OVERRUN})
    reader, writer = os.pipe()
    os.close(reader)
    assert run(stdout=writer) == (141, None, "")
    os.close(writer)
