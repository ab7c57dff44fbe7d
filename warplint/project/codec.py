"""Results as JSON text, and back. Reading can make nothing but the plain classes that are listed here."""

import json
from dataclasses import fields, is_dataclass
from typing import Any

from warplint import results, sightings

_MAKERS: dict[str, Any] = {
    "tuple": lambda *items: items,
    "dict": lambda *pairs: dict(pairs),
    **{name: kind for module in (results, sightings) for name, kind in vars(module).items() if is_dataclass(kind)},
}


def encode(value: object) -> str:
    """Raises `TypeError` or `ValueError` for a value that would not come back as it is."""
    return json.dumps(_plain(value), separators=(",", ":"))


def decode(text: str) -> Any:
    return json.loads(text, object_pairs_hook=lambda pairs: _MAKERS[pairs[0][0]](*pairs[0][1]))


def _plain(value: Any) -> object:
    kind: type = type(value)
    if value is None or kind in (str, int, float, bool):
        return value
    if kind in (list, tuple, dict):
        items = list(map(_plain, value.items() if kind is dict else value))
        return items if kind is list else {kind.__name__: items}
    if _MAKERS.get(kind.__name__) is not kind:
        raise TypeError(f"cannot store a {kind.__name__}")
    return {kind.__name__: [_plain(getattr(value, each.name)) for each in fields(value)]}
