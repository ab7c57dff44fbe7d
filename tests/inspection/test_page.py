import os
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
MARKUP = """</div></style><script>document.title = "run"</script><img src=x onerror='alert(1)'> &lt;"""
KERNEL = f"""
@cuda.jit
def columns(a, out):
    i = cuda.grid(1)  # {MARKUP}
    out[i] = a[i if i<a.size else 0, 0]

columns[2, 32](np.zeros((64, 64), np.float32), np.zeros(60, np.float32))
"""
NAME = "a&amp;b.py" if os.name == "nt" else '<u onclick="x">.py'
OWN_TAGS = set("html head meta title style body h1 h2 h3 p div table tbody tr th td a small dl dt dd".split())
OWN_TAGS |= {"span", "abbr", "b", "i", "code"}


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def as_written(path):
    return path.read_text("utf-8")


def in_chromium(path):
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)  # it does not start as root otherwise
    command = [CHROMIUM, *flags.split(), f"--user-data-dir={path.with_name('profile')}", path.as_uri()]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout


@pytest.mark.parametrize("load", [as_written, in_chromium])
def test_the_page_shows_source_as_text_with_its_figures(warplint, program, load):
    assert warplint("report", program(KERNEL, NAME), "-o", "report.html").code == 0
    page = Page(load(Path("report.html").absolute()))

    assert {tag for tag, _ in page.elements} <= OWN_TAGS
    assert not [name for _, each in page.elements for name in each if name == "src" or name.startswith("on")]
    assert [each["href"] for _, each in page.elements if "href" in each] == ["#k0"]
    for words in (MARKUP, NAME, "a[i if i<a.size else 0, 0]", "32 sectors where 4 would do", "error[out-of-bounds]"):
        assert words in page.text
    lanes = [each["title"] for tag, each in page.elements if tag == "i"]
    assert len(lanes) == 2 * 32 and "lane 1: index 33, 0, sector 264" in lanes
