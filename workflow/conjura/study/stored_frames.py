"""Tables as members of a bundle, in Parquet."""

import io
import json
from collections.abc import Mapping

import pandas as pd
import pyarrow.parquet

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
    content = io.BytesIO(member(bundle, f"{folder}/{name}.parquet"))
    return list(pyarrow.parquet.read_schema(content).names)


def decode_frame(content: bytes) -> pd.DataFrame:
    # pandas' own reader starts threads, which can abort a process that is ending.
    table = pyarrow.parquet.ParquetFile(io.BytesIO(content), pre_buffer=False).read(
        use_threads=False
    )
    frame: pd.DataFrame = table.to_pandas(use_threads=False)
    frame.attrs = json.loads((table.schema.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
    return frame
