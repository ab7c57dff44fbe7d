"""What a rule yields."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from warplint.ir.ops import Site
from warplint.ir.syntax import Span
from warplint.results import Witness


@dataclass
class Report:
    site: Site
    message: str  # what is wrong
    label: str = ""  # stands under the marked code
    help: str = ""  # what to do
    witness: Witness | None = None
    confirmed: bool = True
    notes: list[str] = field(default_factory=list)  # why it matters
    related: list[tuple[Span, str]] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    cause: Hashable = None  # reports of one rule and kernel with equal causes become one finding
    origins: tuple[Span, ...] = ()  # where a wrong value comes from; one finding covers all kernels that share the last
