"""The mask of a warp operation does not match the lanes that make the call.

Every live lane that a mask names must make the same call, the caller must be among them, and a shuffle may use a value
only from a lane that takes part. Anything else is undefined: the call may hang, or return a stale value.

## Wrong

```python
from numba import cuda


@cuda.jit
def warp_sums(x, total):
    i = cuda.grid(1)
    if i < x.size:
        value = x[i]
        for distance in (16, 8, 4, 2, 1):
            value += cuda.shfl_down_sync(0xFFFFFFFF, value, distance)
        if cuda.laneid == 0:
            cuda.atomic.add(total, 0, value)
```

## Right

```python
from numba import cuda


@cuda.jit
def warp_sums(x, total):
    i = cuda.grid(1)
    value = x[i] if i < x.size else 0.0
    for distance in (16, 8, 4, 2, 1):
        value += cuda.shfl_down_sync(0xFFFFFFFF, value, distance)
    if cuda.laneid == 0:
        cuda.atomic.add(total, 0, value)
```

## Limits

A named lane that has ended, or ends without doing anything more, is not waited for. A value from an absent lane is
reported only if it changes what the kernel stores. Masks from `match_any_sync` or from memory are taken to be right.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from warplint.rule_api import (
    Access,
    Barrier,
    Code,
    Example,
    Int,
    Meeting,
    Op,
    Report,
    Rule,
    Run,
    Seen,
    Subject,
    Term,
    ThreadId,
    Trait,
    Truth,
    Twins,
    WarpCall,
    limits,
    shuffle_source,
    sources_of,
    substituted,
    terms,
    twins_of,
)

_STALE_VALUES = (7919, -7919)
_HELP = "let the whole warp make the call, with a neutral value in idle lanes; or take the mask from `ballot_sync`"


def check(subject: Subject) -> Iterator[Report]:
    for call in subject.trace.of(WarpCall):
        if "mask" not in subject.reported and not terms.traits_of(call.mask) & Trait.UNKNOWN:
            with subject.asking(call.site):
                yield from _Call(subject, call).reports()


class _Call:
    def __init__(self, subject: Subject, call: WarpCall) -> None:
        self.subject, self.call = subject, call
        rank = subject.trace.rank
        self.twins = twins_of(subject.trace.thread_symbols)
        self.lane, warp = terms.modulo(rank, limits.WARP), terms.floor_div(rank, limits.WARP)
        self.other_lane = terms.substitute(self.lane, self.twins)
        self.same_warp = terms.equal(warp, terms.substitute(warp, self.twins))
        self.first_rank = warp * limits.WARP

    def _names(self, members: Any, lane: Int, twins: Twins) -> Truth | None:
        """Whether a mask has the bit of the thread that `twins` make, in `lane`. None if data decides."""
        if not isinstance(members, Term):
            runs = [
                list(run) for named, run in groupby(range(limits.WARP), lambda bit: int(members) >> bit & 1) if named
            ]
            return terms.any_of(
                *(terms.all_of(terms.at_least(lane, run[0]), terms.at_most(lane, run[-1])) for run in runs)
            )
        if members in self.subject.trace.ballots:
            voted: Truth = substituted(self.subject.trace.ballots[members], twins)
            return voted
        if members.traits:
            return None
        return terms.any_of(
            *(
                terms.all_of(terms.equal(lane, bit), terms.truth(terms.bit_and(members, 1 << bit)))
                for bit in range(limits.WARP)
            )
        )

    def _find(self, condition: Truth) -> Example | None:
        choice = self.subject.inputs.for_guards(self.call.mask)
        return self.subject.search.find(terms.all_of(self.call.mask, condition), [choice])

    def reports(self) -> Iterator[Report]:
        call = self.call
        names_caller, names_other = (
            self._names(call.members, self.lane, {}),
            self._names(call.members, self.other_lane, self.twins),
        )
        if names_caller is None or names_other is None:
            return
        absent = terms.negate(substituted(call.mask, self.twins))
        uniform = terms.symbols_of(call.mask).isdisjoint(self.subject.trace.thread_symbols)
        found = self._unnamed_caller(names_caller) or (
            None if uniform else self._live_absentee(terms.all_of(self.same_warp, names_other, absent))
        )
        if not found and call.op.data.startswith("shfl"):
            found = self._stale_value(terms.any_of(False if uniform else absent, terms.negate(names_other)))
        yield from [found] if found else []

    def _meetings(self, example: Example, *also: Op) -> Iterator[tuple[Run, Meeting]]:
        for run in self.subject.replays(example, [self.call.op, *also], self.subject.warp_of(example.thread())):
            yield from ((run, meeting) for meeting in run.meetings if meeting.op is self.call.op)

    def _is_named(self, thread: ThreadId, members: Any) -> bool:
        return bool(int(members) >> self.subject.rank(thread) % limits.WARP & 1)

    def _unnamed_caller(self, names_caller: Truth) -> Report | None:
        if (example := self._find(terms.negate(names_caller))) is None:
            return None
        for _, meeting in self._meetings(example):
            if unnamed := [thread for thread, args in meeting.arrived.items() if not self._is_named(thread, args[0])]:
                return self._report(
                    "the mask leaves out lanes that make this call",
                    "name every lane that gets here",
                    example,
                    unnamed,
                    meeting,
                )
        return self._report("the mask leaves out lanes that make this call", "", example, [], None)

    def _live_absentee(self, named_but_absent: Truth) -> Report | None:
        call = self.call
        events = [
            each
            for each in self.subject.trace.events
            if isinstance(each, Access | Barrier | WarpCall) and each.number > call.number
        ]
        later = {
            substituted(each.mask, self.twins | twins_of(each.rounds)): each.op
            for each in reversed(events)
            if not (call.op.data == each.op.data == "sync")
        }
        if (example := self._find(terms.all_of(named_but_absent, terms.any_of(*later)))) is None:
            return None
        for run, meeting in self._meetings(example, *later.values()):
            members = next(iter(meeting.arrived.values()))[0]
            busy = {seen.thread for seen in run.accesses if seen.position > meeting.position}
            live = [
                thread
                for thread, where in meeting.elsewhere.items()
                if self._is_named(thread, members) and (thread in busy or isinstance(where, Op))
            ]
            if live:
                return self._report(
                    "the mask names live lanes that do not make this call", _HELP, example, live, meeting
                )
        return None

    def _stale_value(self, not_taking_part: Truth) -> Report | None:
        subject, call = self.subject, self.call
        source = shuffle_source(call.op.data, self.lane, terms.as_int(call.operand))
        x, y, z = subject.setup.threads
        no_thread = x * y * z % limits.WARP != 0 and terms.all_of(
            terms.at_least(self.first_rank + source, x * y * z), terms.less(source, limits.WARP)
        )
        from_other = terms.all_of(self.same_warp, terms.equal(self.other_lane, source), not_taking_part)
        if terms.traits_of(source) or (example := self._find(terms.any_of(from_other, no_thread))) is None:
            return None
        watched = [call.op, *subject.graph.having(Code.SET, Code.ATOMIC)]

        def runs(stale: int) -> Iterator[Run]:
            def tamper(where: Seen | Op, value: Any) -> Any:
                return stale if where is call.op else value

            return subject.replays(example, watched, subject.warp_of(example.thread()), with_values=True, tamper=tamper)

        for one, other in zip(*map(runs, _STALE_VALUES), strict=False):
            if one.stored("global") != other.stored("global"):
                for meeting in one.meetings:
                    lanes = {subject.rank(thread) % limits.WARP: args for thread, args in meeting.arrived.items()}
                    sources = {
                        thread: shuffle_source(call.op.data, subject.rank(thread) % limits.WARP, int(args[2]))
                        for thread, args in meeting.arrived.items()
                    }
                    readers = [
                        thread
                        for thread, lane in sources.items()
                        if isinstance(lane, int)
                        and 0 <= lane < limits.WARP
                        and not (lane in lanes and int(meeting.arrived[thread][0]) >> lane & 1)
                    ]
                    if readers:
                        return self._report(
                            "this shuffle takes a value from a lane that does not take part, and the value is used",
                            "let the whole warp make the call, with a neutral value in the idle lanes",
                            example,
                            readers,
                            meeting,
                        )
        return None

    def _report(
        self, message: str, help_text: str, example: Example, at_fault: list[ThreadId], meeting: Meeting | None
    ) -> Report:
        members = next(iter(meeting.arrived.values()))[0] if meeting else 0
        return Report(
            self.call.site,
            message,
            label=f"the mask is {int(members) & 0xFFFFFFFF:#010x}, and {len(meeting.arrived)} lanes call"
            if meeting
            else "",
            help=help_text,
            witness=self.subject.witness(example, at_fault or [example.thread()], meeting.arrived if meeting else ()),
            confirmed=meeting is not None,
            related=[(span, "the mask is set here") for span in sources_of(self.call.members)[-1:]],
            cause="mask",
        )


RULE = Rule("warp-mask-mismatch", "error", "correctness", check)
