"""`conjura verify`."""

from conjura.cli.output import note
from conjura.core.errors import listing
from conjura.display.digits import count
from conjura.pipeline.audit import Audit
from conjura.pipeline.configure import recorded_project
from conjura.pipeline.rebuild import rebuilt
from conjura.provenance.compare import TOLERANCE

_MOST_CELLS = 100


def verify(*, rebuild: bool = False, tolerance: float = TOLERANCE) -> int:
    """Check that every result still follows from the config, the data and the code.

    Names each edited, missing, stale, unrecorded or left-over file, and then exits with status 1.

    For example:
      conjura verify
      conjura verify --rebuild

    Parameters
    ----------
    rebuild
        Also build everything again in a scratch folder, and say which numbers moved.
    tolerance
        The relative difference that a table may show when rebuilt in another environment.
    """
    plan, manifest = recorded_project()
    # Other software is no fault in a rebuild, which tests it, nor in an archive that has no data.
    audit = Audit(plan, manifest, any_software=rebuild or bool(manifest.withheld))
    faults = audit.faults()
    for path, fault in faults.items():
        print(f"{fault.kind}: {path} ({fault.reason})")
    if faults:
        note(
            f"{count(len(faults), 'file')} did not verify. `conjura run` rebuilds results; "
            "unrecorded and left-over files are yours to delete."
        )
    else:
        print(f"All {len(manifest.outputs):,} results follow from the config, data and code.")
    built = {record.study for record in manifest.outputs.values()}
    if unbuilt := [name for name in plan.project.studies if name not in built]:
        note(f"Not built yet: {listing(unbuilt)}.")
    if manifest.withheld:
        note(f"{count(len(manifest.withheld), 'file')} of data were withheld from this archive.")
    differs = rebuild and _rebuild(audit, tolerance)
    return 1 if faults or differs else 0


def _rebuild(audit: Audit, tolerance: float) -> bool:
    note("Rebuilding in a scratch folder…")
    result = rebuilt(audit, tolerance)
    for path, cells in result.differing.items():
        print(f"differs: {path}")
        for cell in cells[:_MOST_CELLS]:
            print(f"  {cell}")
        if len(cells) > _MOST_CELLS:
            print(f"  and {len(cells) - _MOST_CELLS:,} more cells")
    tally = f"{result.identical:,} identical, {len(result.differing):,} different"
    if result.same_environment:
        print(f"Rebuilt in the same environment and compared byte for byte: {tally}.")
    else:
        print(
            f"Rebuilt in another environment: {tally}, {count(result.close, 'table')} within a "
            f"relative {tolerance:g}. Not compared, as they are not tables and their bytes depend "
            f"on the software: {count(len(result.uncompared), 'file')}."
        )
    return bool(result.differing)
