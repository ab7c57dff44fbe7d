"""The kernel uses something that Numba cannot compile for the GPU.

A kernel cannot allocate, so `np.zeros`, `a.copy()`, `a + b` on arrays, lists and dicts all fail. So do `np.sqrt` and
many other NumPy functions, random numbers from Python or NumPy, `try`, `with` and `import`, a call of a function
that has no `@cuda.jit`, a returned value, and a float as an index. The error comes at the first launch, which a
machine with no GPU never reaches, and Numba's simulator accepts nearly all of them.

## Wrong

```python
import numpy as np
from numba import cuda


@cuda.jit
def upsample_roots(src, dst):
    i = cuda.grid(1)
    if i < dst.size:
        dst[i] = np.sqrt(src[i / 2])
```

## Right

```python
import math

from numba import cuda


@cuda.jit
def upsample_roots(src, dst):
    i = cuda.grid(1)
    if i < dst.size:
        dst[i] = math.sqrt(src[i // 2])
```

## Limits

Only what is known to fail is reported: not a callee or a value that warplint cannot follow, nor code under a
condition that the compiler may settle, such as `if DEBUG`. An array's dtype and dimensions come from a launch or a
signature. Allocation is not reported where a file that may run with the kernel's names `CUDA_ENABLE_NRT`; nor are
calls where one uses `numba.extending`. If the allocator is turned on from outside the program, turn this rule off. A
function with a second decorator is not judged, as that may rewrite it. numba-cuda-mlir is held only to what fails
there, and CuPy's kernels are not judged.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from warplint.rule_api import (
    ARITHMETIC,
    NUMBA_CUDA,
    Compiled,
    External,
    Function,
    Jitted,
    Report,
    Rule,
    Site,
    Span,
    Subject,
    Type,
    allocated_space,
    argument_of,
    code_mentions,
    compiled_nodes,
    is_plain_object,
    support,
    syntax,
)

_HEAP = r"CUDA_ENABLE_NRT"
_EXTENSION = r"numba.*\b(?:extending|templates|imputils|cudadecl|cudaimpl)\b|\bextending[.,]|\bjit_module\b"
_REBINDING = r"\b(?:globals|setattr|exec)\(|__globals__"  # a global may not be what its module's text makes it
_RESHAPING = r"\.(?:shape|dtype)\s*=[^=]|\.resize_?\(|squeeze_\("  # nor an array what it was made as
_STATEMENTS = {
    syntax.Import: ("an import", "import it at the top of the module"),
    syntax.ClassDef: ("a class definition", "use a tuple, or separate variables"),
}
_TUPLE_OR_ARRAY = "use a tuple for fixed values, and `cuda.local.array(shape, dtype)` for ones that change"
_ARRAY_OPERATORS = ARITHMETIC | {"neg"}


class Fault(NamedTuple):
    message: str
    help: str
    unless: str = ""  # the program may have made it work, if its code has this pattern
    at: syntax.Node | None = None
    related: tuple[Span | None, str] = (None, "")
    cause: object = None


def check(subject: Subject) -> Iterator[Report]:
    launch = subject.launch
    for found in compiled_nodes(launch):
        fault = _fault(found, launch.kernel.jitted.dialect)
        if fault and not (fault.unless and code_mentions(launch, fault.unless)):
            span, remark = fault.related
            yield Report(
                Site((fault.at or found.node).span, found.calls),
                fault.message,
                "this fails to compile",
                fault.help,
                related=[(span, remark)] if span else [],
                cause=fault.cause or fault.message,
            )


def _fault(found: Compiled, dialect: str) -> Fault | None:
    node, type_of, is_old = found.node, found.type_of, dialect == NUMBA_CUDA
    match node:
        case syntax.Call():
            return _call(found, node, dialect)
        case syntax.Subscript():
            return _list_use(type_of(node.owner)) or _subscript(found, node)
        case syntax.Assign():
            return _assignment(found, node, is_old)
        case syntax.Operation() | syntax.Comparison():
            return _operation(found, node, is_old)
        case syntax.Attribute() if is_plain_object(type_of(node.owner).value, node.name):
            owner = node.owner.span.code()
            return Fault(
                f"`{owner}` is a Python object, which a kernel cannot read",
                f"copy `{node.span.code()}` to a variable outside the kernel, or pass it as an argument",
                _EXTENSION,
            )
        case syntax.Leave(keyword="return") if not found.calls:
            if type_of(node).is_number or type_of(node).name in ("array", "tuple") or _is_data(found, node.value):
                return Fault("a kernel cannot return a value", "store it in an array that the launch passes")
        case syntax.Display(kind="dict" | "set"):
            return Fault(f"a kernel cannot make a {node.kind}", _TUPLE_OR_ARRAY, _HEAP)
        case syntax.Display(kind="f-string") if any(type_of(item).is_number for item in node.items):
            return Fault("a kernel cannot format a number", 'pass it to `print` as it is: `print("x", x)`', _HEAP)
        case syntax.Comprehension():
            return Fault("a kernel cannot compile a comprehension", "write a `for` loop", _HEAP)
        case syntax.Unsupported() if node.span.code().partition(" ")[0] == "yield" and not found.calls:
            return Fault("a kernel cannot be a generator", "store the values in an array that the launch passes")
        case syntax.Try() if any(isinstance(part, syntax.Subscript | syntax.Call) for part in syntax.walk(node.body)):
            return Fault("a kernel cannot compile a `try` statement", "test for the error with `if`")
        case syntax.Import(module="pdb"):  # how a kernel is debugged in the simulator
            return None
        case syntax.With() if is_old:
            return Fault("a kernel cannot compile a `with` statement", "do that on the host")
        case _ if type(node) in _STATEMENTS:
            what, help_text = _STATEMENTS[type(node)]
            return Fault(f"a kernel cannot compile {what}", help_text)
    return None


def _is_data(found: Compiled, node: syntax.Node | None) -> bool:
    """Whether an expression of unknown type is sure to be more than `None`."""
    if isinstance(node, syntax.Operation):
        return node.operator in ARITHMETIC
    return isinstance(node, syntax.Subscript) and found.type_of(node.index).name == "int"


def _call(found: Compiled, node: syntax.Call, dialect: str) -> Fault | None:
    callee, name = found.type_of(node.callee).value, node.callee.span.code
    refusal = None
    if isinstance(callee, Function) and not callee.definition.decorators:
        return Fault(
            f"`{name()}` is a plain Python function, which a kernel cannot call",
            "put `@cuda.jit(device=True)` on it",
            rf"{_EXTENSION}|{_REBINDING}|\.{re.escape(callee.definition.name)}\s*=[^=]",
            related=(callee.definition.span, "defined here"),
        )
    if isinstance(callee, External):
        refusal = support.refused_function(callee.name, [found.type_of(arg) for arg in node.args], dialect)
        if not refusal:
            return _arguments(found, node, callee, dialect)
    elif isinstance(node.callee, syntax.Subscript) and isinstance(found.type_of(node.callee.owner).value, Jitted):
        return Fault("a kernel cannot launch a kernel", "call it with no brackets, or launch it from the host")
    elif isinstance(node.callee, syntax.Attribute):
        owner = found.type_of(node.callee.owner)
        if owner.name == "list" and node.callee.name == "append":
            return Fault("a kernel cannot grow a list", support.LOCAL_ARRAY, _HEAP, cause=owner.origin)
        refusal = support.refused_method(node.callee.name, dialect) if owner.name == "array" else None
    if not refusal:
        return None
    unless = f"{_EXTENSION}|{_HEAP}" if refusal.needs_heap else _EXTENSION
    return Fault(f"`{name()}` {refusal.reason}", refusal.help, unless)


def _arguments(found: Compiled, node: syntax.Call, callee: External, dialect: str) -> Fault | None:
    """The faults of a function that a kernel may call, but not like this."""
    types = [found.type_of(arg) for arg in node.args]
    if allocated_space(callee):
        dtype = argument_of(node, 1, "dtype")
        if dtype and found.type_of(dtype).value in map(External, ("float", "int", "bool")):
            return Fault("a Python type is not a dtype in a kernel", "name the width, as in `np.float32`", at=dtype)
    elif callee.name.endswith(("syncthreads_count", "syncthreads_and", "syncthreads_or")):
        if types and types[0].name == "bool":
            return Fault("this barrier takes an integer, not a bool", "wrap it in `int(...)`", at=node.args[0])
    elif callee.name == "math.log" and len(types) == 2:
        return Fault("`math.log` takes no base in a kernel", "write `math.log(x) / math.log(base)`", _EXTENSION)
    elif callee.name in ("min", "max", "sum", "len") and len(types) == 1:
        return _list_use(types[0])
    elif callee.name == "print" and dialect == NUMBA_CUDA and any(each.has_axes for each in types):
        return Fault("a kernel cannot print an array", "print its elements", _EXTENSION)
    return None


def _list_use(listing: Type) -> Fault | None:
    """A list of mixed types compiles as a tuple does."""
    if listing.name == "list" and listing.items and all(item.is_number for item in listing.items):
        if len({item.name == "bool" for item in listing.items}) == 1:
            related = (listing.origin, "the list is made here")
            unless = _HEAP if listing.origin else f"{_HEAP}|{_REBINDING}"
            return Fault("a kernel cannot use a list", _TUPLE_OR_ARRAY, unless, related=related, cause=listing.origin)
    return None


def _subscript(found: Compiled, node: syntax.Subscript) -> Fault | None:
    owner, index = found.type_of(node.owner), found.type_of(node.index)
    indices = index.items if index.name == "tuple" else (index,)
    for each in indices:
        if each.is_float:
            return Fault(
                "this index is a float",
                "use `//` to divide, and put `int(...)` around any other float",
                _RESHAPING if owner.name in ("array", "tuple") else f"{_RESHAPING}|{_EXTENSION}",
                node.index,
                (each.origin, "the float comes from here"),
                each.origin,
            )
        if each.has_axes and owner.name == "array" and node not in found.body.targets:
            return Fault("an array as an index makes a new array, which a kernel cannot do", support.LOOP, _HEAP)
    if owner.rank and len(indices) > owner.rank and all(each.name == "int" for each in indices):
        axes = f"{owner.rank} dimension{'s' * (owner.rank > 1)}"
        return Fault(
            f"`{node.owner.span.code()}` has {axes}, but is given {len(indices)} indices",
            "give one index for each dimension, or reshape the array",
            _RESHAPING,
        )
    return None


def _operation(found: Compiled, node: syntax.Operation | syntax.Comparison, is_old: bool) -> Fault | None:
    types = [found.type_of(operand) for operand in node.operands]
    if isinstance(node, syntax.Comparison):
        on_elements = node.operators[0] in ("<", "<=", ">", ">=")
    elif node.operator == "*" and len(types) == 2 and types[0].name == "list":
        return _list_use(types[0])
    else:
        on_elements = is_old and node.operator in _ARRAY_OPERATORS and (len(types) == 2 or node.operator == "neg")
    if on_elements and any(each.has_axes for each in types):
        return Fault("an operator on a whole array makes a new one, which a kernel cannot do", support.LOOP, _HEAP)
    return None


def _assignment(found: Compiled, node: syntax.Assign, is_old: bool) -> Fault | None:
    target = node.targets[0]
    if not found.type_of(target).has_axes:
        return None
    if node.operator in ("+", "-", "*") and is_old:
        return Fault(f"a kernel cannot apply `{node.operator}=` to a whole array", support.LOOP, _EXTENSION)
    if not node.operator and isinstance(target, syntax.Subscript) and found.type_of(node.value).has_axes:
        return Fault("a kernel cannot assign one array to another", support.LOOP, _HEAP)
    return None


RULE = Rule("unsupported-in-kernel", "error", "correctness", check, scope="launch")
