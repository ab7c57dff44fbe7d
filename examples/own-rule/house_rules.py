"""A block has more than 512 threads.

Our kernels use many registers, and a large block may fail to launch once one of them grows.
"""

from collections.abc import Iterator
from math import prod

from warplint.rule_api import Report, Rule, Site, Subject

LIMIT = 512


def check(subject: Subject) -> Iterator[Report]:
    launch, threads = subject.launch.span, prod(subject.setup.threads)
    if launch and subject.setup.block_is_fixed and threads > LIMIT:  # never blame a block that warplint assumed
        yield Report(Site(launch), f"a block has {threads} threads", help=f"use at most {LIMIT}")


RULE = Rule("large-block", "warning", "performance", check, scope="launch")
