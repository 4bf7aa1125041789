"""The manifest again as an RO-Crate, which repositories and other tools can read."""

import json
import mimetypes
from collections.abc import Mapping
from datetime import UTC, datetime
from urllib.parse import quote

from rocrate.model import ContextEntity, File
from rocrate.rocrate import ROCrate

import conjura
from conjura.provenance.manifest import Manifest

_VERSION = "1.1"  # the version that Process Run Crate 0.5 is a profile of
_PROFILE = "https://w3id.org/ro/wfrun/process/0.5"
_TERMS = "https://w3id.org/ro/terms/workflow-run/context"


def crate_text(manifest: Manifest, title: str, packed: Mapping[str, str] | None = None) -> str:
    """A Process Run Crate, with one action for each output.

    Its root is results/. Given the SHA-256 of each file `packed` in an archive, it is the archive.
    """
    crate = ROCrate(version=_VERSION)
    crate.metadata.extra_contexts.append(_TERMS)
    crate.metadata.extra_terms["creditText"] = "http://schema.org/creditText"  # newer than 1.1
    crate.name = title
    crate.description = "Tables, figures and a report made by the Conjura workflow."
    crate.license = "The data keep their sources' terms; see each source's credit."
    crate.datePublished = datetime.now(UTC).date().isoformat()

    def context(identifier: str, kind: str, **properties: object) -> ContextEntity:
        given = {key: value for key, value in properties.items() if value}
        return crate.add(ContextEntity(crate, identifier, properties={"@type": kind, **given}))

    crate.root_dataset["conformsTo"] = context(
        _PROFILE, "CreativeWork", name="Process Run Crate", version="0.5"
    )
    program = context(
        "#conjura", "SoftwareApplication", name="Conjura", version=conjura.__version__
    )
    root = "results/" if packed is None else ""
    outputs = sorted(manifest.outputs.items())
    if packed is None:
        packed = {path: record.sha256 for path, record in outputs if path not in manifest.withheld}
    entities = {}
    for path, sha256 in sorted(packed.items()):
        name = path.removeprefix(root)
        kind = mimetypes.guess_type(name)[0] or "text/plain"
        facts = {"name": name, "sha256": sha256, "encodingFormat": kind}
        entities[path] = crate.add(File(crate, dest_path=name, properties=facts))
    for path, origin in sorted(manifest.sources.items()):
        if path not in entities:
            identifier = f"#source/{quote(path)}"
            entities[path] = context(identifier, "CreativeWork", name=path, sha256=origin.sha256)
        for key, value in (("url", origin.address), ("creditText", origin.credit)):
            if value:
                entities[path][key] = value
    for path, record in outputs:
        if path not in entities:
            name = path.removeprefix(root)
            identifier = f"#withheld/{quote(name)}"
            entities[path] = context(identifier, "CreativeWork", name=name, sha256=record.sha256)
    crate.root_dataset["mentions"] = [
        context(
            f"#make/{quote(path)}",
            "CreateAction",
            name=f"Rule {record.rule}",
            instrument=program,
            object=[entities[source] for source in sorted(record.inputs) if source in entities],
            result=entities[path],
        )
        for path, record in outputs
    ]
    return json.dumps(crate.metadata.generate(), indent=1, ensure_ascii=False) + "\n"
