"""What can be told of a file from its bytes, without parsing it."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from importlib.util import decode_source

THREAD_IDS = r"\b(?:threadIdx|blockIdx)\b|(?:cuda|cu|jit)\.grid(?:size)?\s*\("
_KERNEL_HINT = rf"{THREAD_IDS}|cuda\.jit\b|\brawkernel\b|\.grid\s*\(\s*[123]\s*\)|\.syncthreads\b".encode()
_HINT_WORDS = (b"cuda.jit", b"threadIdx", b"blockIdx", b".grid", b"rawkernel", b".syncthreads")
_CUDA_IMPORT = rb"numba(?<!\wnumba)\b[^\n]*(?:\bcuda\b|\*)"
_ONLY_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256))


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def searchable(path: str, content: bytes) -> bytes:
    """A file's code as UTF-8 with plain line ends, or none if it cannot be decoded."""
    with suppress(ValueError, SyntaxError, LookupError, TypeError, RecursionError):
        if not is_notebook(path):
            return content if content.isascii() and b"\r" not in content else decode_source(content).encode()
        cells = ["".join(cell["source"]) for cell in json.loads(content)["cells"] if cell["cell_type"] == "code"]
        return "\n".join(cells).encode(errors="replace")
    return b""


def may_define_kernels(text: bytes) -> bool:
    if not any(word in text for word in (b"cuda", b"cupyx", b"threadIdx", b"blockIdx", b".grid")):
        return False
    # The full pattern is slow, so it starts at the line of the first word that could be part of a match.
    first = min((at for word in _HINT_WORDS if (at := text.find(word)) >= 0), default=len(text))
    hint = re.compile(_KERNEL_HINT).search(text, text.rfind(b"\n", 0, first) + 1)
    return bool(hint or (b"jit" in text and re.search(_CUDA_IMPORT, text)))


def copies_to_host(text: bytes) -> bool:
    return b"copy_to_host" in text


class Words:
    """Which files hold a word. A file is read when it is first asked about."""

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._read = read
        self._listed: set[str] = set()
        self._holders: dict[bytes, list[str]] = defaultdict(list)

    def holding(self, words: Iterable[str], among: Collection[str]) -> set[str]:
        for path in set(among) - self._listed:
            for word in set(self._read(path).translate(_ONLY_WORDS).split()):
                self._holders[word].append(path)
            self._listed.add(path)
        return {path for word in words for path in self._holders.get(word.encode(), ()) if path in among}
