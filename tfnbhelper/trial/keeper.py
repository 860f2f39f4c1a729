"""A small program that ends the worker, and removes its scratch folder, once the kernel is gone.

It is no thread of the worker's, because a trial can keep all of those from running.
"""

from __future__ import annotations

import shutil
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

_SECONDS_TO_END = 5


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def end(process: psutil.Process) -> None:
    """With its children. On Windows a venv's real Python is one of them."""
    family = [process]
    with suppress(psutil.Error):
        family += process.children(recursive=True)
    for member in family:
        with suppress(psutil.Error):
            member.kill()
    deadline = time.monotonic() + _SECONDS_TO_END
    while any(map(_is_alive, family)) and time.monotonic() < deadline:
        time.sleep(0.01)


def remove(folder: str) -> None:
    if sys.platform == "win32":  # where a read-only file cannot be removed
        with suppress(OSError):
            for path in Path(folder).rglob("*"):
                path.chmod(stat.S_IWRITE)
    shutil.rmtree(folder, ignore_errors=True)


def _keep(scratch: str, kernel_id: int, worker_id: int) -> None:
    with suppress(psutil.Error):
        worker = psutil.Process(worker_id)
        with suppress(psutil.Error):
            kernel = psutil.Process(kernel_id)
            while _is_alive(kernel) and _is_alive(worker):
                time.sleep(0.1)
        end(worker)
    remove(scratch)


if __name__ == "__main__":
    _keep(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
