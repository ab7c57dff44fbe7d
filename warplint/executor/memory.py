"""The memory of a replay. Cells that the witness does not set are filled by a pattern."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from warplint import terms
from warplint.executor.search import Example
from warplint.ir.arrays import Buffer, View
from warplint.ir.values import DType
from warplint.terms import Kind

# Each takes a number that varies from cell to cell, and whether the kernel writes the array.
Fill = Callable[[int, bool], float]
FILLS: tuple[Fill, ...] = (
    lambda noise, written: 1,
    lambda noise, written: 0 if written else 1.25 + noise % 7,
    lambda noise, written: noise % 16 / 8,
    lambda noise, written: noise % 201 - 100.5,
    lambda noise, written: 0,
    lambda noise, written: 1e6 if written else 2 + noise % 97,
)
FILLS_WITH_WITNESS = 2  # the later ones also replace the cells that the solver chose


class Memory:
    def __init__(self, example: Example, attempt: int, written: set[Buffer]) -> None:
        self.fill, self.written = FILLS[attempt], written
        self.cells: dict[tuple[Buffer, object, int], Any] = {}
        self.initial: dict[tuple[Buffer, int], Any] = {}
        self.typical: dict[Buffer, Any] = {}
        self.numbers = {buffer: number for number, buffer in enumerate(example.trace.by_buffer)}
        self.filled = False  # whether a pattern has decided anything
        for term, value in example.values.items() if attempt < FILLS_WITH_WITNESS else ():
            if (
                term.op == "apply"
                and value is True
                and term.data in ("isnan", "!=")
                and isinstance(term.args[0], terms.Term)
            ):
                self._set(example, term.args[0], math.nan, attempt, force=True)
            self._set(example, term, value, attempt, force=False)

    def _set(self, example: Example, load: terms.Term, value: Any, attempt: int, force: bool) -> None:
        if load.op == "function" and load.data[0] in example.trace.cells:
            buffer, frame = example.trace.cells[load.data[0]]
            cell = View(buffer, frame, terms.operands(load)[: len(frame.shape)], ())
            if buffer.space in ("global", "constant"):
                key = buffer, example.of(cell.address)
                self.initial[key] = value if force else self.initial.get(key, value)
                if attempt == 0:
                    self.typical.setdefault(buffer, value)

    def read(self, buffer: Buffer, owner: object, address: int, kind: Kind, dtype: DType) -> Any:
        if (key := (buffer, owner, address)) in self.cells:
            return self.cells[key]
        self.filled = True
        noise = (address // dtype.itemsize * 2654435761 + self.numbers.get(buffer, 0) * 40503) % 2**32 >> 9
        value = self.initial.get((buffer, address), self.typical.get(buffer, self.fill(noise, buffer in self.written)))
        return as_stored(value if kind is Kind.FLOAT else terms.as_int(value), dtype)


def as_stored(value: Any, dtype: DType) -> Any:
    if dtype.kind is Kind.INT:
        return terms.apply(dtype.name, value) if "int" in dtype.name or dtype.name == "bool" else value
    return float(value) if dtype.kind is Kind.FLOAT and isinstance(value, int) else value
