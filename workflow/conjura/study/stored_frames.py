"""Tables as members of a bundle, in Parquet."""

import io
import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from conjura.study.bundle import member, members


def encode_frames(folder: str, frames: Mapping[str, pd.DataFrame]) -> dict[str, bytes]:
    return {f"{folder}/{name}.parquet": frame.to_parquet() for name, frame in frames.items()}


def read_frames(bundle: str, folder: str) -> dict[str, pd.DataFrame]:
    found = members(bundle, folder).items()
    return {name.removesuffix(".parquet"): decode_frame(content) for name, content in found}


def read_frame(bundle: str, folder: str, name: str) -> pd.DataFrame:
    return decode_frame(member(bundle, f"{folder}/{name}.parquet"))


def read_names(bundle: str, folder: str, name: str) -> list[str]:
    """A table's columns, without decoding its rows."""
    return list(_opened(member(bundle, f"{folder}/{name}.parquet")).schema_arrow.names)


def decode_frame(content: bytes, *, keeps_integers: bool = False) -> pd.DataFrame:
    """Unless it `keeps_integers`, untyped whole numbers with blanks come back as floats."""
    # pandas' own reader starts threads, which can abort a process that is ending.
    table = _opened(content).read(use_threads=False)
    frame: pd.DataFrame = table.to_pandas(use_threads=False, integer_object_nulls=keeps_integers)
    frame.attrs = json.loads((table.schema.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
    return frame


def _opened(content: bytes) -> Any:
    from pyarrow.parquet import ParquetFile  # a command that stores nothing never loads it

    return ParquetFile(io.BytesIO(content), pre_buffer=False)
