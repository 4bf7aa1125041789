"""From a path to bytes: unpacked, and as UTF-8 if they are text."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from pathlib import Path

from conjura.data.grid import how_to_set
from conjura.errors import DataError, suggest
from conjura.limits import require_memory

_PACKINGS = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
_BLOCK = 1 << 26
_COPIES = 4  # the bytes, their cells as text, the typed columns and room to convert one


def read_bytes(path: Path) -> bytes:
    try:
        _require_room(path.stat().st_size)
        data = path.read_bytes()
    except FileNotFoundError:
        nearby = [file.name for file in path.parent.glob("*.*")]
        hint = suggest(path.name, nearby)
        raise DataError(f"there is no such file.{f' {hint}' * hint.startswith('Did')}") from None
    except (OSError, ValueError) as error:
        raise DataError(f"{getattr(error, 'strerror', error)}. Check the path.") from None
    unpack = next((way for start, way in _PACKINGS.items() if data.startswith(start)), None)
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


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    """The text in UTF-8 without a byte order mark, and a note if its encoding was a guess."""
    if encoding is None and b"\0" not in data[:200] and (data.isascii() or _is_utf8(data)):
        return data.removeprefix(codecs.BOM_UTF8), []
    chosen = encoding or _guess_encoding(data)
    try:
        text = data.decode(chosen).removeprefix("\ufeff")
    except LookupError:
        raise DataError(f"{chosen!r} is not an encoding. Try cp1252, cp1258 or utf-16.") from None
    except UnicodeError as error:
        raise DataError(
            f"{error}. Name its encoding: {how_to_set('encoding', 'cp1252')}."
        ) from None
    return text.encode(), [] if encoding else [f"read as {chosen}"]


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _guess_encoding(data: bytes) -> str:
    from charset_normalizer import from_bytes

    # Digits say nothing of an encoding, and would drown the few words that do.
    words = re.findall(rb"[A-Za-z ]{0,20}[\x80-\xff][ -+@-\xff]{0,40}", data[: 1 << 24])
    is_wide = b"\0" in data[:200] or not words
    guesses = from_bytes(data[:4096] if is_wide else b" ".join(list(dict.fromkeys(words))[:500]))
    best = guesses.best()
    if best is None and is_wide:
        raise DataError(
            "it is neither text nor a format that is known here. Save it as CSV, xlsx or Parquet."
        )
    western = re.compile(rb"[\x80-\xff]{3}")
    if best is None or not (
        is_wide or 3 * sum(bool(western.search(word)) for word in words) > len(words)
    ):
        return "cp1252"
    return best.encoding
