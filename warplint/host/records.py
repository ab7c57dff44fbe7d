"""The standard library's bags of named values: named tuples, namespaces, and the options that argparse reads."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from warplint import terms
from warplint.host.objects import MISSING, Table
from warplint.ir.values import External, Namespace, Unknown, Value
from warplint.terms import Role

if TYPE_CHECKING:
    from warplint.host.calls import Calls


@dataclass(eq=False)
class Record(Namespace):
    table: Table
    is_tuple: bool = False

    def lookup(self, name: str) -> Value:
        return self.table.get(name, Unknown(f"options.{name}"))


@dataclass(frozen=True)
class RecordType:
    fields: tuple[str, ...]

    def make(self, args: list[Value], keywords: dict[str, Value]) -> Record:
        given = dict(zip(self.fields, args, strict=False)) | keywords
        return Record({name: given.get(name, Unknown(name)) for name in self.fields}, is_tuple=True)


@dataclass(eq=False)
class Parser:
    defaults: Table = field(default_factory=dict)


def named_tuple(run: Calls, _: Value, fields: Value, **__: Value) -> Value:
    names = re.findall(r"\w+", fields) if isinstance(fields, str) else run.items(fields)
    return RecordType(tuple(names)) if names and all(isinstance(name, str) for name in names) else MISSING


def call_parser(run: Calls, parser: Parser, method: str, args: list[Value], keywords: dict[str, Value]) -> Value:
    """An integer option is an input whose default is tried first. Any other is left open."""
    flags, default = [arg for arg in args if isinstance(arg, str)], keywords.get("default")
    if method == "add_argument" and flags and keywords.get("type") == External("int"):
        longest = max(flags, key=lambda flag: flag.startswith("--"))
        name = keywords.get("dest", longest.lstrip("-").replace("-", "_"))
        if isinstance(name, str) and isinstance(default, int) and default > 0:
            parser.defaults[name] = terms.symbol(f"options.{name}", Role.SCALAR, 0, given=int(default))
    if method == "parse_args" and not args:
        return Record(dict(parser.defaults))
    return parser if method.endswith("_group") else MISSING
