"""How much memory is left, and a cap on what a block of code may take of it."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_LIMITS = ("memory.max", "memory.high", "memory.limit_in_bytes")
_HELD = ("anon", "shmem", "total_rss", "total_shmem")  # cached files are given up when memory runs short


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return []


def _control_groups(process: Path) -> Iterator[Path]:
    """The folders of a process's cgroups, of version 1 or 2, and of all the groups that they lie in."""
    own = {}
    for line in _lines(process / "cgroup"):
        _, controllers, group = line.split(":", 2)
        if not controllers:
            own["cgroup2"] = Path(group)
        elif "memory" in controllers.split(","):
            own["cgroup"] = Path(group)
    for line in _lines(process / "mountinfo"):
        mount, _, system = line.partition(" - ")
        path = own.get(system.partition(" ")[0])
        top, folder = mount.split()[3:5]  # a container sees only its own part of the tree
        if path and path.is_relative_to(top):
            inner = path.relative_to(top)
            yield from (Path(folder, level) for level in (inner, *inner.parents))


def _room_in(group: Path) -> list[int]:
    counts = dict(line.split() for line in _lines(group / "memory.stat"))
    held = sum(int(counts.get(name, 0)) for name in _HELD)
    limits = [line for name in _LIMITS for line in _lines(group / name)]
    limits.append(counts.get("hierarchical_memory_limit", ""))
    return [int(limit) - held for limit in limits if limit.isdecimal()]


def available(process: Path = Path("/proc/self")) -> int:
    """In bytes. The limits of a container or of a cluster's job count too."""
    rooms = [int(psutil.virtual_memory().available)]
    with suppress(ValueError):
        for group in _control_groups(process):
            rooms += _room_in(group)
    return min(rooms)


def give_way_first() -> None:
    """When memory runs out, Linux is to end this process or its children, and not the user's kernel."""
    if sys.platform == "linux":
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")


@contextmanager
def capped(room: int) -> Iterator[None]:
    """On Linux, asking for more than `room` bytes inside the block raises an error at once."""
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        cap = psutil.Process().memory_info().data + room
        resource.setrlimit(resource.RLIMIT_DATA, (cap if soft == resource.RLIM_INFINITY else min(cap, soft), hard))
    try:
        yield
    finally:
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
