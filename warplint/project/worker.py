"""One worker process, from both ends of its pipes.

`multiprocessing` would run the caller's `__main__` again and import from its folder, and its pools do not outlive a
crash.
"""

from __future__ import annotations

import gc
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO, Any

from warplint.project.workers import GC_THRESHOLD
from warplint.streams import private_stdout

_FRAMES = 1000
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import main; main()"


class Worker:
    def __init__(self, may_fork: bool, others: Iterable[Worker]) -> None:
        self._work: object = None
        self._wait: Callable[[], int]
        if may_fork and threading.active_count() == 1:  # a fork would inherit the locks that other threads hold
            self._fork(others)
        else:
            self._start()

    def call(self, work: Callable[[str], Any], item: str) -> Any:
        """The answer, or the exception that stood in its way."""
        try:
            pickle.dump((None if work is self._work else work, item), self._requests)
            self._requests.flush()
            self._work = work
            return pickle.load(self._answers)
        except Exception as error:
            return error

    def stop(self) -> str:
        """Ends the process if it still runs, and says how it ended."""
        with suppress(OSError):
            self._kill()
        status = 0
        with suppress(ChildProcessError):  # whoever started us may have set SIGCHLD to be ignored
            status = self._wait()
        for pipe in (self._requests, self._answers):
            with suppress(OSError):
                pipe.close()
        names = {-each.value: each.name for each in signal.Signals}
        return f"its process ended with {names.get(status, f'status {status}')}"

    def _fork(self, others: Iterable[Worker]) -> None:
        (take_request, give_request), (take_answer, give_answer) = os.pipe(), os.pipe()
        gc.freeze()  # so that the child's collections leave the shared pages alone
        if not (child := os.fork()):
            try:  # with another worker's pipes open here, it would never see this one's parent go
                inherited = [pipe.fileno() for other in others for pipe in (other._requests, other._answers)]
                for descriptor in (give_request, take_answer, *inherited):
                    os.close(descriptor)
                _serve(open(take_request, "rb"), open(give_answer, "wb"))
            finally:
                os._exit(1)
        os.close(take_request)
        os.close(give_answer)
        self._requests: IO[bytes] = open(give_request, "wb")
        self._answers: IO[bytes] = open(take_answer, "rb")
        self._kill: Callable[[], None] = lambda: os.kill(child, signal.SIGKILL)
        self._wait = lambda: os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    def _start(self) -> None:
        from subprocess import PIPE, Popen

        process = Popen([sys.executable, "-P", "-c", _START, *_import_path()], stdin=PIPE, stdout=PIPE)
        assert process.stdin and process.stdout
        self._requests, self._answers = process.stdin, process.stdout
        self._kill, self._wait = process.kill, process.wait


def _import_path() -> list[str]:
    """The caller's, without its working directory and its script's folder, where the checked project may be."""
    script = getattr(sys.modules.get("__main__"), "__file__", None) or ""
    unsafe = {os.path.realpath(os.curdir), os.path.dirname(os.path.realpath(script)) if script else None}
    return [folder for folder in map(str, sys.path) if os.path.realpath(folder) not in unsafe]


def main() -> None:
    try:
        _serve(sys.stdin.buffer, private_stdout())
    finally:
        os._exit(1)


def _serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    """Ends with an exception when the other end goes."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.stdout = sys.stderr  # what a rule prints must not mix with the output
    gc.set_threshold(GC_THRESHOLD)
    sys.setrecursionlimit(_depth() + _FRAMES)  # the same room in every worker, however it was started
    work: Any = None
    while True:
        new_work, item = pickle.load(requests)
        work = new_work or work
        answers.write(pickle.dumps(work(item)))
        answers.flush()


def _depth() -> int:
    frame, depth = sys._getframe().f_back, 0
    while frame:
        frame, depth = frame.f_back, depth + 1
    return depth
