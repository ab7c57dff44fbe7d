"""Short strings that change when a file, or some data, does."""

import os
from importlib.util import source_hash

# A second edit within one tick of the file system's clock could leave the stamp as it is. FAT's tick is the longest.
SETTLE_SECONDS = 2


def digest(content: bytes) -> str:
    """The hash that Python uses to validate bytecode. It is fast, and needs no OpenSSL to be loaded."""
    return source_hash(content).hex()


def digest_of(*parts: object) -> str:
    """For plain data that has the same `repr` in every process, and so holds no sets."""
    return digest(ascii(parts).encode())


def stamp(path: str, settled_by: float = float("inf")) -> str | None:
    """None if the file is missing, or if it was changed after `settled_by`, in seconds since the epoch."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    if status.st_mtime > settled_by or status.st_ctime > settled_by:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
