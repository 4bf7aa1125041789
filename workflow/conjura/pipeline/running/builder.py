"""Run one step, and record what it made."""

import hashlib
from functools import cached_property
from pathlib import Path

import conjura
from conjura.core.addresses import public_address, public_path
from conjura.core.files import file_hash, write_file
from conjura.data.examples import example_address, example_credit
from conjura.data.settings import Source
from conjura.pipeline import layout
from conjura.pipeline.plan import Plan
from conjura.pipeline.running.aside import set_aside
from conjura.pipeline.running.workers import Workers, attempt
from conjura.pipeline.step import Step
from conjura.provenance import manifest as records
from conjura.provenance.code import code_hash, versions
from conjura.provenance.crate import crate_text
from conjura.provenance.manifest import ConfigOrigin, Manifest, Origin, Record


class Builder:
    def __init__(self, plan: Plan, config: ConfigOrigin, workers: Workers) -> None:
        self._plan, self._config, self._workers = plan, config, workers

    def build(
        self, step: Step, function: str, arguments: dict[str, object], paths: list[str]
    ) -> None:
        """Write what `module:function` makes of the files at `paths`."""
        # Taken before the job, so that a file that changes under it leaves the result stale.
        sources = {}
        if step.study and step.rule == "clean":
            sources = dict(map(self._origin, self._plan.origins(step.study)))
        inputs = {name: origin.sha256 for name, origin in sources.items()}
        inputs |= {public_path(path): file_hash(path) for path in paths}
        code, is_numeric = step.code, "numpy" in step.packages
        if is_numeric:
            content = self._workers.call(function, **arguments)
        else:
            content = attempt(function, arguments)
        record = Record(
            sha256=hashlib.sha256(content).hexdigest(),
            rule=step.rule,
            study=step.study,
            inputs=inputs,
            settings=step.settings,
            seed=step.settings.get("seed"),
            code=code,
            packages={"conjura": conjura.__version__} | step.packages,
            machine=self._machine if is_numeric else None,
            commit=records.git_commit(),
        )
        # The record goes first: a record without its file is seen as missing, and rebuilt.
        entry = Manifest(config=self._config, sources=sources, outputs={step.output: record})
        records.add_to_journal(entry)
        write_file(step.output, content)

    def settle(self, *, is_complete: bool = False) -> None:
        """Fold the journal into the manifest, and describe the run as an RO-Crate.

        The record of a missing file stays, for `verify` to name, until a complete run has shown
        that the file is not wanted.
        """
        folded, manifest = records.journal_entries(), records.read_manifest()
        crate_record = manifest.outputs.get(layout.CRATE)
        if file_hash(layout.CRATE) not in (None, crate_record and crate_record.sha256):
            set_aside(layout.CRATE)
        wanted = () if is_complete else {*self._plan.steps, layout.REPORT, layout.DELIVERY}
        withheld = {path: sha for path, sha in manifest.withheld.items() if not Path(path).exists()}
        outputs = {
            path: record
            for path, record in manifest.outputs.items()
            if Path(path).exists() or path in withheld or path in wanted
        }
        used = {path for record in outputs.values() for path in record.inputs}
        sources = {path: origin for path, origin in manifest.sources.items() if path in used}
        manifest = Manifest(
            config=self._config, sources=sources, outputs=outputs, withheld=withheld
        )
        manifest, crate = with_crate(manifest, self._plan.project.title)
        write_file(layout.CRATE, crate)
        records.save(manifest, folded)

    @cached_property
    def _machine(self) -> str:
        return str(self._workers.call("conjura.provenance.machine:machine"))

    @staticmethod
    def _origin(source: Source) -> tuple[str, Origin]:
        if source.example:
            name = source.example
            credit = source.credit or example_credit(name)
            return f"statsmodels:{name}", Origin(
                sha256=None, address=example_address(name), credit=credit
            )
        path, address = str(source.file()), source.url and public_address(source.url)
        return public_path(path), Origin(
            sha256=file_hash(path), address=address, credit=source.credit
        )


def with_crate(manifest: Manifest, title: str) -> tuple[Manifest, bytes]:
    """The RO-Crate of a manifest, and the manifest with a record of that crate."""
    outputs = {path: record for path, record in manifest.outputs.items() if path != layout.CRATE}
    there = {
        p: record for p, record in outputs.items() if Path(p).exists() or p in manifest.withheld
    }
    crate = crate_text(manifest.model_copy(update={"outputs": there}), title).encode()
    record = Record(
        sha256=hashlib.sha256(crate).hexdigest(),
        rule="manifest",
        study=None,
        inputs={},
        settings={"title": title},
        seed=None,
        code=code_hash("conjura.provenance.crate"),
        packages={"conjura": conjura.__version__} | versions("rocrate"),
        machine=None,
        commit=records.git_commit(),
    )
    return manifest.model_copy(update={"outputs": outputs | {layout.CRATE: record}}), crate
