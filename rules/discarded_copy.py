"""The result of `copy_to_host()` is thrown away.

With no argument, `copy_to_host` makes a new array and returns it. The array that was sent to the device does not
change, so the program goes on with its old contents.

## Wrong

```python
from numba import cuda


def round_trip(values):
    on_device = cuda.to_device(values)
    on_device.copy_to_host()
    return values
```

## Right

```python
from numba import cuda


def round_trip(values):
    on_device = cuda.to_device(values)
    on_device.copy_to_host(values)
    return values
```

## Limits

A call is left alone where the copy itself is the point: behind a timing magic, at the end of a notebook's cell, which
shows it, alone in a `try`, in a test's `with ... raises`, and in code that reads a clock.
If the project has a `copy_to_host` method of its own, only arrays that the same function makes are judged.
"""

import re
from collections.abc import Iterator

from warplint.rule_api import HostCode, Report, Rule, Site, syntax

_METHOD = "copy_to_host"
_MAKERS = ("to_device", "device_array", "device_array_like", "as_cuda_array")
_CLOCKS = re.compile(r"time|timer|perf_counter(_ns)?|monotonic|timeit|record|default_timer")


def check(code: HostCode) -> Iterator[Report]:
    for body in code.bodies_with(_METHOD):
        calls = (node.callee for node in syntax.walk(body) if isinstance(node, syntax.Call))
        if any(_CLOCKS.fullmatch(getattr(callee, "name", "")) for callee in calls):
            continue
        for node in _statements(body):
            if isinstance(node, syntax.Call) and isinstance(method := node.callee, syntax.Attribute):
                fills_an_array = node.args or any(name != "stream" for name, _ in node.keywords)
                if method.name != _METHOD or fills_an_array or code.notebook_uses(node):
                    continue
                if _is_device_array(method.owner, body) or not code.project_defines(_METHOD):
                    call = f"{method.owner.span.code()}.{_METHOD}"
                    yield Report(
                        Site(node.span),
                        f"the array that `{_METHOD}` returns is thrown away",
                        label="this changes no array on the host",
                        help=f"write `result = {call}()`, or fill an array with `{call}(result)`",
                    )


def _is_device_array(owner: syntax.Node, body: list[syntax.Node]) -> bool:
    for node in syntax.walk(body):
        if isinstance(node, syntax.Assign) and isinstance(node.value, syntax.Call):
            if getattr(node.value.callee, "name", "") in _MAKERS and node.targets[0].span.code() == owner.span.code():
                return True
    return False


def _statements(body: list[syntax.Node]) -> Iterator[syntax.Node]:
    for node in body:
        if isinstance(node, syntax.If | syntax.Loop):
            yield from _statements(node.body + node.orelse)
        elif isinstance(node, syntax.With):
            sources = " ".join(source.span.code() for source, _ in node.items)
            yield from () if re.search("raises|warn|time", sources, re.IGNORECASE) else _statements(node.body)
        elif isinstance(node, syntax.Try):
            yield from _statements(node.final + node.body * (len(node.body) > 1))
        else:
            yield node


RULE = Rule("discarded-copy", "error", "correctness", check, scope="file")
