"""Read and clean a study's tables."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from conjura.core.errors import about
from conjura.data.download import require_checksum
from conjura.data.load import load, load_with_cells
from conjura.data.settings import Source
from conjura.study.bundle import pack
from conjura.study.stored_frames import encode_frames


def clean(name: str, sources: dict[str, Source], carried: Collection[str] = ()) -> bytes:
    tables, cells, logs = {}, {}, []
    for key, source in sources.items():
        with about(f"studies.{name}.{key}"):
            for origin in source.origins():
                if origin.sha256:
                    require_checksum(Path(str(origin.file())), origin.sha256)
            if key in carried:
                tables[key], log, cells[key] = load_with_cells(source)
            else:
                tables[key], log = load(source)
        logs.append(log.assign(table=key)[["table", *log.columns]])
    log = pd.concat(logs, ignore_index=True)
    members = encode_frames("tables", tables) | encode_frames("cells", cells)
    return pack(members | encode_frames("log", {"steps": log}))
