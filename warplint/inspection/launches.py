"""The figures of a launch whose sizes are numbers."""

from __future__ import annotations

from math import prod

from warplint.executor.search import Example
from warplint.executor.subject import Subject
from warplint.hardware.limits import idle_lanes, warps_in
from warplint.hardware.occupancy import least_occupancy
from warplint.inspection.model import LaunchFigures
from warplint.inspection.tail import tail_threads


def launch_figures(subject: Subject, registers: int | None) -> LaunchFigures:
    setup, target, numbers = subject.setup, subject.target, Example({}, subject.trace)
    x, y, z = (int(numbers.of(size)) for size in setup.grid)
    blocks, block = x * y * z, setup.threads
    shared = {
        array.buffer: int(numbers.of(array.size)) * array.dtype.itemsize
        for array in subject.trace.allocations.values()
        if array.buffer.space == "shared" and array.buffer.span
    }
    static, dynamic = sum(shared.values()), int(numbers.of(setup.shared_bytes))
    notes = [setup.unresolved] if setup.unresolved else []
    if target.multiprocessors and blocks < target.multiprocessors:
        notes.append(
            f"fewer blocks than multiprocessors: {target.multiprocessors - blocks} of the "
            f"{target.name}'s {target.multiprocessors} have no work"
        )
    return LaunchFigures(
        place=setup.launch.span.place() if setup.launch.span else None,
        grid=(x, y, z),
        block=(int(block[0]), int(block[1]), int(block[2])),
        inputs=subject.witness(numbers, []).inputs,
        assumptions=tuple(setup.assumptions),
        blocks=blocks,
        threads=blocks * prod(block),
        warps_per_block=warps_in(block),
        warps=blocks * warps_in(block),
        idle_lanes_per_block=idle_lanes(block),
        tail_threads=tail_threads(subject),
        static_shared_bytes=static,
        dynamic_shared_bytes=dynamic,
        target=target.name,
        registers=registers,
        occupancy=least_occupancy(target, prod(block), static + dynamic, registers),
        notes=tuple(notes),
    )
