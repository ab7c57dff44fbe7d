from pathlib import Path
from textwrap import dedent

import pytest

from warplint.host.program import Program, parser_of
from warplint.host.survey import Survey
from warplint.ir.printer import show_graph, violations
from warplint.options import Options
from warplint.project.sources import Sources

FIXTURES = Path(__file__).parents[2] / "fixtures"


def graphs(path):
    sources = Sources([path], {})
    found = Survey(Program(sources, parser_of(sources), Options(())), path).find()
    return [launches[0].kernel.graph for launches in found.launches.values()]


def test_a_loop_with_a_break_becomes_blocks_and_phis(tmp_path):
    source = """
        from numba import cuda

        @cuda.jit
        def first_zero(x, out):
            k = 0
            while k < 9:
                if x[k] == 0:
                    break
                k += 1
            out[cuda.threadIdx.x] = k
    """
    (tmp_path / "k.py").write_text(dedent(source))
    (graph,) = graphs(tmp_path / "k.py")
    expected = """
        b0:
          goto b1
        b1:
          %0 = phi 0, %4
          %1 = apply < %0, 9
          if %1 b2 else b7
        b2:
          %2 = get x, %0
          %3 = apply == %2, 0
          if %3 b3 else b4
        b3:
          goto b8
        b4:
          goto b5
        b5:
          %4 = apply + %0, 1
          goto b6
        b6:
          goto b1
        b7:
          %5 = phi %0
          goto b8
        b8:
          %6 = phi %0, %5
          %7 = id ('threadIdx', 0)
          %8 = set out, %7, %6
          goto end
    """
    assert show_graph(graph) == dedent(expected).strip()


@pytest.mark.parametrize("folder", ["divergent-barrier", "shared-race", "warp-mask-mismatch"])
def test_the_fixtures_graphs_are_well_formed(folder):
    lowered = [graph for path in sorted((FIXTURES / folder).glob("*.py")) for graph in graphs(path)]
    assert len(lowered) > 10
    assert [problem for graph in lowered for problem in violations(graph)] == []


def test_the_validator_sees_a_use_before_its_definition():
    graph = graphs(min((FIXTURES / "shared-race").glob("*.py")))[0]
    graph.blocks[0].ops[-1].args.append(next(op for block in graph.blocks[::-1] for op in block.ops))
    assert violations(graph)
