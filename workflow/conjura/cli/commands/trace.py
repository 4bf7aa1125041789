"""`conjura trace`."""

import json
from pathlib import Path
from typing import Literal

from conjura.cli.output import warn
from conjura.core.addresses import public_path
from conjura.core.errors import DataError, suggest
from conjura.core.files import file_hash
from conjura.pipeline.configure import require_manifest
from conjura.provenance.chain import chain


def trace(file: Path, *, format: Literal["tree", "json"] = "tree") -> int:
    """Print the chain from a figure or table back to the addresses of its data.

    For example:
      conjura trace results/thesis/figure-3.4.png
      conjura trace results/studies/demand/posterior.csv --format json

    Parameters
    ----------
    file
        A file under results/.
    format
        A tree to read, or JSON with every link's whole record.
    """
    manifest, path = require_manifest(), public_path(str(file))
    if path not in manifest.outputs:
        raise DataError(f"The manifest has no record of {path}. {suggest(path, manifest.outputs)}")
    link = chain(manifest, path)
    if format == "json":
        print(json.dumps(link.as_json(), indent=1, ensure_ascii=False))
    else:
        for depth, line in link.lines():
            print(f"{'   ' * (depth - 1)}└─ {line}" if depth else line)
        print(f"settings: {json.dumps(link.facts['settings'], ensure_ascii=False)[:2000]}")
    if (file_hash(path) or manifest.withheld.get(path)) != link.sha256:
        warn(f"{path} is no longer the file that this chain made. Run `conjura verify`.")
        return 1
    return 0
