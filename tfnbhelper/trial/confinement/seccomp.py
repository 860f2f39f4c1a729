"""A filter on Linux's system calls, for the harm that Landlock does not see: sockets, signals and files' attributes."""

from __future__ import annotations

import ctypes
import errno
import platform
import struct
import sys

from tfnbhelper.trial.confinement.linux import give_up_privileges, syscall

# Each pair below is for these processors, in this order. None stands for a call that the processor lacks.
_PROCESSORS = ("x86_64", "aarch64")
_ARCHITECTURE = (0xC000003E, 0xC00000B7)
_SECCOMP = (317, 277)
_REFUSED = {
    "socket": (41, 198),
    "connect": (42, 203),
    "io_uring_setup": (425, 425),
    "execve": (59, 221),
    "execveat": (322, 281),
}
# These succeed and do nothing. A filter cannot see paths, and saving into the scratch folder must still work.
_IGNORED = {
    "kill": (62, 129),
    "rt_sigqueueinfo": (129, 138),
    "pidfd_send_signal": (424, 424),
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "setxattrat": (463, 463),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "removexattrat": (466, 466),
}
_SET_FILTER = _ALL_THREADS = 1
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_NUMBER_AT, _ARCHITECTURE_AT = 0, 4
_ALLOW, _ANSWER_WITH_ERRNO = 0x7FFF0000, 0x00050000


def _processor() -> int:
    return _PROCESSORS.index(platform.machine())


def is_available() -> bool:
    """Asks for a filter at no address. A system that has filters objects to the address, and to nothing else."""
    try:
        if sys.platform == "linux" and platform.machine() in _PROCESSORS:
            syscall(_SECCOMP[_processor()], _SET_FILTER, _ALL_THREADS, None)
    except OSError as error:
        return error.errno == errno.EFAULT
    return False


def _instructions(processor: int) -> list[tuple[int, int, int, int]]:
    """Each is an operation, how many instructions to skip if it holds and if not, and its operand."""
    refuse = (_RETURN, 0, 0, _ANSWER_WITH_ERRNO | errno.EACCES)
    ignore = (_RETURN, 0, 0, _ANSWER_WITH_ERRNO)
    program = [(_LOAD, 0, 0, _ARCHITECTURE_AT), (_JUMP_IF_EQUAL, 1, 0, _ARCHITECTURE[processor]), refuse]
    program.append((_LOAD, 0, 0, _NUMBER_AT))
    for calls, answer in ((_REFUSED, refuse), (_IGNORED, ignore)):
        for numbers in calls.values():
            if number := numbers[processor]:
                program += [(_JUMP_IF_EQUAL, 0, 1, number), answer]
    return [*program, (_RETURN, 0, 0, _ALLOW)]


def confine() -> None:
    """From now on the filter holds for every thread of this process."""
    if not is_available():
        return
    program = _instructions(_processor())
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *instruction) for instruction in program))
    give_up_privileges()
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    if thread := syscall(_SECCOMP[_processor()], _SET_FILTER, _ALL_THREADS, header):
        raise OSError(f"thread {thread} could not be confined")
