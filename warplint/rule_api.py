"""All that a rule may import. A rule is a function from a `Subject` to `Report`s, wrapped in a `Rule`."""

from warplint import terms
from warplint.executor.coverage import Writer, unwritten
from warplint.executor.inputs import Choice, exposed, inputs_of
from warplint.executor.prover import forced_equal
from warplint.executor.replay import Meeting, Run, Seen
from warplint.executor.sampling import Sample, fullest, replayed_requests, samples
from warplint.executor.search import LARGE, Example, Twins, twins_of
from warplint.executor.semantics import shuffle_source
from warplint.executor.subject import Subject
from warplint.executor.trace import Access, Barrier, Branch, Event, Exit, WarpCall
from warplint.hardware import limits, memory
from warplint.host.binding import dimensions, substituted
from warplint.ir.arrays import Buffer, Index, View
from warplint.ir.ops import Block, Code, Op, Site, loops_around
from warplint.ir.syntax import Span
from warplint.ir.values import sources_of
from warplint.registry import Rule
from warplint.report import Report
from warplint.results import ThreadId, Witness
from warplint.terms import Int, Kind, Role, Symbol, Term, Trait, Truth

__all__ = [
    "LARGE", "Access", "Barrier", "Block", "Branch", "Buffer", "Choice", "Code", "Event", "Example", "Exit", "Index",
    "Int", "Kind", "Meeting", "Op", "Report", "Role", "Rule", "Run", "Sample", "Seen", "Site", "Span", "Subject",
    "Symbol", "Term", "ThreadId", "Trait", "Truth", "Twins", "View", "WarpCall", "Witness", "Writer", "dimensions",
    "exposed", "forced_equal", "fullest", "inputs_of", "limits", "loops_around", "memory", "replayed_requests",
    "samples", "shuffle_source", "sources_of", "substituted", "terms", "twins_of", "unwritten",
]  # fmt: skip
