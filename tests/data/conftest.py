import pytest

import conjura as cj
from tests.data.servers import online, server, silent_url  # noqa: F401


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file."""

    def read(content, name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return cj.read_table(path, **options)

    return read


@pytest.fixture
def column(read):
    """Read cells as the column `x`, beside row numbers; a doubt about it is raised."""

    def column(*cells, separator=",", **options):
        rows = "".join(f'{at}{separator}"{cell}"\n' for at, cell in enumerate(cells))
        return read(f"n{separator}x\n{rows}", columns=["x"], **options)["x"]

    return column
