import json

import pytest

from conjura.provenance.crate import crate_text
from conjura.provenance.manifest import Manifest, Origin, Record

# Terms of RO-Crate 1.1's context, and of the workflow-run one. roc-validator refuses any other
# that the crate does not define; it fetches those contexts, so it is not run here.
KNOWN = {
    *("@id", "@type", "about", "conformsTo", "datePublished", "description", "encodingFormat"),
    *("hasPart", "instrument", "license", "mentions", "name", "object", "result", "url", "version"),
    "sha256",
}


@pytest.mark.parametrize(
    ("packed", "files"),
    [
        (None, ["a%20%231.csv"]),
        ({"results/a #1.csv": "2", "d.csv": "1"}, ["d.csv", "results/a%20%231.csv"]),
    ],
)
def test_a_crate_is_of_version_1_1_and_defines_its_terms(packed, files):
    blank = dict.fromkeys(("study", "seed", "machine", "commit"))
    made = Record(
        sha256="2", rule="table", inputs={"d.csv": "1"}, settings={}, code="", packages={}, **blank
    )
    manifest = Manifest(
        sources={"d.csv": Origin(sha256="1", address="https://example.org/d.csv", credit="Us")},
        outputs={"results/a #1.csv": made},
    )
    crate = json.loads(crate_text(manifest, "Title", packed))
    standard, _, own = crate["@context"]
    assert standard == "https://w3id.org/ro/crate/1.1/context"
    assert {key for entity in crate["@graph"] for key in entity} - KNOWN == own.keys()
    entities = {entity["@id"]: entity for entity in crate["@graph"]}
    assert [part["@id"] for part in entities["./"]["hasPart"]] == files
    (source,) = entities[entities["./"]["mentions"][0]["@id"]]["object"]
    assert entities[source["@id"]]["creditText"] == "Us"
