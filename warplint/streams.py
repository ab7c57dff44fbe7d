"""The standard streams of a process that warplint owns: the command, the server or a worker."""

import os
import sys
from typing import BinaryIO


def open_missing() -> None:
    """Put the null device in place of each standard stream that the process was started without.

    Python leaves such a stream as None, and would give its descriptor to the next file or pipe that is opened.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):  # in order: `open` takes the lowest free one
        if getattr(sys, name) is None:
            stream = open(os.devnull, mode, errors="backslashreplace")
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)


def private_stdout() -> BinaryIO:
    """Standard output, for messages alone. What a rule prints goes to standard error from now on."""
    open_missing()
    stream = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return stream
