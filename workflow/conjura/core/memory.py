"""How much more memory this process may take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
# By controller, which version 2 leaves unnamed: the files of the limit and the use, and the
# prefix in memory.stat of the figures that include a group's descendants.
_ACCOUNTS = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def free_bytes() -> int:
    """The least that the machine, a container or cluster job, and `ulimit` leave."""
    return max(0, min([psutil.virtual_memory().available, *_in_cgroups(), *_under_ulimits()]))


def _in_cgroups() -> Iterator[int]:
    """A limit may be on any ancestor. In a container, the root is the container's own group."""
    if not _MEMBERSHIP.exists():
        return
    for line in _MEMBERSHIP.read_text().splitlines():
        _, controller, path = line.split(":", 2)
        if controller not in _ACCOUNTS:
            continue
        limit, use, prefix = _ACCOUNTS[controller]
        own = Path(path.lstrip("/"))
        for group in (_CGROUPS / controller / level for level in [own, *own.parents]):
            with suppress(OSError, ValueError):  # no such group, or the limit is "max"
                room = int((group / limit).read_text()) - int((group / use).read_text())
                figures = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                # Cached files count as used, but the system gives them up on demand.
                cached = (figures.get(f"{prefix}{age}_file", 0) for age in ("active", "inactive"))
                yield room + sum(map(int, cached))


def _under_ulimits() -> Iterator[int]:
    if psutil.LINUX:  # other systems have no such limits, or do not enforce them
        process = psutil.Process()
        taken = process.memory_info()
        for resource, use in ((psutil.RLIMIT_AS, taken.vms), (psutil.RLIMIT_DATA, taken.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                yield limit - use
