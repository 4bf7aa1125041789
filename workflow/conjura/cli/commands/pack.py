"""`conjura pack`."""

from pathlib import Path

from conjura.cli.output import note
from conjura.core.errors import DataError, listing
from conjura.pipeline.archive import write_archive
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
        Include the files of data and the results that hold their rows, which are otherwise
        withheld.
    """
    if archive.exists():
        raise DataError(f"{archive} exists already. Delete it, or give another name.")
    audit = Audit(*recorded_project())
    if faulty := [path for path, fault in audit.faults().items() if fault.kind != "unrecorded"]:
        raise DataError(f"Cannot pack {listing(faulty, 3)}: see `conjura verify`, and mend them.")
    files, withheld = write_archive(audit, archive, with_data=with_data)
    note(f"Wrote {archive}: {files:,} files, {'with' if with_data else 'without'} the data.")
    for path in withheld:
        print(f"withheld: {path}")
    if not with_data:
        note("Figures, and rows that the report was asked to show, still show the columns used.")
