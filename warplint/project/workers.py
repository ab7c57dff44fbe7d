"""Decides where a batch of work runs, here or in worker processes, and shares it out."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from warplint.project.worker import Worker

Answer = TypeVar("Answer")

GC_THRESHOLD = 200_000  # an analysis makes many objects and few cycles
# The seconds of work that are worth one more process. A fork inherits what is already imported.
_WORTH_A_FORK = 0.1
_WORTH_A_START = 1.0
_kept: list[Worker] | None = None


class Crash(Exception):
    """A worker ended without an answer. The message says how."""


@contextmanager
def isolating() -> Iterator[None]:
    """For a program that owns its process: all work runs in workers, which may be forks, and stay to the end."""
    global _kept
    workers: list[Worker] = []
    _kept = workers
    try:
        yield
    finally:
        _kept = None
        _stop(workers)


def run_all(
    work: Callable[[str], Answer], items: Sequence[str], jobs: int, seconds: float
) -> Iterator[tuple[str, Answer | Crash]]:
    """Each item with its answer, as they come. `work` is pickled once a worker; `seconds` is a guess at the whole."""
    may_fork = _kept is not None and sys.platform == "linux"
    count = min(jobs, len(items), 1 + int(seconds / (_WORTH_A_FORK if may_fork else _WORTH_A_START)))
    if not items or (_kept is None and count <= 1):
        yield from ((item, work(item)) for item in items)
        return
    workers = [] if _kept is None else _kept
    try:
        yield from _share_out(work, list(reversed(items)), workers, max(count, 1), may_fork)
    except BaseException:  # Ctrl-C above all
        _stop(workers)
        raise
    if workers is not _kept:
        _stop(workers)


def _share_out(
    work: Callable[[str], Any], pending: list[str], workers: list[Worker], count: int, may_fork: bool
) -> Iterator[tuple[str, Any]]:
    from queue import SimpleQueue
    from threading import Thread

    from warplint.project.worker import Worker

    # A thread waits for each answer, since not every system can wait on several pipes at once.
    done: SimpleQueue[tuple[Worker, str, Any]] = SimpleQueue()
    busy: dict[Worker, Thread] = {}

    def call(worker: Worker, item: str) -> None:
        done.put((worker, item, worker.call(work, item)))

    while pending or busy:
        while pending and len(workers) < count:
            workers.append(Worker(may_fork, others=workers))
        for worker in workers[:count]:
            if pending and worker not in busy:
                busy[worker] = Thread(target=call, args=(worker, pending.pop()), daemon=True)
                busy[worker].start()
        worker, item, answer = done.get()
        busy.pop(worker).join()
        if isinstance(answer, Exception):
            workers.remove(worker)
            ending = worker.stop()
            answer = Crash(ending if isinstance(answer, EOFError | OSError) else repr(answer))
        yield item, answer


def _stop(workers: list[Worker]) -> None:
    while workers:
        workers.pop().stop()
