"""A process that runs the calls which `pool` sends it, one at a time, until its input is closed."""

import gc
import os
import pickle
import signal
import sys
from importlib import import_module

from warplint.results import Place, UsageError
from warplint.sightings import internal_failure
from warplint.streams import private_stdout

LENGTH_BYTES = 8
JOBS_A_COLLECTION = 64


class JobFailed(Exception):
    """A fault in warplint stopped a job. The message is one line."""


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    answers = private_stdout()
    for module in ("warplint.job", "warplint.server.jobs"):  # while nobody waits
        import_module(module)
    gc.freeze()
    gc.set_threshold(50_000)  # a job makes many objects and few cycles
    done = 0
    while length := int.from_bytes(sys.stdin.buffer.read(LENGTH_BYTES)):
        answer = _answer(sys.stdin.buffer.read(length))
        try:
            answers.write(framed(answer))
            answers.flush()
        except OSError:  # the server has gone
            os._exit(0)
        if (done := done + 1) % JOBS_A_COLLECTION == 0:
            gc.collect()  # at that threshold, Python would leave old garbage for hundreds of edits


def framed(message: bytes) -> bytes:
    return len(message).to_bytes(LENGTH_BYTES) + message


def _answer(request: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(request)
        return pickle.dumps(function(*arguments))
    except UsageError as error:
        return pickle.dumps(error)
    except Exception as error:
        return pickle.dumps(JobFailed(internal_failure(Place(""), error).message))
