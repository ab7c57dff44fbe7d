import pytest

COMMENT = "# warplint: assume x.size % 256 == 0"
PROGRAM = """
    {above}
    @cuda.jit
    def clear(x):  {header}
        {inside}
        i = cuda.grid(1)  {trailing}
        x[i] = 0

    def run(x):
        {host}
        clear[(x.size + 255) // 256, 256](x)
"""
PLACES = dict.fromkeys(["above", "header", "inside", "trailing", "host"], "")


def test_without_the_fact_the_tail_is_reported(rules):
    assert rules(PROGRAM.format(**PLACES)) == ["out-of-bounds"]


@pytest.mark.parametrize("place", PLACES)
def test_the_fact_rules_the_tail_out(rules, place):
    assert rules(PROGRAM.format(**PLACES | {place: COMMENT})) == []


@pytest.mark.parametrize("place", ["inside", "host"])
def test_a_fact_that_is_too_weak_is_listed_with_the_finding(lint, place):
    (finding,) = lint(PROGRAM.format(**PLACES | {place: COMMENT.replace("256", "128") + "  # padded"})).findings
    assert finding.witness.inputs["x.shape"][0] % 256 == 128
    assert "`x.size % 128 == 0`, as a comment says" in finding.assumptions


def test_a_fact_may_name_a_parameter_that_nothing_else_reads(rules):
    source = """
        @cuda.jit
        def clear(x, n):
            # warplint: assume n % 256 == 0
            x[cuda.grid(1)] = 0

        def run(n):
            clear[(n + 255) // 256, 256](cuda.device_array(n), n)
    """
    assert rules(source) == []


def test_a_fact_about_the_threads_makes_none_of_them_leave(rules):
    source = """
        @cuda.jit
        def clear(x):
            i = cuda.grid(1)
            # warplint: assume i < x.size
            x[i] = 0
            cuda.syncthreads()

        def run(x):
            clear[(x.size + 255) // 256, 256](x)
    """
    assert rules(source) == []
