"""`conjura pack`."""

from pathlib import Path

from conjura.cli.output import note
from conjura.core.errors import DataError, listing
from conjura.pipeline.audit import Audit
from conjura.pipeline.configure import recorded_project


def pack(archive: Path = Path("project.zip"), *, with_data: bool = False) -> None:
    """Pack the config and the verified results into an archive fit to deposit.

    For example:
      conjura pack study.zip
      conjura pack study.zip --with-data

    Parameters
    ----------
    archive
        The zip file to write. It must not exist yet.
    with_data
        Include the files of data, which are otherwise withheld.
    """
    from conjura.pipeline.archive import write_archive

    if archive.exists():
        raise DataError(f"{archive} exists already. Delete it, or give another name.")
    audit = Audit(*recorded_project())
    if faulty := [path for path, fault in audit.faults().items() if fault.kind != "unrecorded"]:
        raise DataError(f"Cannot pack {listing(faulty, 3)}: see `conjura verify`, and mend them.")
    files = write_archive(audit, archive, with_data=with_data)
    data = "with the data" if with_data else "without the files of data"
    note(f"Wrote {archive}: {files:,} files, {data}.")
    if not with_data:
        note("Results can still show rows, as scatter plots and completed tables do.")
