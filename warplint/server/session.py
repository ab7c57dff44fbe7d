"""Keeps the findings of the open files fresh: what to check after an edit, in what order, and what to drop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, cast

from warplint.results import UsageError
from warplint.server import jobs
from warplint.server.drafts import Draft, Drafts
from warplint.server.focus import Focus, focus_of
from warplint.server.jobs import Flags, Mark, Outcome
from warplint.server.mending import mended
from warplint.server.pool import Answer, Arguments, Pool
from warplint.server.worker import JobFailed

PAUSE_SECONDS = 0.5  # between the check of the edited kernels and that of everything


class Listener(Protocol):
    def show_marks(self, path: Path) -> None: ...
    def show_wrong_settings(self, message: str) -> None: ...
    def log_failure(self, message: str) -> None: ...
    def settled(self) -> None: ...


@dataclass
class _File:
    typed: Draft | None = None  # what `sound` was made from
    sound: Draft | None = None  # the same without the edits that break its syntax
    checked: Draft | None = None  # what the next edit is compared with
    marks: list[Mark] = field(default_factory=list)
    kernels: set[str] | None = None


class Session:
    def __init__(self, drafts: Callable[[], Drafts], flags: Flags, listener: Listener) -> None:
        self._drafts, self.flags, self._listener = drafts, flags, listener
        self.pool = Pool()
        self._files: dict[Path, _File] = {}
        self._refresh: asyncio.Task[None] | None = None
        self._answers: list[tuple[object, asyncio.Task[object]]] = []

    def marks(self, path: Path) -> list[Mark]:
        return self._files[path].marks if path in self._files else []

    def restart(self, edited: Path | None = None, delay: float = 0) -> None:
        """Drop the work in hand, and check every open file again. Any of them may depend on what changed."""
        self._drop_work()
        self._files = {path: self._files.get(path) or _File() for path in self._drafts()}
        self._refresh = asyncio.create_task(self._check_all(edited, delay))

    async def ask(
        self, draft: Draft, job: Callable[[Drafts, Flags, *Arguments], Answer], *arguments: *Arguments
    ) -> Answer | None:
        """A job's answer, which is kept until anything changes. None if `draft` is edited first, or the job fails."""
        question = (job, arguments)
        while self._drafts().get(draft.path) == draft:
            task = next((task for asked, task in self._answers if asked == question), None)
            if task is None:
                task = asyncio.create_task(self._answer(job, *arguments))
                self._answers.append((question, task))
            await asyncio.wait([task])
            if not task.cancelled():
                return cast("Answer | None", task.result())
        return None

    async def close(self) -> None:
        self._drafts = dict
        self._drop_work()
        await self.pool.close()

    def _drop_work(self) -> None:
        if self._refresh:
            self._refresh.cancel()
        while self._answers:
            self._answers.pop()[1].cancel()

    async def _answer(
        self, job: Callable[[Drafts, Flags, *Arguments], Answer], *arguments: *Arguments
    ) -> Answer | None:
        try:
            return await self.pool.run(job, await self.sound_drafts(), self.flags, *arguments)
        except UsageError as error:
            self._listener.show_wrong_settings(str(error))
        except JobFailed as error:
            self._listener.log_failure(str(error))
        return None

    async def sound_drafts(self) -> Drafts:
        """The open files as they can be analysed."""
        drafts = {}
        for path, typed in self._drafts().items():
            file = self._files.setdefault(path, _File())
            if file.sound is None:
                file.typed = file.sound = file.checked = typed
            elif file.typed != typed:
                file.typed, file.sound = typed, await self.pool.run(mended, typed, file.sound)
            drafts[path] = file.sound
        return drafts

    async def _check_all(self, edited: Path | None, delay: float) -> None:
        await asyncio.sleep(delay)
        try:
            drafts = await self.sound_drafts()
        except JobFailed as error:
            self._listener.log_failure(str(error))
            return
        if edited is not None and edited in drafts:
            if await self._check_edited_kernels(edited, drafts):
                await asyncio.sleep(PAUSE_SECONDS)
            await self._check([edited], drafts)
        if others := [path for path in drafts if path != edited]:
            await self._check(others, drafts)
        self._listener.settled()

    async def _check_edited_kernels(self, path: Path, drafts: Drafts) -> bool:
        """Give a quick first answer, unless that would be as much work as the whole file."""
        file, draft = self._files[path], drafts[path]
        if file.checked in (None, draft):
            if file.kernels is not None:  # the edit was half-typed, so the findings have only moved
                self._listener.show_marks(path)
            return draft != file.typed
        assert file.checked
        focus = focus_of(draft, file.checked, file.kernels)
        if not focus.kernels or focus.kernels == file.kernels:
            return False
        try:
            outcome = (await self.pool.run(jobs.checked, [path], drafts, self.flags, focus.kernels))[path]
        except (UsageError, JobFailed):
            return False  # the check of the whole file meets it again, and says so
        kept = [mark for mark in file.marks if not _is_in(focus, mark, draft)]
        file.marks, file.checked = kept + [mark for mark in outcome.marks if _is_in(focus, mark, draft)], draft
        self._listener.show_marks(path)
        return True

    async def _check(self, paths: Collection[Path], drafts: Drafts) -> None:
        try:
            outcomes = await self.pool.run(jobs.checked, list(paths), drafts, self.flags)
        except (UsageError, JobFailed) as error:
            if len(paths) > 1:  # one file's failure never stops the others
                for path in paths:
                    await self._check([path], drafts)
            elif isinstance(error, UsageError):
                self._listener.show_wrong_settings(str(error))
            else:
                self._listener.log_failure(f"{min(paths)}: {error}")
            return
        for path, outcome in outcomes.items():
            self._accept(drafts[path], outcome)

    def _accept(self, draft: Draft, outcome: Outcome) -> None:
        file = self._files[draft.path]
        file.marks, file.kernels, file.checked = outcome.marks, outcome.kernels, draft
        for message in outcome.failures:
            self._listener.log_failure(message)
        self._listener.show_marks(draft.path)


def _is_in(focus: Focus, mark: Mark, draft: Draft) -> bool:
    """Whether the check of the edited kernels has the say on a mark. So it has on those whose line is gone."""
    texts = [buffer.text for buffer in draft.buffers if buffer.uri == mark.spot.uri]
    spot = mark.spot.moved_to(texts[0]) if texts else None
    return spot is None or (mark.finding.kernel in focus.kernels and focus.holds(spot))
