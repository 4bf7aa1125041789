"""From a path to bytes: unpacked, and as UTF-8 if they are text."""

import bz2
import gzip
import io
import lzma
import mmap
import re
import zlib
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

from conjura.core.errors import DataError, suggest
from conjura.core.limits import require_memory
from conjura.data.files.grid import how_to_set

Bytes = bytes | mmap.mmap

_PACKINGS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_START = 200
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
        raise DataError(f"there is no such file.{f' {hint}' * hint.startswith('Did')}") from None
    except (OSError, ValueError) as error:
        raise DataError(f"{getattr(error, 'strerror', error)}. Check the path.") from None
    unpack = next((way for start, way in _PACKINGS.items() if data[:8].startswith(start)), None)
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


def _require_room(size: int) -> None:
    require_memory(_COPIES * size // 8, "Reading the file", "Save fewer rows or columns.")


def as_utf8(data: Bytes, encoding: str | None) -> tuple[Bytes, list[str]]:
    """Text of another encoding in UTF-8, and a note if that encoding was a guess."""
    chosen = encoding or _guess_encoding(data)
    try:
        text = str(data, chosen)
    except LookupError:
        raise DataError(f"{chosen!r} is not an encoding. Try cp1252, cp1258 or utf-16.") from None
    except UnicodeError as error:
        remedy = how_to_set("encoding", "latin-1")
        raise DataError(f"{error}. If it is text, name its encoding, such as {remedy}.") from None
    return text.encode(), [] if encoding else [f"read as {chosen}"]


def _guess_encoding(data: Bytes) -> str:
    from charset_normalizer import from_bytes

    if b"\0" in data[:_START]:
        guess = from_bytes(data[:4096], cp_isolation=_WIDE).best()
        if guess is None or not re.search("[\r\n]", str(guess)):
            raise DataError("it is not a table in a known format. Save it as CSV, xlsx or Parquet.")
        return guess.encoding
    # Digits say nothing of an encoding. Nor do a few accents among Latin letters, for which a
    # guess is wrong more often than the Windows default is.
    words = [found[0] for found in islice(re.finditer(rb"[\x80-\xff][A-\xff]*", data), 500)]
    is_latin = 3 * sum(bool(re.search(rb"[\x80-\xff]{3}", word)) for word in words) <= len(words)
    guess = None if is_latin else from_bytes(b" ".join(words)).best()
    return guess.encoding if guess else "cp1252"
