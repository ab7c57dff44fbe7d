"""The figures of `report` as one page that needs no other file and runs no script."""

import re
from collections.abc import Iterator, Sequence
from html import escape

from warplint.checker import relative
from warplint.inspection.model import KernelFigures, KernelRun, Lane, Overview, WarpAccess
from warplint.output.figures import REACH_WORDS, VERBS, access_cost, launch_facts, launch_title, point, where
from warplint.output.terminal import harmless
from warplint.output.wording import count, headline
from warplint.results import Finding, Place

_COLOURS = "#3b75c4 #e69f00 #1f9e77 #cc79a7 #6cc3ef #d5541e #8a63c9 #a8b832".split()
_STYLE = """
:root { color-scheme: light dark; --line: #8884; --soft: #8881; --dim: light-dark(#59636e, #9aa4af);
  --error: light-dark(#b3261e, #ff8a80); --warning: light-dark(#8a5a00, #f2c14e); }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin: 2.5rem 0 .25rem; padding-top: 1rem; border-top: 1px solid var(--line); }
h2 small, dt, .dim, .number { color: var(--dim); font-weight: normal; }
h3 { font-size: 1rem; margin: 1rem 0 .5rem; }
code, .row, .lanes { font: 13px/1.6 ui-monospace, monospace; }
table { border-collapse: collapse; } th, td { text-align: left; padding: .15rem 1.5rem .15rem 0; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 1.5rem; margin: 0 0 1rem; } dd { margin: 0; }
.source, .wide { overflow-x: auto; }
.source { border: 1px solid var(--line); border-radius: 6px; padding: .5rem 0; margin-bottom: .75rem; }
.row { white-space: pre; } .row abbr { text-underline-offset: 3px; }
.number { display: inline-block; width: 3rem; margin-right: 1rem; text-align: right; user-select: none; }
.note { display: flex; flex-wrap: wrap; gap: 0 1rem; align-items: center; margin: 2px 1rem 2px 4rem;
  padding: .15rem .6rem; background: var(--soft); border-left: 3px solid var(--line); font-size: 13px; }
.error { border-color: var(--error); } .warning { border-color: var(--warning); }
.error b { color: var(--error); } .warning b { color: var(--warning); }
.lanes { display: inline-flex; gap: 1px; vertical-align: middle; }
.lanes i { width: 10px; height: 14px; box-sizing: border-box; background: var(--dim); }
.lanes .idle { background: none; border: 1px solid var(--line); } .lanes .none { background: none; }
""" + "".join(f".lanes .u{at} {{ background: {colour}; }}" for at, colour in enumerate(_COLOURS))
_LEGEND = (
    "Each row of squares is one typical warp. A filled square is an active lane; neighbours of one colour hit the same "
    "sector of global memory, or the same bank of shared memory. Point at a lane for its "
    "index, and at an underlined name for the threads that agree on it."
)


def render(overview: Overview, findings: Sequence[Finding]) -> str:
    page = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
        f"<title>warplint report</title><style>{_STYLE}</style></head><body><h1>warplint report</h1>",
        f"<p>{count(len(overview.kernels), 'kernel')}, {count(len(findings), 'finding')}.</p>",
        *(f'<p class="error"><b>{_text(where(it.place))}</b>: {_text(it.message)}</p>' for it in overview.errors),
        *_contents(overview, findings),
    ]
    for number, kernel in enumerate(overview.kernels):
        page.append(f'<h2 id="k{number}">{_text(kernel.name)} <small>{_text(where(kernel.place))}</small></h2>')
        page += [f'<p class="warning"><b>Incomplete</b>: {_prose(kernel.problem)}</p>'] if kernel.problem else []
        for run in kernel.runs:
            page += _run(kernel, run, _own(findings, kernel))
    return "\n".join([*page, "</body></html>\n"])


def _text(words: str) -> str:
    return escape(harmless(words.replace("\t", "    ")))


def _prose(words: str) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", _text(words))


def _line(place: Place) -> tuple[str, int, int]:
    return relative(place).path, place.cell, place.line


def _own(findings: Sequence[Finding], kernel: KernelFigures) -> list[Finding]:
    lines = {_line(Place(part.path, part.cell, at)) for part in kernel.code for at in part.numbers}
    lines |= {_line(run.launch.place) for run in kernel.runs if run.launch.place}
    return [
        each
        for each in findings
        if each.kernel == kernel.name and any(it and _line(it) in lines for it in (each.place, each.launch))
    ]


def _contents(overview: Overview, findings: Sequence[Finding]) -> Iterator[str]:
    if not overview.kernels:
        return
    yield '<div class="wide"><table><tr><th>kernel<th>launch<th>occupancy<th>costly accesses<th>findings'
    for number, kernel in enumerate(overview.kernels):
        for run in kernel.runs or [None]:
            yield f'<tr><td><a href="#k{number}">{_text(kernel.name)}</a>'
            if run:
                least = "&ge; " * (run.launch.target == "any" and run.launch.occupancy.fraction < 1)
                yield f"<td>{_text(launch_title(run.launch))}<td>{least}{run.launch.occupancy.fraction:.0%}"
                yield f"<td>{sum(each.costly for each in run.accesses)}<td>{len(_own(findings, kernel))}"
    yield f'</table></div><p class="dim">{_LEGEND}</p>'


def _run(kernel: KernelFigures, run: KernelRun, findings: list[Finding]) -> Iterator[str]:
    yield f"<h3>Launch: {_text(launch_title(run.launch))}</h3><dl>"
    yield from (f"<dt>{title}<dd>{_prose(words)}" for title, words in launch_facts(run.launch))
    yield "</dl>"
    notes: dict[object, list[str]] = {}
    for access in run.accesses:
        notes.setdefault(_line(access.place), []).append(_access(access, run))
    for finding in findings:
        notes.setdefault(_line(finding.place), []).append(_finding(finding))
    for part in kernel.code:
        yield '<div class="source">'
        if (part.path, part.cell) != (kernel.place.path, kernel.place.cell):
            yield f'<div class="row dim">  {_text(where(Place(part.path, part.cell, part.first)))}</div>'
        for number, text in zip(part.numbers, part.lines, strict=True):
            line = _line(Place(part.path, part.cell, number))
            yield f'<div class="row"><span class="number">{number}</span>{_source(text, line, kernel)}</div>'
            yield from notes.pop(line, [])
        yield "</div>"
    for place in (each.place for each in findings if _line(each.place) in notes):  # those on host code
        yield f'<div class="source"><div class="row dim">  {_text(where(place))}</div>'
        yield f'<div class="row"><span class="number">{place.line}</span>{_text(place.text)}</div>'
        yield from (*notes.pop(_line(place)), "</div>")


def _source(text: str, line: tuple[str, int, int], kernel: KernelFigures) -> str:
    parts, done = [], 0
    for each in kernel.variables:
        start, end = each.place.column - 1, each.place.end_column - 1
        if each.place.line == line[2] and _line(each.place) == line and text[start:end] == each.name and start >= done:
            parts += [
                _text(text[done:start]),
                f'<abbr title="{REACH_WORDS[each.same_across]}">{_text(each.name)}</abbr>',
            ]
            done = end
    return "".join(parts) + _text(text[done:])


def _finding(finding: Finding) -> str:
    words = "; ".join(filter(None, [headline(finding), finding.label, finding.help]))
    title = f"{finding.severity}[{finding.rule}]"
    return f'<div class="note {finding.severity}"><span><b>{_text(title)}</b> {_prose(words)}</span></div>'


def _access(access: WarpAccess, run: KernelRun) -> str:
    lanes = {each.lane: each for each in access.lanes}
    units = list(dict.fromkeys(each.unit for each in access.lanes))
    squares = "".join(_square(access, mark, lanes.get(at), units) for at, mark in enumerate(access.lane_map.lanes))
    which = f"warp {access.lane_map.warp} of block {point(access.block, run.launch.grid)}"
    return (
        f'<div class="note{" warning" * access.costly}">'
        f'<span class="lanes" role="img" aria-label="{which}: {access.lane_map.lanes}">{squares}</span>'
        f"<span>{access.space} {VERBS[access.kind]} <code>{_text(access.code)}</code></span>"
        f'<b>{_text(access_cost(access))}</b><span class="dim">{which}</span></div>'
    )


def _square(access: WarpAccess, mark: str, lane: Lane | None, units: list[int | None]) -> str:
    if lane is None:
        return {".": '<i class="idle"></i>', " ": '<i class="none"></i>'}.get(mark, "<i></i>")
    unit = f", {'sector' if access.space == 'global' else 'bank'} {lane.unit}" * (lane.unit is not None)
    style = f"u{units.index(lane.unit) % len(_COLOURS)}"
    return f'<i class="{style}" title="lane {lane.lane}: index {", ".join(map(str, lane.index))}{unit}"></i>'
