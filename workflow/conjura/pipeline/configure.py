"""From config files and command-line settings to a plan."""

from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from conjura.addresses import public_path
from conjura.config.yaml_file import read_yaml
from conjura.errors import DataError
from conjura.pipeline import layout
from conjura.pipeline.plan import Plan
from conjura.pipeline.step import publishable
from conjura.provenance.manifest import MANIFEST, ConfigOrigin, Manifest, read_manifest


def configure(files: Sequence[str], overrides: Mapping[str, Any]) -> tuple[Plan, ConfigOrigin]:
    """The plan, and how to load its config again. Given files replace the project's own."""
    inside: list[str] = []
    config: dict[str, Any] = {}
    repeatable: dict[str, Any] = {}
    for file in files or [layout.CONFIG]:
        content = read_yaml(file)
        config = _merged(config, content)
        if Path(file).resolve().is_relative_to(Path.cwd()):
            inside.append(public_path(file))
            repeatable = _merged(repeatable, content)
    config = _merged(config, overrides)
    beyond = {key: value for key, value in config.items() if repeatable.get(key) != value}
    return Plan(config), ConfigOrigin(files=inside, overrides=publishable(beyond))


def recorded_project(configfile: Path | None = None) -> tuple[Plan, Manifest]:
    """The manifest in this folder, and the present plan of the config that it was made from."""
    manifest = require_manifest()
    origin = ConfigOrigin(files=[str(configfile)]) if configfile else manifest.config
    return Plan(reduce(_merged, [*map(read_yaml, origin.files), origin.overrides], {})), manifest


def require_manifest() -> Manifest:
    manifest = read_manifest()
    if not manifest.outputs:
        raise DataError(
            f"There is no {MANIFEST} here. Go to the project's folder, or run `conjura run` first."
        )
    return manifest


def _merged(base: Mapping[str, Any], update: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in update.items():
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = _merged(result[key], value) if both else value
    return result
