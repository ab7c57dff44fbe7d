"""Every name that a finding can carry, with its page: the installed rules, and the check on ignore comments."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from warplint import installation
from warplint.results import Severity, UsageError

UNUSED_IGNORE = "unused-ignore"
_UNUSED_IGNORE_PAGE = """\
An ignore comment hides nothing, or cannot be understood.

A comment that has outlived its finding will hide the next real one on that line. One with a misspelt rule never hid
anything. A comment is judged only for the rules that are selected.

## Wrong

```python
from numba import cuda


@cuda.jit
def clear(values):
    i = cuda.grid(1)
    if i < values.size:
        values[i] = 0  # warplint: ignore[out-of-bounds]
```

## Right

```python
from numba import cuda


@cuda.jit
def clear(values):
    i = cuda.grid(1)
    if i < values.size:
        values[i] = 0
```"""


@dataclass(frozen=True)
class Entry:
    name: str
    severity: Severity
    group: str
    default: bool
    page: str

    @property
    def summary(self) -> str:
        return " ".join(self.page.partition("\n\n")[0].split())

    @property
    def markdown(self) -> str:
        state = "on" if self.default else "off"
        return f"# {self.name}\n\nGroup: {self.group}. Severity: {self.severity}. By default {state}.\n\n{self.page}\n"


@cache
def catalogue() -> dict[str, Entry]:
    entries = [Entry(*rule) for rule in installation.rules()]
    entries.append(Entry(UNUSED_IGNORE, "warning", "comments", True, _UNUSED_IGNORE_PAGE))
    return {entry.name: entry for entry in entries}


def rules_of(selector: str) -> frozenset[str]:
    """The rules that a rule's name, a group's name or `all` stands for."""
    entries = catalogue().values()
    rules = frozenset(entry.name for entry in entries if selector in (entry.name, entry.group, "all"))
    if not rules:
        raise UsageError(unknown("rule", selector, [*catalogue(), *(entry.group for entry in entries), "all"]))
    return rules


def breadth(selector: str) -> int:
    """Where two selectors disagree on a rule, the narrower one wins."""
    return 0 if selector in catalogue() else 2 if selector == "all" else 1


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a wrong name, with the nearest right one."""
    from difflib import get_close_matches

    nearest = get_close_matches(name.lower(), sorted(set(known)), n=1, cutoff=0)
    return f"unknown {kind} `{name}`; did you mean `{nearest[0]}`?"
