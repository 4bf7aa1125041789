"""Tables as members of a bundle, in Parquet."""

import io
from collections.abc import Mapping

import pandas as pd
import pyarrow.parquet

from conjura.core.bundle import member, members


def encode_frames(folder: str, frames: Mapping[str, pd.DataFrame]) -> dict[str, bytes]:
    return {f"{folder}/{name}.parquet": frame.to_parquet() for name, frame in frames.items()}


def read_frames(bundle: str, folder: str) -> dict[str, pd.DataFrame]:
    found = members(bundle, folder).items()
    return {name.removesuffix(".parquet"): _decode(content) for name, content in found}


def read_frame(bundle: str, folder: str, name: str) -> pd.DataFrame:
    return _decode(member(bundle, f"{folder}/{name}.parquet"))


def read_names(bundle: str, folder: str, name: str) -> list[str]:
    """A table's columns, without decoding its rows."""
    content = io.BytesIO(member(bundle, f"{folder}/{name}.parquet"))
    return list(pyarrow.parquet.read_schema(content).names)


def _decode(content: bytes) -> pd.DataFrame:
    return pd.read_parquet(io.BytesIO(content), use_threads=False)
