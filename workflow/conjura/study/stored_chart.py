"""A chart as members of a bundle: its structure as JSON, and each array as a .npy file."""

import io
import json
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from conjura.display import chart as charts

_STRUCTURE = "chart.json"


def encode_chart(chart: charts.Chart) -> dict[str, bytes]:
    members: dict[str, bytes] = {}

    def encode(value: Any) -> object:
        if is_dataclass(value):
            return {"type": type(value).__name__, **vars(value)}
        if isinstance(value, np.number | np.bool_):
            return value.item()
        buffer, name = io.BytesIO(), f"{len(members)}.npy"
        np.save(buffer, np.asarray(value), allow_pickle=False)
        members[name] = buffer.getvalue()
        return {"array": name}

    structure = json.dumps(chart, default=encode).encode()
    return {_STRUCTURE: structure, **members}


def decode_chart(members: Mapping[str, bytes]) -> charts.Chart:
    types = {
        kind.__name__: kind for kind in (charts.Chart, charts.Panel, *charts.Mark.__subclasses__())
    }

    def decode(fields: dict[str, Any]) -> object:
        if "array" in fields:
            return np.load(io.BytesIO(members[fields["array"]]), allow_pickle=False)[()]
        return types[fields.pop("type")](**fields)

    chart: charts.Chart = json.loads(members[_STRUCTURE], object_hook=decode)
    return chart
