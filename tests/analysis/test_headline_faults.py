import pytest

from warplint.executor.solver import Solver

BARRIER = """
    @cuda.jit
    def kernel(x):
        tid = cuda.threadIdx.x
        if tid % 2 == 0:
            cuda.syncthreads()
        {otherwise}

    kernel[1, 64](cuda.to_device(np.zeros(64)))
"""
GUARDED = """
    @cuda.jit
    def clear(x):
        i = cuda.grid(1)
        if i < x.size:
            x[i] = 0

    def run(x):
        clear[x.size, {block}](x)
"""
UNGUARDED = """
    @cuda.jit
    def shift(src, dst):
        i = cuda.grid(1)
        dst[i] = src[i]
        src[i + 1] = 0

    n = {size}
    shift[(n + 255) // 256, 256](cuda.to_device(np.zeros(n)), cuda.device_array(n))
"""


@pytest.mark.parametrize("otherwise", ["", "else: cuda.syncthreads()"])
def test_a_barrier_that_even_threads_reach_alone_is_reported(rules, otherwise):
    assert set(rules(BARRIER.format(otherwise=otherwise))) == {"divergent-barrier"}


def test_a_tree_reduction_with_its_barrier_outside_the_branch_is_clean(rules):
    source = """
        @cuda.jit
        def total(x, out):
            tile = cuda.shared.array(256, float32)
            tid, i = cuda.threadIdx.x, cuda.grid(1)
            tile[tid] = x[i] if i < x.size else 0
            cuda.syncthreads()
            step = 128
            while step > 0:
                if tid < step:
                    tile[tid] += tile[tid + step]
                cuda.syncthreads()
                step //= 2
            if tid == 0:
                out[cuda.blockIdx.x] = tile[0]

        def run(x):
            blocks = math.ceil(x.size / 256)
            total[blocks, 256](x, cuda.device_array(blocks))
    """
    assert rules(source) == []


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("59", "a block of 59 threads leaves 5 lanes idle"),
        ("(4, 3, 6)", "a block of 72 threads (4 x 3 x 6) leaves 24 lanes idle"),
        ("(16, 6)", None),
    ],
)
def test_only_the_product_of_a_blocks_sides_counts(lint, block, message):
    findings = lint(GUARDED.format(block=block), select=["block-size"]).findings
    assert [finding.message for finding in findings] == [message] * bool(message)


def test_a_tail_is_found_although_the_size_that_is_passed_hides_it(lint):
    source = """
        @cuda.jit
        def scale(src, dst):
            i = cuda.grid(1)
            dst[i] = 2 * src[i]

        def run(src):
            scale[(src.size + 255) // 256, 256](src, cuda.device_array_like(src))

        run(np.zeros(1024))
    """
    (finding,) = lint(source).findings
    assert (finding.rule, finding.verdict) == ("out-of-bounds", "confirmed")
    assert finding.witness.inputs["src.shape"] == [1000]
    assert finding.witness.threads[0].block == (3, 0, 0)
    assert finding.witness.warps[0].lanes == "o" * 8 + "X" * 24


def test_a_billion_elements_take_as_many_questions_as_a_thousand(rules, monkeypatch):
    asked, solve = [], Solver.solve
    monkeypatch.setattr(Solver, "solve", lambda *arguments: asked.append(1) or solve(*arguments))
    outcomes = []
    for size in (1000, 1_000_000_008):
        asked.clear()
        outcomes.append((sorted(rules(UNGUARDED.format(size=size))), len(asked)))
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][0] == ["global-race", "out-of-bounds"]
