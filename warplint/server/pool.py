"""Runs jobs in other processes, so that the editor is always answered and work that is stale can be stopped."""

import asyncio
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TypeVar, TypeVarTuple, cast

from warplint.server.worker import LENGTH_BYTES, JobFailed, framed

MAX_BUSY = 4
MAX_IDLE = 2
SPARE_SECONDS = 1.0  # after a job has run this long, another process is started
GRACE_SECONDS = 1.0  # a stale job that ends this soon costs less than starting another process
# Without -P, a module in the project that is being checked could stand in for one of ours, and so be run.
_COMMAND = (sys.executable, "-P", "-c", "from warplint.server.worker import main; main()")

Answer = TypeVar("Answer")
Arguments = TypeVarTuple("Arguments")


class Pool:
    def __init__(self) -> None:
        self._idle: list[Process] = []  # the last has the warmest caches
        self._alive: set[Process] = set()
        self._calls: set[asyncio.Task[object]] = set()
        self._slots = asyncio.Semaphore(MAX_BUSY)

    async def run(self, job: Callable[[*Arguments], Answer], *arguments: *Arguments) -> Answer:
        """Raises `UsageError` or `JobFailed`. When this is cancelled, the job holds up no other."""
        async with self._slots:
            call = self._in_background(self._call(pickle.dumps((job, arguments))))
            try:
                answer = await asyncio.shield(call)
            except asyncio.CancelledError:
                asyncio.get_running_loop().call_later(GRACE_SECONDS, call.cancel)
                raise
        if isinstance(answer, Exception):
            raise answer
        return cast(Answer, answer)

    async def close(self) -> None:
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        await asyncio.gather(*map(self._stop, list(self._alive)))

    async def _call(self, request: bytes) -> object:
        for dead in [each for each in self._idle if each.returncode is not None]:
            self._idle.remove(dead)
            self._alive.discard(dead)
        worker = self._idle.pop() if self._idle else await self._start()
        assert worker.stdin and worker.stdout
        timer = asyncio.get_running_loop().call_later(SPARE_SECONDS, lambda: self._in_background(self._keep_spare()))
        try:
            worker.stdin.write(framed(request))
            length = int.from_bytes(await worker.stdout.readexactly(LENGTH_BYTES))
            answer = pickle.loads(await worker.stdout.readexactly(length))
        except asyncio.IncompleteReadError:
            status = await worker.wait()
            await self._stop(worker)
            return JobFailed(f"internal error: the analysis ended with status {status}")
        except asyncio.CancelledError:
            await self._stop(worker)
            raise
        finally:
            timer.cancel()
        self._idle.append(worker)
        if len(self._idle) > MAX_IDLE:
            await self._stop(self._idle.pop(0))
        return answer

    async def _keep_spare(self) -> None:
        """Have a process ready for the edit that comes while a long job runs."""
        if not self._idle and len(self._alive) < MAX_IDLE:
            spare = await self._start()
            self._idle.insert(0, spare)

    def _in_background(self, work: Coroutine[None, None, object]) -> asyncio.Task[object]:
        task = asyncio.create_task(work)
        self._calls.add(task)
        task.add_done_callback(self._calls.discard)
        return task

    async def _start(self) -> Process:
        worker = await asyncio.create_subprocess_exec(*_COMMAND, stdin=PIPE, stdout=PIPE)
        self._alive.add(worker)
        return worker

    async def _stop(self, worker: Process) -> None:
        self._alive.discard(worker)
        with suppress(ProcessLookupError):
            worker.kill()
        await worker.communicate(b"")  # closes the pipes as well
