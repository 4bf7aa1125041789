"""From config files and command-line settings to a plan."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from conjura.core.addresses import public_settings
from conjura.core.errors import DataError
from conjura.core.files import write_file
from conjura.pipeline import layout
from conjura.pipeline.config.project import merged, read_config
from conjura.pipeline.plan import Plan
from conjura.provenance.manifest import MANIFEST, ConfigOrigin, Manifest, read_manifest


def configure(files: Sequence[str], overrides: Mapping[str, Any]) -> tuple[Plan, ConfigOrigin]:
    """The plan, and how to load its config again. Given files replace the project's own."""
    contents = {
        Path(os.path.relpath(file)).as_posix(): read_config(file)
        for file in files or [layout.CONFIG]
    }
    config = merged(*contents.values(), overrides)
    plan = Plan(config)
    inside = [file for file in contents if not file.startswith("..")]
    repeatable = merged(*(contents[file] for file in inside))
    beyond = {key: value for key, value in config.items() if repeatable.get(key) != value}
    as_stored = json.loads(json.dumps(public_settings(beyond), default=str))
    return plan, ConfigOrigin(files=inside, overrides=as_stored)


def remember(files: Sequence[str], overrides: Mapping[str, Any]) -> None:
    """Note where a config outside the project is, which the manifest must not publish."""
    relative = {file: os.path.relpath(file) for file in files}
    located = [file if relative[file].startswith("..") else relative[file] for file in files]
    write_file(layout.GIVEN, json.dumps({"files": located, "overrides": overrides}, default=str))


def recorded_project() -> tuple[Plan, Manifest]:
    """The manifest in this folder, and the present plan of the config that it was made from."""
    manifest = require_manifest()
    origin = manifest.config
    if origin.overrides and Path(layout.GIVEN).is_file():
        given = ConfigOrigin.model_validate_json(Path(layout.GIVEN).read_bytes())
        if given.files and all(Path(file).is_file() for file in given.files):
            origin = given
    return Plan(merged(*map(read_config, origin.files), origin.overrides)), manifest


def require_manifest() -> Manifest:
    manifest = read_manifest()
    if not manifest.outputs:
        raise DataError(
            f"There is no {MANIFEST} here. Go to the project's folder, or run `conjura run` first."
        )
    return manifest
