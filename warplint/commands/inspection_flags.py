"""The arguments that `explain`, `report` and `repro` share."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING

from warplint.checker import absolute
from warplint.commands.settings_flags import overrides
from warplint.hardware.limits import MAX_BLOCK, MAX_GRID, MAX_THREADS, Dim3
from warplint.hardware.occupancy import MAX_REGISTERS
from warplint.inspection.model import Line, Scenario
from warplint.output.figures import where
from warplint.results import InputError, UsageError

if TYPE_CHECKING:
    from warplint.inspection.workspace import Workspace


def add_line_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("line", type=_line, metavar="FILE:LINE", help="in a notebook, FILE:CELL:LINE")


def add_scenario_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the launch", "Each of these beats what the code says.").add_argument
    text = "a parameter's shape or value, such as image=1080x1920 or n=1000; may be repeated"
    add("--size", type=_size, action="append", default=[], metavar="NAME=SIZE", help=text)
    add("--grid", type=_grid, metavar="X[,Y[,Z]]", help="blocks in the grid")
    add("--block", type=_block, metavar="X[,Y[,Z]]", help="threads in a block")
    add("--shared-bytes", type=whole_number(0), metavar="N", help="dynamic shared memory of a block")
    add("--registers", type=whole_number(1, MAX_REGISTERS), metavar="N", help="of a thread, for the occupancy")


def scenario(arguments: argparse.Namespace) -> Scenario:
    return Scenario(dict(arguments.size), arguments.grid, arguments.block, arguments.shared_bytes, arguments.registers)


@contextmanager
def workspace(arguments: argparse.Namespace) -> Iterator[Workspace]:
    """Inside, a file that cannot be read ends the command with its place and the reason."""
    from warplint.inspection.workspace import Workspace  # slow to import

    try:
        yield Workspace(overrides(arguments), arguments.config, arguments.isolated)
    except InputError as error:
        raise UsageError(f"{where(error.failure.place)}: {error}") from error


def write(text: str, file: Path | None) -> None:
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8", "backslashreplace", newline="\n")
    else:
        print(text, end="")


def whole_number(least: int, most: int = 2**63) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\d{1,19}", text) or not least <= int(text) <= most:
            upper = f" to {most}" * (most < 2**63)
            raise argparse.ArgumentTypeError(f"expected a whole number from {least}{upper}, not {text!r}")
        return int(text)

    return parse


def index(text: str) -> tuple[int, ...]:
    numbers = _numbers(text)
    if len(numbers) > 3 or min(numbers) < 0:
        raise argparse.ArgumentTypeError(f"expected one to three whole numbers, not {text!r}")
    return numbers


def _numbers(text: str) -> tuple[int, ...]:
    items = re.split(r"\s*[,x×]\s*", text.strip("() ,"))
    if not all(re.fullmatch(r"-?\d{1,18}", item) for item in items):
        raise argparse.ArgumentTypeError(f"expected whole numbers, such as 256 or 16x16, not {text!r}")
    return tuple(map(int, items))


def _extent(text: str, limits: Dim3) -> Dim3:
    x, y, z = (*index(text), 1, 1)[:3]
    if not all(1 <= size <= limit for size, limit in zip((x, y, z), limits, strict=True)):
        raise argparse.ArgumentTypeError(f"{text!r} is not between (1, 1, 1) and {limits}")
    return x, y, z


def _grid(text: str) -> Dim3:
    return _extent(text, MAX_GRID)


def _block(text: str) -> Dim3:
    if prod(block := _extent(text, MAX_BLOCK)) > MAX_THREADS:
        raise argparse.ArgumentTypeError(f"{text!r} is {prod(block):,} threads, over the limit of {MAX_THREADS:,}")
    return block


def _size(text: str) -> tuple[str, tuple[int, ...]]:
    name, equals, numbers = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=SIZE, such as image=1080x1920, not {text!r}")
    return name.strip().removesuffix(".shape"), _numbers(numbers)


def _line(text: str) -> Line:
    """Takes a position as `check` prints it, too: with a column, or with the word `cell`."""
    number = r"([1-9]\d{0,8})"
    if found := re.fullmatch(rf"(.+\.ipynb):(?:cell )?{number}:{number}(?::\d+)?", text):
        return Line(absolute(found[1]), int(found[3]), int(found[2]))
    if found := re.fullmatch(rf"(.+?):{number}(?::\d+)?", text, re.DOTALL):
        return Line(absolute(found[1]), int(found[2]))
    raise argparse.ArgumentTypeError(f"expected a file and a line from 1, such as scale.py:9, not {text!r}")
