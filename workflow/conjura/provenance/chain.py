"""The chain from a result back to the addresses of its data."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from conjura.provenance.manifest import Manifest


@dataclass(frozen=True)
class Link:
    path: str
    sha256: str | None
    facts: dict[str, Any]
    """The rest of a result's record, or a source's address and credit."""
    inputs: list["Link"] = field(default_factory=list)
    repeated: bool = False
    """Its inputs are listed where it first appears."""

    def as_json(self) -> dict[str, Any]:
        inputs = {"repeated": True} if self.repeated else {}
        below = [link.as_json() for link in self.inputs]
        return {"path": self.path, "sha256": self.sha256, **self.facts, **inputs, "inputs": below}

    def lines(self, depth: int = 0) -> Iterator[tuple[int, str]]:
        """The chain as an outline: each line with its depth."""
        details = [f"rule {self.facts['rule']}" if "rule" in self.facts else "source"]
        if self.sha256:
            details.append(f"sha256 {self.sha256[:12]}")
        if self.repeated:
            details.append("as above")
        yield depth, f"{self.path} ({', '.join(details)})"
        for key in ("address", "credit"):
            if self.facts.get(key) and not self.repeated:
                yield depth + 1, f"{key}: {self.facts[key]}"
        for link in self.inputs:
            yield from link.lines(depth + 1)


def chain(manifest: Manifest, path: str) -> Link:
    seen: set[str] = set()

    def link(path: str, sha256: str | None) -> Link:
        repeated = path in seen
        seen.add(path)
        record = manifest.outputs.get(path)
        if record is None:
            origin = manifest.sources.get(path)
            facts = origin.model_dump(exclude={"sha256"}) if origin else {}
            return Link(path, sha256, facts, repeated=repeated)
        # An input that was rebuilt since has a record of other bytes, which explains nothing here.
        if record.sha256 != sha256:
            return Link(path, sha256, {"rule": f"{record.rule}, since rebuilt"})
        below = [] if repeated else [link(*item) for item in sorted(record.inputs.items())]
        return Link(path, sha256, record.model_dump(exclude={"sha256", "inputs"}), below, repeated)

    return link(path, manifest.outputs[path].sha256)
