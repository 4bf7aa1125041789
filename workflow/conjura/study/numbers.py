"""What a fit hands on, as a bundle of JSON, Parquet and .npy. Reading one runs no code."""

import io
import json
import zipfile
from typing import IO, Any

import numpy as np
import pandas as pd

from conjura.study.bundle import pack
from conjura.study.stored_frames import decode_frame

Numbers = dict[str, Any]
"""JSON, with a DataFrame or an array anywhere in it. Keys are text, and tuples become lists."""

_TREE = "numbers.json"
_MEMBER = "conjura.member"


def encode_numbers(numbers: Numbers) -> bytes:
    members: dict[str, bytes] = {}

    def store(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        buffer = io.BytesIO()
        if isinstance(value, pd.DataFrame):
            name = f"{len(members)}.parquet"
            value.to_parquet(buffer)
        elif isinstance(value, np.ndarray):
            name = f"{len(members)}.npy"
            np.save(buffer, value, allow_pickle=False)
        else:
            raise TypeError(f"A fit gives frames, arrays and JSON, not {type(value).__name__}.")
        members[name] = buffer.getvalue()
        return {_MEMBER: name}

    tree = json.dumps(numbers, default=store)
    return pack({_TREE: tree.encode(), **members})


def read_numbers(source: str | IO[bytes]) -> Numbers:
    with zipfile.ZipFile(source) as bundle:

        def load(node: dict[str, Any]) -> object:
            if node.keys() != {_MEMBER}:
                return node
            content = bundle.read(node[_MEMBER])
            if node[_MEMBER].endswith(".npy"):
                return np.load(io.BytesIO(content), allow_pickle=False)
            return decode_frame(content)

        numbers: Numbers = json.loads(bundle.read(_TREE), object_hook=load)
    return numbers
