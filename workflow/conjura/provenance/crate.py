"""The manifest again as an RO-Crate, which repositories and other tools can read."""

import json
import mimetypes
from datetime import UTC, datetime
from pathlib import PurePosixPath
from urllib.parse import quote

from rocrate.model import ContextEntity, File
from rocrate.rocrate import ROCrate

import conjura
from conjura.provenance.manifest import Manifest

_PROFILE = "https://w3id.org/ro/wfrun/process/0.5"
_TERMS = "https://w3id.org/ro/terms/workflow-run/context"


def crate_text(manifest: Manifest, title: str) -> str:
    """A Process Run Crate whose root is results/: one action for each output."""
    crate = ROCrate()
    crate.metadata.extra_contexts.append(_TERMS)
    crate.name = title
    crate.description = "Tables, figures and a report made by the Conjura workflow."
    crate.license = "The data keep their sources' terms; see each source's credit."
    crate.datePublished = datetime.now(UTC).date().isoformat()

    def context(identifier: str, kind: str, **properties: object) -> ContextEntity:
        given = {key: value for key, value in properties.items() if value}
        return crate.add(ContextEntity(crate, identifier, properties={"@type": kind, **given}))

    crate.root_dataset["conformsTo"] = context(_PROFILE, "CreativeWork", name="Process Run Crate")
    program = context(
        "#conjura", "SoftwareApplication", name="Conjura", version=conjura.__version__
    )
    entities = {
        path: context(
            f"#source/{quote(path)}",
            "CreativeWork",
            name=path,
            sha256=origin.sha256,
            url=origin.address,
            creditText=origin.credit,
        )
        for path, origin in sorted(manifest.sources.items())
    }
    outputs = sorted(manifest.outputs.items())
    for path, record in outputs:
        inside = PurePosixPath(path).relative_to("results").as_posix()
        facts = {"name": inside, "sha256": record.sha256}
        if path in manifest.withheld:
            entities[path] = context(f"#withheld/{quote(inside)}", "CreativeWork", **facts)
        else:
            kind = mimetypes.guess_type(inside)[0] or "text/plain"
            file = File(crate, dest_path=inside, properties={**facts, "encodingFormat": kind})
            entities[path] = crate.add(file)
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
