"""A progress bar for long runs on a terminal."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

_CELLS = 24
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def progress_line(stream: TextIO, enabled: bool, delay: float = 0.5) -> Iterator[Callable[[int, int], None] | None]:
    """Give a function of the work done and the total. Its line appears after `delay` seconds, and goes at the end."""
    if not enabled or not stream.isatty() or os.environ.get("TERM") == "dumb":
        yield None
        return
    due, drawn = time.monotonic() + delay, False

    def draw(done: int, total: int) -> None:
        nonlocal due, drawn
        if time.monotonic() >= due:
            due, drawn = time.monotonic() + 0.05, True
            bar = "#" * (_CELLS * done // max(total, 1))
            print(f"{_CLEAR_LINE}Analysing [{bar:{_CELLS}}] {done}/{total}", end="", file=stream, flush=True)

    try:
        yield draw
    finally:
        if drawn:
            print(_CLEAR_LINE, end="", file=stream, flush=True)
