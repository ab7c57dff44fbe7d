"""The figures of a launch whose sizes are numbers."""

from __future__ import annotations

from math import prod

from warplint import terms
from warplint.executor.search import Example
from warplint.executor.subject import Subject
from warplint.hardware.limits import MAX_BLOCK, MAX_GRID, MAX_SHARED_BYTES, MAX_THREADS, idle_lanes, warps_in
from warplint.hardware.occupancy import least_occupancy
from warplint.hardware.targets import Target, smallest_gpu
from warplint.host.binding import Setup, dimensions
from warplint.inspection.model import LaunchFigures
from warplint.inspection.sizing import MADE_UP_SIZES
from warplint.inspection.tail import tail_threads
from warplint.ir.values import ASSUMED_DTYPE
from warplint.terms import Kind, Term

MAX_NAMED = 4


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
    notes = [setup.unresolved or "", _refusal(setup, static + dynamic), _too_few_blocks(setup, target, blocks)]
    return LaunchFigures(
        place=setup.launch.span.place() if setup.launch.span else None,
        grid=(x, y, z),
        block=(int(block[0]), int(block[1]), int(block[2])),
        inputs=subject.witness(numbers, []).inputs,
        assumptions=(*setup.assumptions, *_assumed_items(subject)),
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
        notes=tuple(filter(None, notes)),
    )


def _assumed_items(subject: Subject) -> list[str]:
    names = dict.fromkeys(subject.name_of(each.buffer) for each in subject.trace.accesses if not each.cell.dtype.kind)
    listed = ", ".join(f"`{name}`" for name in names) if len(names) <= MAX_NAMED else f"{len(names)} arrays"
    return [f"{ASSUMED_DTYPE.itemsize}-byte items in {listed}"] * bool(names)


def _refusal(setup: Setup, shared_bytes: int) -> str:
    """The analysis puts a legal grid or block in the place of one that a GPU refuses. The reader must be told."""
    for what, written, limits in zip(
        ("grid", "block"), setup.launch.configuration, (MAX_GRID, MAX_BLOCK), strict=False
    ):
        sizes = dimensions(written)
        if any(isinstance(size, float | Term) and terms.kind_of(size) is Kind.FLOAT for size in sizes):
            return f"the {what} is a float, so the launch fails; these figures are for a legal one"
        if all(isinstance(size, int) for size in sizes):
            fits = all(1 <= size <= most for size, most in zip(sizes, limits, strict=False))
            if not fits or (what == "block" and prod(sizes) > MAX_THREADS):
                return f"a {what} of {'x'.join(map(str, sizes))} fails to launch; these figures are for a legal one"
    if shared_bytes > MAX_SHARED_BYTES:
        return f"the shared memory is over the {MAX_SHARED_BYTES:,} bytes that a block may have by default"
    return ""


def _too_few_blocks(setup: Setup, target: Target, blocks: int) -> str:
    gpu = target if target.multiprocessors else smallest_gpu(target)
    if not gpu or not gpu.multiprocessors or blocks >= gpu.multiprocessors or MADE_UP_SIZES in setup.assumptions:
        return ""
    if gpu is target:
        return (
            f"fewer blocks than multiprocessors: {gpu.multiprocessors - blocks} of {gpu.multiprocessors} have no work"
        )
    return f"fewer blocks than multiprocessors: even the {gpu.name} has {gpu.multiprocessors}"
