import subprocess
import sys

import psutil
import pytest

from conjura.core import limits, memory
from conjura.core.errors import LimitError

MB = 10**6


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """Lay out files as the kernel's documentation of cgroups describes them."""
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)

    def lay_out(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return lay_out


def test_a_cluster_job_is_limited_above_its_own_group_and_its_cache_is_free(cgroups):
    cgroups(
        {
            "own": "0::/job/step",
            "job/step/memory.max": "max",
            "job/memory.max": 300 * MB,
            "job/memory.current": 250 * MB,
            "job/memory.stat": f"anon 1\nactive_file {20 * MB}\ninactive_file {130 * MB}",
        }
    )
    assert memory.free_bytes() == 200 * MB
    with pytest.raises(LimitError, match=r"0\.8 GB of memory, and 0\.2 GB is free"):
        limits.require_memory(10**8, "It", "")


def test_a_container_of_version_1_sees_its_own_group_as_the_root(cgroups):
    cgroups(
        {
            "own": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/",
            "memory/memory.limit_in_bytes": 100 * MB,
            "memory/memory.usage_in_bytes": 40 * MB,
            "memory/memory.stat": f"inactive_file 1\ntotal_inactive_file {5 * MB}",
        }
    )
    assert memory.free_bytes() == 65 * MB


@pytest.mark.usefixtures("cgroups")
def test_without_limits_the_machine_decides(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": MB}))
    assert memory.free_bytes() == MB


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux enforces these limits")
@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_a_ulimit_is_heeded(limit):
    program = (
        f"import resource; resource.setrlimit(resource.{limit}, (500_000_000,) * 2)\n"
        "from conjura.core.limits import require_memory\n"
        "require_memory(20_000_000, 'Little', ''); require_memory(62_000_000, 'Much', '')"
    )
    stderr = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "LimitError: Much would take 0.5 GB" in stderr
