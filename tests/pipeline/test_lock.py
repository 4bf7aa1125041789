import errno
import os
import subprocess
import sys

import pytest

from conjura.core.errors import ConjuraError
from conjura.pipeline import layout
from conjura.pipeline.running.lock import take_lock

fcntl = pytest.importorskip("fcntl")


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP], ids=errno.errorcode.get)
def folder_without_locks(request, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fcntl, "flock", refuse)
    return tmp_path


def test_without_locks_a_marker_keeps_a_second_run_out(folder_without_locks):
    first = take_lock()
    with pytest.raises(ConjuraError, match=f"Another run .* delete {layout.MARKER}"):
        take_lock()
    first.release()
    assert not (folder_without_locks / layout.MARKER).exists()


@pytest.mark.parametrize("folder_without_locks", [errno.ENOLCK], indirect=True)
def test_the_marker_of_a_killed_run_is_cleared(folder_without_locks):
    program = f"import filelock, os; a = filelock.SoftFileLock({layout.MARKER!r}); a.acquire()"
    subprocess.run([sys.executable, "-c", f"{program}; os._exit(0)"], check=True)
    assert (folder_without_locks / layout.MARKER).exists()
    assert take_lock().is_locked
