import pytest

from tests.data.servers import online, server, silent_url  # noqa: F401
from tests.workflow.folder import Folder, two_studies


@pytest.fixture(scope="session")
def reference_build(tmp_path_factory):
    """Built once, and never changed."""
    folder = two_studies(tmp_path_factory.mktemp("reference") / "plain")
    folder.run("--cores=2")
    return folder


@pytest.fixture
def built(reference_build, tmp_path):
    return reference_build.copy(tmp_path / "built")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "project")
