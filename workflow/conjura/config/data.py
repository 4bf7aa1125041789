"""Where a table comes from, how to read it and how to clean it."""

from conjura.closed import Closed


class Source(Closed):
    """A table: a local file, a download, a statsmodels example or another data set."""

    path: str | None = None
    """A local file, relative to the project folder."""
    url: str | None = None
    """The address of a file to download into data/raw."""
    sha256: str | None = None
    """The file's checksum; required with `url`."""
    example: str | None = None
    """A data set that installs with statsmodels, such as `engel`."""
    dataset: str | None = None
    """The name of another data set to start from."""
    credit: str | None = None
    """Who made the data, for the report and the manifest."""
