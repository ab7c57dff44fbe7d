"""Times the language server from an edit inside a kernel to fresh diagnostics, against flake8 on the same file.

The edits go round the file's kernels in turn, with no debounce. Each puts in a new statement, so no text is seen twice.
Ten times in the run the typing stops and the server checks the whole file. Once it is idle, its memory is read from
Linux's /proc, workers included, and flake8 is timed. The file is only read.
"""

import argparse
import ast
import asyncio
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from warplint import check

TARGET = 0.5  # of flake8's median time, at the 95th percentile
PAUSES = 10
FLAKE8_RUNS = 3  # in each pause


class Typist(LanguageClient):
    def __init__(self, path: Path) -> None:
        super().__init__("benchmark", "1")
        self._uri, self._original = path.as_uri(), path.read_text("utf-8").split("\n")
        self._lines = list(self._original)
        self._published: asyncio.Queue[types.PublishDiagnosticsParams] = asyncio.Queue()
        self.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: self._published.put_nowait(params))

    async def open(self) -> list[str]:
        await self.start_io(sys.executable, "-P", "-m", "warplint", "server")
        capabilities = types.ClientCapabilities()
        await self.initialize_async(types.InitializeParams(capabilities, initialization_options={"debounceMs": 0}))
        self.initialized(types.InitializedParams())
        item = types.TextDocumentItem(self._uri, "python", 0, "\n".join(self._lines))
        self.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return await self._findings(0)

    async def edit(self, version: int, before: ast.stmt) -> list[str]:
        line = before.lineno - 1
        self._lines[line] = f"{' ' * before.col_offset}edit_{version} = {version}\n{self._original[line]}"
        change = types.TextDocumentContentChangeWholeDocument("\n".join(self._lines))
        document = types.VersionedTextDocumentIdentifier(version, self._uri)
        self.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        return await self._findings(version)

    async def quit(self) -> None:
        await self.shutdown_async(None)
        self.exit(None)
        await self.stop()  # type: ignore[no-untyped-call]

    async def megabytes_when_idle(self) -> int:
        before: list[list[str]] = []
        while before != (ticks := [stat.rpartition(")")[2].split()[11:13] for stat in self._proc("stat")[1:]]):
            before = ticks
            await asyncio.sleep(1)
        return sum(int(status.partition("VmRSS:")[2].split()[0]) for status in self._proc("status")) // 1024

    def _proc(self, name: str) -> list[str]:
        """A file of /proc for the server, and then for each of its workers."""
        assert self._server
        server = self._server.pid
        workers = Path(f"/proc/{server}/task/{server}/children").read_text().split()
        return [Path(f"/proc/{pid}/{name}").read_text() for pid in (server, *workers)]

    async def _findings(self, version: int) -> list[str]:
        while (params := await self._published.get()).version != version:
            pass
        return [each.message.partition("\n")[0] for each in params.diagnostics]


def kernels_of(path: Path) -> list[ast.FunctionDef]:
    lines = {kernel.place.line for kernel in check(path, cache=False).kernels}
    nodes = ast.walk(ast.parse(path.read_bytes()))
    return [node for node in nodes if isinstance(node, ast.FunctionDef) and node.lineno in lines]


def flake8_seconds(path: Path) -> float:
    command = [sys.executable, "-P", "-m", "flake8", "--isolated", "--exit-zero", str(path)]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


async def measure(path: Path, edits: int) -> bool:
    kernels, typist = kernels_of(path), Typist(path)
    expected = await typist.open()
    seconds: dict[str, list[float]] = defaultdict(list)
    peer, memory = [], {0: await typist.megabytes_when_idle()}
    for version in range(1, edits + 1):
        kernel, start = kernels[version % len(kernels)], time.perf_counter()
        found = await typist.edit(version, kernel.body[-1])
        seconds[kernel.name].append(time.perf_counter() - start)
        if found != expected:
            sys.exit(f"an edit of {kernel.name} that means nothing changed the findings: {found}")
        if version % max(edits // PAUSES, 1) == 0:
            memory[version] = await typist.megabytes_when_idle()
            peer += [flake8_seconds(path) for _ in range(FLAKE8_RUNS)]
    await typist.quit()

    flake8 = statistics.median(peer)
    percentiles = statistics.quantiles([each for own in seconds.values() for each in own], n=100, method="inclusive")
    rows = {"median": percentiles[49], "95th percentile": percentiles[94]}
    rows |= {f"  median in {name}": statistics.median(own) for name, own in seconds.items()}
    print(f"flake8: {flake8 * 1000:.0f} ms, the median of {len(peer)} runs")
    for title, value in rows.items():
        print(f"{title}: {value * 1000:.0f} ms, {value / flake8:.2f} of flake8")
    print("MiB after so many edits:", ", ".join(f"{count}: {size}" for count, size in memory.items()))
    return percentiles[94] <= TARGET * flake8


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a Python file with kernels")
    parser.add_argument("--edits", type=int, default=1000, help="default: 1000")
    arguments = parser.parse_args()
    sys.exit(0 if asyncio.run(measure(arguments.file.resolve(), arguments.edits)) else 1)
