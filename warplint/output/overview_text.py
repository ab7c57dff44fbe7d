"""The figures of `report` as text."""

from collections.abc import Iterator

from warplint.inspection.model import KernelFigures, KernelRun, Overview
from warplint.output.figures import VERBS, access_cost, launch_facts, launch_title, line_in, where, wrapped
from warplint.output.terminal import Palette, harmless, table

_CODE_WIDTH = 40
_FACT_WIDTH = 100


def render(overview: Overview, paint: Palette) -> str:
    kernels = ["\n".join(_kernel(kernel, paint)) + "\n" for kernel in overview.kernels]
    return "\n".join(kernels) or "No kernels found.\n"


def _kernel(kernel: KernelFigures, paint: Palette) -> Iterator[str]:
    yield paint("strong", harmless(f"{kernel.name} ({where(kernel.place)})"))
    if kernel.problem:
        yield harmless(f"  {'partly analysed' if kernel.runs else 'skipped'}: {kernel.problem}")
    for run in kernel.runs:
        yield f"  {paint('frame', 'launch')}: {harmless(launch_title(run.launch))}"
        facts = [
            (title * (number == 0), line)
            for title, words in launch_facts(run.launch)
            for number, line in enumerate(wrapped(harmless(words), _FACT_WIDTH))
        ]
        yield from (f"    {row}" for row in table(facts).splitlines())
        yield from _accesses(kernel, run, paint)


def _accesses(kernel: KernelFigures, run: KernelRun, paint: Palette) -> Iterator[str]:
    rows = [("line", "access", "", "a typical warp", "cost")]
    for each in run.accesses:
        code = each.code if len(each.code) <= _CODE_WIDTH else f"{each.code[: _CODE_WIDTH - 3]}..."
        cost = paint("warning", access_cost(each)) if each.costly else access_cost(each)
        line, kind = harmless(line_in(each.place, kernel.place)), f"{each.space} {VERBS[each.kind]}"
        rows.append((line, kind, harmless(code), each.lane_map.lanes, cost))
    if run.accesses:
        yield ""
        yield from (f"    {row}" for row in table([*dict.fromkeys(rows)]).splitlines())
