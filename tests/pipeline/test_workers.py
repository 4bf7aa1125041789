import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from conjura.pipeline.running.workers import JobError, Workers

HERE = "tests.pipeline.test_workers"


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def wait_for(path):
    return path.read_text()


@pytest.fixture
def workers(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    return Workers()


def test_a_worker_outlives_a_failed_job(workers):
    first = workers.call("os:getpid")
    with pytest.raises(JobError, match="fault of its own") as failure:
        workers.call("os:getpid", surplus=1)
    assert "TypeError" in failure.value.details
    assert workers.call("os:getpid") == first != os.getpid()


def test_a_worker_that_dies_fails_its_own_job_alone(workers, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as threads:
        other = threads.submit(workers.call, f"{HERE}:wait_for", path=tmp_path / "pipe")
        with (tmp_path / "pipe").open("w") as pipe:
            with pytest.raises(JobError, match="fewer --cores"):
                workers.call(f"{HERE}:die")
            pipe.write("unharmed")
        assert other.result() == "unharmed"
    assert workers.call("os:getpid")
