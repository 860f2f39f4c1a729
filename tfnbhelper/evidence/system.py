"""Facts about the installation and the machine."""

from __future__ import annotations

import csv
import os
import re
import shutil
import subprocess
from dataclasses import dataclass

from tfnbhelper.evidence.reading import fields, loaded


@dataclass(frozen=True)
class GpuProcess:
    pid: int
    name: str
    memory: str


def other_gpu_processes() -> list[GpuProcess]:
    """What `nvidia-smi` lists besides this kernel, largest first."""
    program = shutil.which("nvidia-smi")
    if not program:
        return []
    query = [program, "--query-compute-apps=pid,process_name,used_memory", "--format=csv,noheader"]
    try:
        listing = subprocess.run(query, capture_output=True, text=True, errors="replace", timeout=2).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    rows = [row for row in csv.reader(listing.splitlines(), skipinitialspace=True) if len(row) >= 3]
    found = [GpuProcess(int(r[0]), re.split(r"[\\/]", r[-2])[-1], r[-1]) for r in rows if r[0].isdigit()]
    others = [process for process in found if process.pid != os.getpid()]
    return sorted(others, key=lambda process: -int(re.sub(r"\D", "", process.memory) or 0))


def offers(dotted: str) -> bool | None:
    """Whether the loaded TensorFlow or Keras has a name; None if it is not loaded."""
    root, *path = dotted.split(".")
    found = loaded(root)
    if found is None or "packages" not in str(fields(found).get("__file__")):
        return None
    for part in path:
        try:
            found = getattr(found, part)
        except (AttributeError, ImportError):
            return False
    return True
