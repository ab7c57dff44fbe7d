"""A Python number turns the float32 arithmetic of a loop into float64.

Numba types `0.5` as float64 and `2` as int64, and float32 with either gives float64. So does a sum that starts as
`0` or `0.0`. The result is right, but each step converts and computes in double precision. Data-centre GPUs hardly
mind; consumer cards have few float64 units. That is why this rule is off by default.

## Wrong

```python
from numba import cuda


@cuda.jit("void(float32[:, :], float32[:])")
def column_sums(table, sums):
    column = cuda.grid(1)
    if column < sums.size:
        total = 0.0
        for row in range(table.shape[0]):
            total += table[row, column]
        sums[column] = total
```

## Right

```python
from numba import cuda, float32


@cuda.jit("void(float32[:, :], float32[:])")
def column_sums(table, sums):
    column = cuda.grid(1)
    if column < sums.size:
        total = float32(0)
        for row in range(table.shape[0]):
            total += table[row, column]
        sums[column] = total
```

## Limits

A float32 sum rounds more than a float64 one; where that matters, write `float64(0)`, which is not reported. Nor is a
kernel that is given a float64 array, or a single step such as `a[i] = a[i] * 2`, which the compiler narrows again.
The data must be known to be float32, from a launch, a signature or a cast. Scalar arguments, integer variables and
globals that are imported or computed may promote too, and are not reported. CuPy's kernels are not judged: there a
Python float is a float32.
"""

import struct
from collections.abc import Iterator

from warplint.rule_api import ARITHMETIC, Compiled, Report, Rule, Subject, Type, argument_types, compiled_nodes, syntax

_LARGEST_FLOAT32 = 3.4e38


def check(subject: Subject) -> Iterator[Report]:
    if any(each.dtype.name == "float64" for each in argument_types(subject.launch)):
        return
    for found in compiled_nodes(subject.launch):
        result = found.type_of(found.node)
        if found.loop and result.promoted and result.origin and any(map(_stays_wide, _operands(found))):
            yield Report(
                found.site,
                "float32 arithmetic in this loop is done in float64",
                "this is float64",
                f"write `float32({result.origin.code()})`",
                related=[(result.origin, "this number has 64 bits")],
                cause=id(found.loop),
            )


def _operands(found: Compiled) -> list[Type]:
    match node := found.node:
        case syntax.Operation() if node.operator in ARITHMETIC:
            return [found.type_of(operand) for operand in node.operands]
        case syntax.Assign() if node.operator:
            return [found.type_of(node.targets[0]), found.type_of(node.value)]
    return []


def _stays_wide(operand: Type) -> bool:
    """The compiler narrows one step between float32 values, and a constant that float32 holds exactly is one."""
    if operand.name != "float64":
        return False
    value = operand.value
    return value is None or (abs(value) < _LARGEST_FLOAT32 and struct.unpack("f", struct.pack("f", value))[0] != value)


RULE = Rule("float64-promotion", "warning", "performance", check, default=False, scope="launch")
