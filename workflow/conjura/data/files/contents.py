"""From a path to bytes: unpacked, and as UTF-8 if they are text."""

import bz2
import gzip
import io
import lzma
import mmap
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
from charset_normalizer import from_bytes

from conjura.core.errors import DataError, suggest
from conjura.core.limits import require_memory
from conjura.data.grid import how_to_set

Bytes = bytes | mmap.mmap

_PACKINGS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_BLOCK = 1 << 26
_WORTH_MAPPING = 1 << 22
_COPIES = 4  # the bytes, their cells as text, the typed columns and room to convert one


def read_bytes(path: Path) -> Bytes:
    try:
        _require_room(size := path.stat().st_size)
        with path.open("rb") as file:
            is_large = size > _WORTH_MAPPING
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if is_large else file.read()
    except FileNotFoundError:
        nearby = [file.name for file in path.parent.glob("*.*")]
        hint = suggest(path.name, nearby)
        hint = f" {hint}" if hint.startswith("Did you mean") else ""
        raise DataError(f"there is no such file.{hint}") from None
    except (OSError, ValueError) as error:
        raise DataError(f"{getattr(error, 'strerror', error)}. Check the path.") from None
    unpack = next((way for start, way in _PACKINGS.items() if re.match(start, data)), None)
    if unpack is None:
        return data
    blocks: list[bytes] = []
    try:
        with unpack(io.BytesIO(data)) as stream:
            while block := stream.read(_BLOCK):
                blocks.append(block)
                _require_room(sum(map(len, blocks)))
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise DataError(f"it is damaged or cut short ({error}). Fetch it again.") from None
    return b"".join(blocks)


def arrow_buffer(data: Bytes | memoryview) -> pa.Buffer:
    """A copy that Arrow owns. Its threads abort if they free Python's memory as Python exits."""
    buffer = pa.allocate_buffer(len(data))
    memoryview(buffer).cast("B")[:] = data
    return buffer


def _require_room(size: int) -> None:
    require_memory(_COPIES * size // 8, "Reading the file", "Save fewer rows or columns.")


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    """The text in UTF-8, and a note if it was found to be in another encoding."""
    remedy = f"name its encoding, such as {how_to_set('encoding', 'cp1252')}"
    if encoding:
        try:
            return data.decode(encoding).encode(), []
        except LookupError:
            raise DataError(f"{encoding!r} is not an encoding. Try cp1252 or utf-16.") from None
        except UnicodeError as error:
            raise DataError(f"{error}. If it is text, {remedy}.") from None
    found = from_bytes(data, cp_isolation=_ENCODINGS).best()
    if found is None:
        raise DataError(
            f"it is not a table in a format that can be told. If it is text, {remedy}; "
            "Russian is often in cp1251, Japanese in cp932 and Chinese in gb18030. "
            "Otherwise save it as CSV, xlsx or Parquet."
        )
    return str(found).encode(), [f"read as {found.encoding}"]
