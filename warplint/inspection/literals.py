"""Python source for the values of a witness. Arrays hold what the confirming replay saw in them."""

from __future__ import annotations

import keyword
import math
import re
from collections.abc import Collection
from textwrap import fill
from typing import Any

from warplint import terms
from warplint.executor.memory import Memory
from warplint.host.binding import substituted
from warplint.inspection.evidence import Evidence
from warplint.ir.arrays import Buffer, View
from warplint.ir.values import DTYPES, DType, Value, dtype_of
from warplint.terms import Kind, Term

MAX_LISTED = 1024  # cells of an array; a longer one repeats them


class Unwritable(Exception):
    """A value that has no source form, since warplint does not know it."""


class Literals:
    def __init__(self, evidence: Evidence) -> None:
        self.statements: list[str] = []  # that make the arrays
        self.guesses: list[str] = []
        self.taken = {"np", "cuda"}
        self._subject, self._example = evidence.subject, evidence.example
        accesses = self._subject.trace.accesses
        self._memory = Memory(self._example, evidence.fill, {each.buffer for each in accesses if each.kind != "read"})
        self._arrays: dict[tuple[Buffer, object], str] = {}

    def fresh_name(self, wanted: str, avoid: Collection[str] = ()) -> str:
        name = re.sub(r"\W+", "_", wanted).strip("_") if not wanted.isidentifier() else wanted
        name = name if name.isidentifier() else "value"
        while name in self.taken or name in avoid or keyword.iskeyword(name):
            name += "_"
        self.taken.add(name)
        return name

    def of(self, value: Value, name: str) -> str:
        if isinstance(value, View):
            return self._array(value, name)
        if isinstance(value, tuple | list):
            items = ", ".join(self.of(item, f"{name}_{at}") for at, item in enumerate(value))
            return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
        if isinstance(value, Term):
            is_open = value.op == "function" and value not in self._example.values
            number = self._memory.fill(0, False) if is_open else self._example.of(value)
            return _number(float(number) if value.kind is Kind.FLOAT else number)
        if isinstance(value, int | float | complex):
            return _number(value)
        if value is None or isinstance(value, str):
            return repr(value)
        if dtype := dtype_of(value):
            return _dtype(dtype)
        raise Unwritable(name)

    def _array(self, array: View, name: str) -> str:
        sizes = terms.symbols_of(*array.frame.shape, *array.shape, *array.origin, *array.strides, array.address)
        view: Any = substituted(array, {size: self._example.of(size) for size in sizes})
        key = view.buffer, view.frame
        if key not in self._arrays:
            self._arrays[key] = self.fresh_name(name)
            self.statements += self._allocation(view, self._arrays[key])
        return self._arrays[key] + _selection(view)

    def _allocation(self, view: Any, name: str) -> list[str]:
        buffer, frame = view.buffer, view.frame
        dtype, shape = self._dtype_of(view, name), tuple(map(int, frame.shape))
        is_fortran = len(shape) > 1 and frame.strides[0] < frame.strides[-1]
        order = ', order="F"' * is_fortran
        if buffer in self._subject.launch.unset:
            return [f"{name} = cuda.device_array({shape}, {_dtype(dtype)}{order})"]
        size, step = math.prod(shape), frame.dtype.itemsize

        def cell(number: int) -> str:
            kind = dtype.kind or Kind.FLOAT
            return _number(self._memory.read(buffer, None, frame.offset + number * step, kind, dtype))

        listed = [cell(number) for number in range(min(size, MAX_LISTED))]
        chosen = sorted((at - frame.offset) // step for owner, at in self._memory.initial if owner is buffer)
        if len(set(listed)) < 2:
            lines = [f"{name} = np.full({size}, {listed[0] if listed else 0}, {_dtype(dtype)})"]
        else:
            cells = fill(
                ", ".join(listed), 116, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False
            )
            lines = [f"{name} = np.array([\n{cells}\n], {_dtype(dtype)})"]
            lines += [f"{name} = np.resize({name}, {size})"] * (size > MAX_LISTED)
        lines += [f"{name}[{number}] = {cell(number)}" for number in chosen if MAX_LISTED <= number < size]
        shaped = f"{name}.reshape({shape}{order})" if len(shape) != 1 else name
        made = shaped if buffer.space == "constant" else f"cuda.to_device({shaped})"
        return lines + [f"{name} = {made}"] * (made != name)

    def _dtype_of(self, view: View, name: str) -> DType:
        if view.dtype.kind is not None:
            return view.dtype
        subject = self._subject
        accesses = subject.trace.by_buffer.get(view.buffer, ())
        whole = any(each.op in subject.usage.integers or each.op.data in _INTEGER_ATOMICS for each in accesses)
        guess = DTYPES["int32" if whole else "float32"]
        self.guesses.append(f"The dtype of `{name}` is not known, so it is {guess.name} here.")
        return guess


_INTEGER_ATOMICS = ("and", "or", "xor", "exch", "cas", "inc", "dec")


def _selection(view: Any) -> str:
    """The subscript and transposition that take a view from its whole array."""
    axes = {axis.along: axis for axis in view.axes}
    items = []
    for along, (start, length) in enumerate(zip(view.origin, view.frame.shape, strict=True)):
        if (axis := axes.get(along)) is None:
            items.append(str(start))
        elif (start, axis.step, axis.length) == (0, 1, length):
            items.append(":")
        else:
            stop = start + axis.step * axis.length
            items.append(f"{start}:{stop if stop >= 0 else ''}{f':{axis.step}' * (axis.step != 1)}")
    return f"[{', '.join(items)}]" * (set(items) - {":"} != set()) + ".T" * (list(axes) != sorted(axes))


def _number(value: Any) -> str:
    if isinstance(value, complex):
        return f"complex({_number(value.real)}, {_number(value.imag)})"
    if isinstance(value, float) and not math.isfinite(value):
        return "np.nan" if math.isnan(value) else "-" * (value < 0) + "np.inf"
    return repr(value if isinstance(value, bool | float) else int(value))


def _dtype(dtype: DType) -> str:
    return f"np.{dtype.name if dtype.kind else 'float32'}{'_' * (dtype.name == 'bool')}"
