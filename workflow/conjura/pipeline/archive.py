"""Pack a project with its results into a zip file fit to deposit."""

import hashlib
import re
import zipfile
from pathlib import Path, PurePosixPath

from yaml.reader import Reader

from conjura.core.addresses import is_inside, outside_paths, public_address, public_path
from conjura.core.errors import DataError, listing
from conjura.core.files import file_hash, writing
from conjura.pipeline import layout
from conjura.pipeline.audit import Audit
from conjura.pipeline.config.project import read_config
from conjura.pipeline.running.builder import with_crate
from conjura.provenance.crate import crate_text
from conjura.provenance.manifest import MANIFEST, Manifest

_EXTRAS = ("README.md", "LICENSE", "CITATION.cff", "config/schema.json")
_ADDRESS = re.compile(r"""https?://[^\s"]*[^\s"'},]""")


def write_archive(audit: Audit, archive: Path, *, with_data: bool) -> tuple[int, list[str]]:
    """Write the archive, and return how many files it holds and which it withholds.

    Without data, every result that holds rows stays out too. The manifest keeps the checksums of
    all that is withheld, so that the rest can still be verified.
    """
    plan, manifest = audit.plan, audit.manifest
    data = {public_path(path): path for path in plan.data_files()}
    settings = [*manifest.config.files, *plan.own_files()]
    needed = [*settings, *(data.values() if with_data else [])]
    if outside := [path for path in needed if not is_inside(path)]:
        raise DataError(f"Cannot pack {listing(outside)}: move into the project's folder first.")
    if absolute := [path for path in outside_paths(plan.config) if Path(path).is_absolute()]:
        raise DataError(
            f"The config names {listing(absolute)} by an absolute path, which would be published "
            "and would work nowhere else. Use a relative path, and run again."
        )
    results = [path for path in manifest.outputs if audit.digest(path)]
    rows = [
        *data,
        *(path for path in results if path in plan.steps and plan.steps[path].holds_rows),
    ]
    withheld = {
        name: digest
        for name in rows
        if not (with_data and Path(name).is_file())
        if (digest := audit.digest(data.get(name, name)))
    }
    manifest, crate = with_crate(
        manifest.model_copy(update={"withheld": withheld}), plan.project.title
    )
    texts = {layout.CRATE: crate, MANIFEST: manifest.text().encode()}
    texts |= {path: _public_config(path) for path in manifest.config.files}
    extras = [path for path in _EXTRAS if Path(path).is_file() and is_inside(path)]
    copied = {*settings, *results, *data, *extras} - withheld.keys() - texts.keys()
    digests = {name: str(file_hash(name)) for name in copied}
    digests |= {name: hashlib.sha256(text).hexdigest() for name, text in texts.items()}
    texts[PurePosixPath(layout.CRATE).name] = _root_crate(manifest, plan.project.title, digests)
    with writing(archive) as scratch, zipfile.ZipFile(scratch, "w") as zipped:
        for name in sorted({*copied, *texts}):
            entry = zipfile.ZipInfo(PurePosixPath(name).as_posix())
            entry.external_attr = 0o644 << 16
            content = texts[name] if name in texts else Path(name).read_bytes()
            zipped.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return len(copied) + len(texts), list(withheld)


def _root_crate(manifest: Manifest, title: str, digests: dict[str, str]) -> bytes:
    """Tools look for a crate at an archive's root. It leaves out the one that results/ holds."""
    listed = {Path(name).as_posix(): sha for name, sha in digests.items() if name != layout.CRATE}
    held = {*listed, *manifest.withheld}
    outputs = {path: record for path, record in manifest.outputs.items() if path in held}
    return crate_text(manifest.model_copy(update={"outputs": outputs}), title, listed).encode()


def _public_config(path: str) -> bytes:
    """A config without credentials or paths that leave the project, in its comments too."""
    content = Path(path).read_bytes()
    text = content.decode(Reader(content).encoding or "utf-8")
    text = _ADDRESS.sub(lambda url: public_address(url[0]), text)
    outsiders = sorted(set(outside_paths(read_config(path))), key=len, reverse=True)
    for outside in outsiders:
        if outside not in text:
            raise DataError(
                f"{path} names {outside!r} in a form that cannot be kept out of the archive. "
                "Write that path on one line, without escapes."
            )
        text = text.replace(outside, public_path(outside))
    return text.encode()
