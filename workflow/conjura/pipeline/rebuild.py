"""Build a project again in a scratch folder, and compare the results."""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from conjura.core.errors import ConjuraError
from conjura.core.files import as_write_error, file_hash, write_file
from conjura.pipeline import layout
from conjura.pipeline.audit import Audit
from conjura.pipeline.launch import snakemake_arguments, snakemake_environment
from conjura.provenance.compare import moved_cells
from conjura.provenance.manifest import Manifest, read_manifest


@dataclass
class Comparison:
    same_environment: bool
    identical: int = 0
    close: int = 0
    """Tables whose bytes differ, and whose numbers are within the tolerance."""
    uncompared: list[str] = field(default_factory=list)
    """Files other than tables whose bytes differ, as they may in another environment."""
    differing: dict[str, list[str]] = field(default_factory=dict)
    """Path to what moved in it."""


def rebuilt(audit: Audit, tolerance: float) -> Comparison:
    targets = [path for path in audit.manifest.outputs if path in audit.plan.steps]
    report = audit.manifest.outputs.get(layout.REPORT)
    if report and not (report.settings["unreachable"] or report.settings["failed"]):
        targets.append(layout.REPORT)
    with tempfile.TemporaryDirectory(prefix="conjura-") as scratch:
        folder = _lay_out(Path(scratch), audit)
        _run(folder, targets, audit.plan.config)
        return _compare(audit.manifest, folder, targets, tolerance)


def _lay_out(scratch: Path, audit: Audit) -> Path:
    """A project of copies of this one's files, deep enough for paths that begin with `..`."""
    files = [*audit.plan.own_files(), *audit.plan.data_files()]
    relative = {Path(os.path.normpath(file)) for file in files if not Path(file).is_absolute()}
    depth = max((path.parts.count("..") for path in relative), default=0)
    folder = scratch.joinpath(*["_project"] * (depth + 1))
    folder.mkdir(parents=True)
    for path in filter(Path.is_file, relative):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with as_write_error(folder / path):
            shutil.copyfile(path, folder / path)
    return folder


def _run(folder: Path, targets: list[str], config: dict[str, Any]) -> None:
    write_file(folder / layout.CONFIG, yaml.safe_dump(config, sort_keys=False))
    command = [sys.executable, "-m", "snakemake", *snakemake_arguments(["--", *targets])]
    environment = os.environ | snakemake_environment(folder)
    if mirror := environment.get("CONJURA_MIRROR"):
        environment["CONJURA_MIRROR"] = str(Path(mirror).resolve())
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    if run.returncode:
        lines = run.stderr.decode(errors="replace").splitlines()
        reasons = [line for line in lines if line.startswith(("Failed:", "Error:"))] or lines[-20:]
        raise ConjuraError("\n".join(["The rebuild did not finish.", *reasons]))


def _compare(before: Manifest, folder: Path, targets: list[str], tolerance: float) -> Comparison:
    after = read_manifest(folder)

    def environments(manifest: Manifest) -> list[object]:
        records = (manifest.outputs[path] for path in targets)
        return [(record.code, record.packages, record.machine) for record in records]

    result = Comparison(environments(before) == environments(after))
    for path in targets:
        is_table = path.endswith(".csv") and Path(path).is_file()
        if (file_hash(path) or before.outputs[path].sha256) == after.outputs[path].sha256:
            result.identical += 1
        elif result.same_environment:
            moved = moved_cells(Path(path), folder / path, 0) if is_table else []
            result.differing[path] = list(moved)
        elif not is_table:
            result.uncompared.append(path)
        elif cells := list(moved_cells(Path(path), folder / path, tolerance)):
            result.differing[path] = cells
        else:
            result.close += 1
    return result
