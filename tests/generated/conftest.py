import os
from collections.abc import Callable

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings

from .kernels import programs


@pytest.fixture
def generate() -> Callable[[int], list[str]]:
    """Distinct programs: as many as a test asks for, times WARPLINT_GENERATED_SCALE, from WARPLINT_GENERATED_SEED."""

    def some(count: int) -> list[str]:
        count *= int(os.environ.get("WARPLINT_GENERATED_SCALE", "1"))
        sources: dict[str, None] = {}

        @seed(int(os.environ.get("WARPLINT_GENERATED_SEED", "0")))
        @settings(max_examples=count, phases=[Phase.generate], deadline=None, suppress_health_check=list(HealthCheck))
        @given(programs())
        def collect(source: str) -> None:
            sources[source] = None

        collect()
        return list(sources)

    return some
