"""Linux's Landlock, which keeps compiled code from the user's files too."""

from __future__ import annotations

import os
import struct
import sys

from tfnbhelper.trial.confinement.linux import give_up_privileges, syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _REFER, _TRUNCATE = 1, 1 << 1, 1 << 13, 1 << 14
_MAKE_AND_REMOVE = 0x1FF0
_WITH_RENAMES = 2  # version 1 refuses every rename across folders, which breaks checkpoints
_WITH_TRUNCATION = 3


def version() -> int:
    """0 where there is no Landlock."""
    try:
        return syscall(_CREATE_RULESET, None, 0, 1) if sys.platform == "linux" else 0
    except OSError:
        return 0


def blocks_all_writes() -> bool:
    return version() >= _WITH_TRUNCATION


def confine(scratch: str) -> None:
    """From now on this thread, and those it starts, can write only under `scratch`, and start no program."""
    if sys.platform != "linux" or version() < _WITH_RENAMES:
        return
    to_a_file = _WRITE_FILE | _TRUNCATE if blocks_all_writes() else _WRITE_FILE
    writes = to_a_file | _MAKE_AND_REMOVE | _REFER
    ruleset = syscall(_CREATE_RULESET, struct.pack("Q", writes | _EXECUTE), 8, 0)
    for path, allowed in ((scratch, writes), (os.devnull, to_a_file)):
        descriptor = os.open(path, os.O_PATH)
        syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, descriptor), 0)
        os.close(descriptor)
    give_up_privileges()
    syscall(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
