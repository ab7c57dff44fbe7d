"""All that a rule may import. A rule is a function from a `Subject` to `Report`s, wrapped in a `Rule`."""

from warplint import terms
from warplint.analysis import support
from warplint.analysis.compilation import (
    Compiled,
    argument_of,
    argument_types,
    code_mentions,
    compiled_nodes,
    is_certain,
)
from warplint.analysis.library_types import allocated_space, is_plain_object
from warplint.analysis.signatures import declared_signatures
from warplint.analysis.static_types import ARITHMETIC, Known, Type, of_argument
from warplint.executor.coverage import Writer, unwritten
from warplint.executor.inputs import Choice, exposed, inputs_of
from warplint.executor.prover import forced_equal
from warplint.executor.replay import Meeting, Run, Seen
from warplint.executor.sampling import Sample, fullest, replayed_requests, samples
from warplint.executor.search import LARGE, WIDE, Example, Twins, twins_of
from warplint.executor.semantics import shuffle_source
from warplint.executor.subject import Subject
from warplint.executor.trace import Access, Barrier, Branch, Event, Exit, WarpCall
from warplint.frontend.dialects import CUPY_JIT, NUMBA_CUDA
from warplint.hardware import limits, memory
from warplint.host.binding import dimensions, substituted
from warplint.host.code import HostCode
from warplint.ir import syntax
from warplint.ir.arrays import Buffer, Index, View
from warplint.ir.ops import Block, Code, Loop, Op, Site, loops_around
from warplint.ir.syntax import Span
from warplint.ir.values import External, Function, Jitted, sources_of
from warplint.registry import Rule
from warplint.report import Report
from warplint.results import ThreadId, Witness
from warplint.terms import Int, Kind, Role, Symbol, Term, Trait, Truth

__all__ = [
    "ARITHMETIC", "CUPY_JIT", "LARGE", "NUMBA_CUDA", "WIDE", "Access", "Barrier", "Block", "Branch", "Buffer", "Choice",
    "Code", "Compiled", "Event", "Example", "Exit", "External", "Function", "HostCode", "Index", "Int", "Jitted",
    "Kind", "Known", "Loop", "Meeting", "Op", "Report", "Role", "Rule", "Run", "Sample", "Seen", "Site", "Span",
    "Subject", "Symbol", "Term", "ThreadId", "Trait", "Truth", "Twins", "Type", "View", "WarpCall", "Witness", "Writer",
    "allocated_space", "argument_of", "argument_types", "code_mentions", "compiled_nodes", "declared_signatures",
    "dimensions", "exposed", "forced_equal", "fullest", "inputs_of", "is_certain", "is_plain_object", "limits",
    "loops_around", "memory", "of_argument", "replayed_requests", "samples", "shuffle_source", "sources_of",
    "substituted", "support", "syntax", "terms", "twins_of", "unwritten",
]  # fmt: skip
