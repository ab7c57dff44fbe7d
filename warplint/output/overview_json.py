"""The figures of `report` as one JSON object, with the names that `inspection.model` gives them."""

import json
from dataclasses import fields, is_dataclass

from warplint.checker import relative
from warplint.hardware.occupancy import Occupancy
from warplint.inspection.model import Overview
from warplint.output.json import _place
from warplint.results import Place

_VERSION = 1


def render(overview: Overview) -> str:
    whole = {"version": _VERSION, "kernels": overview.kernels, "errors": overview.errors}
    return json.dumps(whole, indent=2, default=_plain) + "\n"


def _plain(value: object) -> dict[str, object]:
    if isinstance(value, Place):
        return _place(relative(value))
    assert is_dataclass(value)
    plain = {field.name: getattr(value, field.name) for field in fields(value)}
    return plain | {"fraction": value.fraction} if isinstance(value, Occupancy) else plain
