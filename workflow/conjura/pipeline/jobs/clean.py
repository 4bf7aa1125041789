"""Read and clean a study's tables."""

from pathlib import Path

import pandas as pd

from conjura.addresses import public_path
from conjura.config.data import Source
from conjura.config.study import Study
from conjura.data.download import require_checksum
from conjura.data.load import load, require_used
from conjura.errors import DataError
from conjura.reporting.bundle import pack
from conjura.reporting.stored_frames import encode_frames


def clean(name: str, study: Study, sources: dict[str, Source]) -> bytes:
    tables, logs = {}, []
    for key, source in sources.items():
        try:
            for origin in source.origins():
                if origin.sha256:
                    require_checksum(Path(str(origin.file())), origin.sha256)
            tables[key], log = load(source, None)
        except DataError as error:
            raise DataError(f"studies.{name}.{key}: {error}") from None
        logs.append(log.assign(table=key)[["table", *log.columns]])
    if "data" in tables:
        require_used(tables["data"], study.columns_by_path(name))
    log = pd.concat(logs, ignore_index=True)
    for source in sources.values():
        for path in filter(None, (origin.path for origin in source.origins())):
            log["detail"] = log["detail"].str.replace(path, public_path(path))
    return pack(encode_frames("tables", tables) | encode_frames("log", {"steps": log}))
