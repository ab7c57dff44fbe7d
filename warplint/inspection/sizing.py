"""Gives every size of a launch a number: the user's, else the code's, else an ordinary one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from warplint import terms
from warplint.executor.inputs import inputs_of
from warplint.executor.sampling import ordinary_sizes
from warplint.executor.solver import Solver
from warplint.executor.subject import Subject
from warplint.executor.symbolic import arrays_in
from warplint.hardware.limits import MAX_SHARED_BYTES
from warplint.host.binding import Setup, setups_of
from warplint.host.launch import Launch
from warplint.inspection.model import Scenario
from warplint.inspection.workspace import FoundKernel
from warplint.ir.arrays import View, new_array
from warplint.ir.values import Unknown, Value
from warplint.results import UsageError
from warplint.terms import Int, Scalar, Symbol, Term

MADE_UP_SIZES = "ordinary values for the sizes that the code leaves open"
Sizes = Mapping[str, tuple[int, ...]]


def subject_of(kernel: FoundKernel, setup: Setup) -> Subject:
    return Subject(setup, Solver(), kernel.program.target, kernel.program.options.thresholds)


def setups_for(kernel: FoundKernel, scenario: Scenario) -> list[Setup]:
    """The kernel's different launches, with what the user chose put in. Other sizes may still be open."""
    written = [launch for launch in kernel.launches if not launch.generalised]
    if not kernel.parameters.isdisjoint(scenario.sizes):
        freed = [launch for launch in kernel.launches if launch.generalised]  # their grids follow the sizes
        written = [next((each for each in freed if each.span is launch.span), launch) for launch in written]
    distinct: dict[object, Setup] = {}
    for setup in _setups(written, scenario) or _setups([Launch(kernel.launches[0].kernel)], scenario):
        arrays = tuple(array.frame for array in arrays_in(tuple(setup.arguments.values())))
        distinct.setdefault((setup.launch.span, setup.grid, setup.block, setup.shared_bytes, arrays), setup)
    return [_with_sizes(setup, scenario.sizes) for setup in distinct.values()]


def check_names(known: set[str], scenario: Scenario) -> None:
    for name in scenario.sizes:
        if name not in known:
            hint = f"; the parameters are {', '.join(sorted(known))}" if 0 < len(known) <= 12 else ""
            raise UsageError(f"no kernel here has a parameter `{name}`{hint}")


def numbered(kernel: FoundKernel, setup: Setup) -> Subject:
    """The launch with no size left open."""
    setup = setup.substitute({symbol: symbol.given for symbol in open_inputs(setup) if symbol.given})
    subject = subject_of(kernel, setup)
    if setup.grid_is_assumed and (extents := dict(_extents(subject))):
        subject = subject_of(kernel, setup := setup.substitute(extents))
    if not (symbols := open_inputs(setup)):
        return subject
    ordinary = ordinary_sizes(subject)[0]
    values: dict[Term, Scalar] = {symbol: ordinary.get(symbol, 1) for symbol in symbols}
    if isinstance(setup.shared_bytes, Symbol):
        values[setup.shared_bytes] = MAX_SHARED_BYTES if _has_dynamic_array(subject) else 0
    fixed = setup.substitute(values)
    fixed.assumptions += [MADE_UP_SIZES] * any(values.values())
    return subject_of(kernel, fixed)


def open_inputs(setup: Setup) -> list[Symbol]:
    values = list(setup.arguments.values())
    values += [item for value in values if isinstance(value, tuple) for item in value]
    for array in arrays_in(tuple(values)):
        values += [*array.frame.shape, *array.shape, *array.strides, array.address]
    return inputs_of(*values, *setup.grid, setup.shared_bytes)


def _has_dynamic_array(subject: Subject) -> bool:
    return any(array.buffer.span is None for array in subject.trace.allocations.values())


def _setups(launches: list[Launch], scenario: Scenario) -> list[Setup]:
    return [setup for launch in launches for setup in setups_of(_configured(launch, scenario))]


def _configured(launch: Launch, scenario: Scenario) -> Launch:
    if not (scenario.grid or scenario.block or scenario.shared_bytes is not None):
        return launch
    seen = len(launch.configuration)
    left_open = (Unknown("the grid"), Unknown("the block"), None, 0 if seen > 1 else None)
    grid, block, stream, shared = (*launch.configuration, *left_open[seen:])[:4]
    shared = shared if scenario.shared_bytes is None else scenario.shared_bytes
    chosen = (scenario.grid or (grid if seen else None), scenario.block or (block if seen else None), stream, shared)
    return replace(launch, configuration=chosen, generalised=False)


def _with_sizes(setup: Setup, sizes: Sizes) -> Setup:
    """An open size takes the number, and the grid follows. A fixed one is replaced in the argument alone."""
    chosen = {op: sizes[op.data] for op in setup.launch.kernel.graph.parameters if op.data in sizes}
    if not chosen:
        return setup
    values: dict[Term, Scalar] = {}
    for op, shape in chosen.items():
        own = _lengths(setup.arguments[op])
        if len(own) != len(shape) or (isinstance(setup.arguments[op], View) and min(shape) < 1):
            raise UsageError(f"`{op.data}` takes {len(own)} number{'s' * (len(own) != 1)}, and a length is at least 1")
        values |= {length: size for length, size in zip(own, shape, strict=True) if isinstance(length, Symbol)}
    alike = {len(shape): shape for op, shape in chosen.items() if isinstance(setup.arguments[op], View)}
    for array in arrays_in(tuple(setup.arguments.values())):  # `b` is as long as `a`
        for length, size in zip(array.shape, alike.get(len(array.axes), ()), strict=False):
            if isinstance(length, Symbol):
                values.setdefault(length, size)
    sized = setup.substitute(values)
    sized = replace(sized, arguments=dict(sized.arguments), assumptions=list(sized.assumptions))
    for op, shape in chosen.items():
        if _lengths(value := sized.arguments[op]) != shape:
            sized.arguments[op] = _resized(value, shape)
            sized.assumptions += [f"the grid does not follow `{op.data}`"] * (not setup.grid_is_assumed)
    if sized.facts is False:
        sized.facts = True
        sized.assumptions.append("these sizes, though the host code rules them out")
    return sized


def _lengths(value: Value) -> tuple[Value, ...]:
    return value.shape if isinstance(value, View) else value if isinstance(value, tuple) else (value,)


def _resized(value: Value, shape: tuple[int, ...]) -> Value:
    if isinstance(value, View):
        return new_array(value.buffer, shape, value.dtype, value.order)
    return shape if isinstance(value, tuple) else shape[0]


def _extents(subject: Subject) -> Iterator[tuple[Term, Int]]:
    """For each axis of an assumed grid, the size that the kernel's guard or subscript sets against it."""
    trace, setup = subject.trace, subject.setup
    limits = [part.args[0] for access in trace.accesses for part in terms.conjuncts(access.mask) if _is_bound(part)]
    limits += [index.length - 1 - index.value for access in trace.accesses for index in access.cell.indices]
    first_round = dict.fromkeys(trace.loops, 0)
    for size, width, block, thread in zip(setup.grid, setup.threads, trace.block, trace.thread, strict=True):
        position = block * width + thread
        rests = [terms.substitute(terms.as_int(limit), first_round) + position + 1 for limit in limits]
        lengths = [rest for rest in rests if terms.symbols_of(rest) == set(inputs_of(rest)) and _is_length(rest)]
        if lengths and isinstance(block, Term):
            yield from ((symbol, lengths[0]) for symbol in inputs_of(size) if symbol not in inputs_of(lengths[0]))


def _is_bound(condition: Term) -> bool:
    return condition.op == "nonnegative"


def _is_length(value: Int) -> bool:
    return terms.bounds(value)[1] >= 1 and not terms.traits_of(value)
