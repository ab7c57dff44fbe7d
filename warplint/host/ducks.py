"""A device function that an input object supplies, as in `njit(box.distance_function())`.

The object's class is unknown, but the project's own classes show what can be there.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from warplint.host.objects import Class, forced
from warplint.ir import syntax
from warplint.ir.values import Function, Jitted, Unknown, Value

if TYPE_CHECKING:
    from warplint.host.calls import Calls


def supplied_function(run: Calls, value: Unknown) -> Value:
    """What the first class with a member of that name gives. Otherwise the value stays as it is."""
    method = run.methods_behind.get(value)
    name = method or value.name.partition("#")[0].rpartition(".")[2]
    owner = _class_with(run, name) if method or "." in value.name else None
    if owner is None:
        return value
    path, site = run.path, run.site
    member = run.attribute(run.instantiate(owner, None), name)
    found = run.settled(run.call_value(member, [], {"**": None}) if method else member)
    run.path, run.site = path, site
    if not isinstance(found, Function | Jitted):
        return value
    run.assume(f"`{name}` is that of `{owner.definition.name}`")
    return found


def _class_with(run: Calls, name: str) -> Class | None:
    program, word = run.program, re.escape(name)
    if name not in program.classes_with:
        program.classes_with[name] = None
        near = program.sources.needed_by(program.sources.users_of(Path(program.home)))
        for module in map(program.module, program.sources.matching(near, rf"def {word}\(|self\.{word} *=")):
            classes = (node for node in module.body if isinstance(node, syntax.ClassDef) and _has(node, name))
            if isinstance(found := next((forced(module.table.get(node.name)) for node in classes), None), Class):
                program.classes_with[name] = found
                break
    return program.classes_with[name]


def _has(definition: syntax.ClassDef, name: str) -> bool:
    methods = [node for node in definition.body if isinstance(node, syntax.FunctionDef)]
    return any("def" in each.words if each.name == name else f"self.{name}" in each.text for each in methods)
