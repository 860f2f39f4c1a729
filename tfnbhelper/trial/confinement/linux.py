"""The calls to Linux that Python has no name for."""

from __future__ import annotations

import ctypes
import os

_SIGNAL_AT_PARENTS_DEATH, _NO_NEW_PRIVILEGES = 1, 38
_KILL = 9


def _call(function: str, *arguments: object) -> int:
    wide = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result = int(ctypes.CDLL(None, use_errno=True)[function](*wide))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def syscall(number: int, *arguments: object) -> int:
    return _call("syscall", number, *arguments)


def give_up_privileges() -> None:
    """Only then may a process confine itself."""
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)


def die_with(parent: int) -> None:
    _call("prctl", _SIGNAL_AT_PARENTS_DEATH, _KILL, 0, 0, 0)
    if os.getppid() != parent:  # it died just before
        os._exit(0)
