"""The names of a file's columns, without the cost of its rows."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pyreadstat

from conjura.data.load import read_source
from conjura.data.read import read_file
from conjura.data.settings import Reading, Source

_START = 1 << 20  # bytes


def column_names(source: Source, *, exact: bool) -> list[str]:
    """Unless `exact`, a large file's are judged by its start, which the rest can prove wrong."""
    path = source.file()
    if path and not exact and Path(path).stat().st_size > _START:
        with suppress(Exception):  # a format that has no use for its start alone is read whole
            return _at_a_glance(Path(path), source)
    return list(read_source(source).table.columns)


def _at_a_glance(path: Path, reading: Reading) -> list[str]:
    match path.suffix.lower():
        case ".parquet":
            return list(pyarrow.parquet.read_schema(path).names)
        case ".dta" | ".sav" as suffix:
            read = pyreadstat.read_dta if suffix == ".dta" else pyreadstat.read_sav
            return list(read(str(path), metadataonly=True)[1].column_names)
    with pa.input_stream(path) as stream, tempfile.TemporaryDirectory() as folder:
        start = Path(folder, "start.txt")
        start.write_bytes(stream.read(_START).rpartition(b"\n")[0])
        return list(read_file(start, reading)[0].columns)
