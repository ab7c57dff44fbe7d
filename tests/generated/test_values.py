"""On a kernel with no fault, warplint's replay leaves the same values in memory as Numba's simulator."""

import ast
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from multiprocessing import get_context

import pytest

import warplint
from warplint.executor.memory import Memory
from warplint.executor.replay import Replay
from warplint.executor.search import Example
from warplint.executor.slicing import slice_of
from warplint.executor.subject import Subject
from warplint.ir.arrays import View
from warplint.ir.ops import Code
from warplint.registry import installed_rules
from warplint.results import ThreadId

from .faults import faults_of
from .interpreter import Launch
from .simulator import simulated

ITEM_SIZE = 8


@pytest.fixture
def subject_of(monkeypatch, tmp_path):
    """The launch of a program, as a rule is given it."""
    subjects, rules, name = [], installed_rules(), "out-of-bounds"
    monkeypatch.setitem(rules, name, replace(rules[name], check=lambda subject: subjects.append(subject) or ()))

    def find(source: str) -> Subject:
        warplint.check(sources={tmp_path / "program.py": source}, settings={"select": [name]}, cache=False)
        return subjects.pop()

    return find


@pytest.fixture
def simulator(monkeypatch):
    """A process of its own, since Numba reads the switch once, when it is imported."""
    monkeypatch.setenv("NUMBA_ENABLE_CUDASIM", "1")
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        yield process


def replayed(subject: Subject, launch: Launch) -> dict[str, dict[tuple[int, ...], int]]:
    example = Example({}, subject.trace)
    memory = Memory(example, 0, set())
    keys = {}
    for parameter, view in subject.setup.arguments.items():
        if isinstance(view, View):
            initial = launch.arguments[parameter.data].initial
            keys[parameter.data] = {cell: (view.buffer, None, at * ITEM_SIZE) for at, cell in enumerate(initial)}
            memory.cells.update({key: initial[cell] for cell, key in keys[parameter.data].items()})
    watched = [*subject.graph.having(Code.SET, Code.ATOMIC), *subject.barriers]
    part = slice_of(subject.graph, subject.trace, watched, with_values=True)
    blocks, threads = (list(product(*map(range, (*sizes, 1)))) for sizes in (launch.grid, launch.block))
    replay = Replay(subject.setup, example, part, watched, memory, every_round=True)
    assert not replay.play([ThreadId(*ids) for ids in product(blocks, threads)]).cut_short
    return {name: {cell: memory.cells[key] for cell, key in cells.items()} for name, cells in keys.items()}


def test_the_replay_computes_what_the_simulator_does(generate, subject_of, simulator):
    sources = generate(40)
    clean = [source for source in sources if not faults_of(source)]
    assert len(clean) >= len(sources) / 4
    for number, source in enumerate(clean):
        launch = Launch(ast.parse(source), flags=(number % 2, number // 2 % 2))
        expected = simulator.submit(simulated, source, launch.flags).result()
        assert {name: launch.arguments[name].cells for name in expected} == expected, f"the tests' own run of\n{source}"
        assert replayed(subject_of(source), launch) == expected, source
    print(f"\nthe same values in {len(clean)} clean kernels")
