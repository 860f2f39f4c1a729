"""A scratch copy of whatever a trial writes. Nothing in it links back to the user's files."""

from __future__ import annotations

import ctypes
import errno
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from tfnbhelper.model.message import say
from tfnbhelper.trial.confinement.changes import Changes, with_folders

# The real calls, taken before they are patched.
_stat, _mkdir, _listdir, _remove, _rmdir, _open = os.lstat, os.mkdir, os.listdir, os.remove, os.rmdir, open
_stat_of_target, _chmod, _scandir, _replace = os.stat, os.chmod, os.scandir, os.replace
_LARGEST_COPY = 256 << 20


class Blocked(PermissionError):
    """The trial may not do this."""


def _absolute(path: Any) -> str:
    return os.path.abspath(os.fsdecode(path))


def _as_prefix(path: str) -> str:
    """What this path, and every path under it, starts with."""
    return os.path.join(os.path.normcase(os.path.abspath(path)), "")


def refusal(code: int, path: Any) -> OSError:
    """The error that the system would give."""
    return OSError(code, os.strerror(code), os.fspath(path))


def in_ascii(folder: str) -> str:
    """TensorFlow for Windows finds no folder whose path is not ASCII, and TEMP lies under the user's name."""
    if sys.platform == "win32" and not folder.isascii():
        short = ctypes.create_unicode_buffer(1 << 15)
        if ctypes.windll.kernel32.GetShortPathNameW(folder, short, len(short)):
            return short.value
    return folder


def _exists(path: str) -> bool:
    try:
        _stat(path)
    except (OSError, ValueError):
        return False
    return True


def _is_folder(path: str, follow_links: bool = True) -> bool:
    try:
        return stat.S_ISDIR(_stat_of_target(path, follow_symlinks=follow_links).st_mode)
    except (OSError, ValueError):
        return False


def _make_folders(path: str) -> None:
    if not _exists(path):
        _make_folders(os.path.dirname(path))
        with suppress(FileExistsError):
            _mkdir(path)


def _erase(path: str) -> None:
    if _is_folder(path, follow_links=False):
        for name in _listdir(path):
            _erase(os.path.join(path, name))
        _rmdir(path)
    elif _exists(path):
        if sys.platform == "win32":  # where a read-only file cannot be removed
            _chmod(path, stat.S_IWRITE)
        _remove(path)


def _copy(source: str, target: str) -> None:
    with _open(source, "rb") as old, _open(target, "wb") as new:
        shutil.copyfileobj(old, new)


class _Entry:
    """A file of the trial's in a listing, under the path that the user's code knows."""

    def __init__(self, entry: Any, folder: Any) -> None:
        self._entry = entry
        self.path = os.path.join(folder, entry.name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._entry, name)

    def __fspath__(self) -> Any:
        return self.path


class Overlay:
    """Reads see the copy of a file if there is one, and the user's own file otherwise."""

    def __init__(self, scratch: str) -> None:
        self._scratch = (_as_prefix(scratch), _as_prefix(in_ascii(scratch)))
        self._root = ""
        self._deleted: set[str] = set()
        self._stand_ins: dict[str, str] = {}  # empty copies of moved files, each with the file that reads get
        self._bytes_moved = 0
        self.changes = Changes()
        self.blocked = ""  # why, even if the user's code caught the error

    @property
    def is_active(self) -> bool:
        return bool(self._root)

    def begin(self, folder: str) -> None:
        self._root = in_ascii(folder)
        self._deleted = set()
        self._bytes_moved = 0
        self.blocked = ""

    def observe(self) -> None:
        """Note changes and blocked calls from here on."""
        self.changes = Changes()
        self.blocked = ""

    def block(self, reason: str) -> NoReturn:
        self.blocked = reason
        raise Blocked(reason)

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """Reads see the user's own files again."""
        root, self._root = self._root, ""
        try:
            yield
        finally:
            self._root = root

    @contextmanager
    def apart(self) -> Iterator[None]:
        """What the block writes is gone afterwards, so that one candidate never reads another's files."""
        before = self._root, self._deleted
        self.begin(os.path.join(self._root, "tfnbhelper-apart"))
        try:
            yield
        finally:
            self.clear()
            self._root, self._deleted = before

    def clear(self) -> None:
        with suppress(OSError):
            _erase(self._root)
        self._root = ""

    def is_scratch(self, path: Any) -> bool:
        """Anything but a name, such as an open file, was checked when it was opened."""
        if not isinstance(path, (str, bytes, os.PathLike)):
            return True
        name = os.fsdecode(path)
        return os.path.normcase(name) == os.devnull or _as_prefix(name).startswith(self._scratch)

    def _copy_of(self, path: Any) -> str:
        name = os.fsdecode(path)
        if re.match(r"\w{2,}://", name):
            self.block(say("it uses the network"))
        drive, rest = os.path.splitdrive(os.path.abspath(name))
        return os.path.join(self._root, "files", re.sub(r"\W", "", drive), rest.lstrip("\\/"))

    def _is_deleted(self, copy: str) -> bool:
        return bool(self._deleted) and not self._deleted.isdisjoint(with_folders(os.path.normcase(copy)))

    def _is_on_disk(self, path: Any) -> bool:
        return not self.is_scratch(path) and _exists(os.fsdecode(path))

    def _place_for(self, path: Any) -> str:
        """Where what is written to a path goes."""
        copy = _absolute(path) if self.is_scratch(path) else self._copy_of(path)
        _make_folders(os.path.dirname(copy))
        self._stand_ins.pop(copy, None)
        return copy

    def readable(self, path: Any) -> Any:
        if not self._root or self.is_scratch(path):
            return self._stand_ins.get(path, path) if isinstance(path, str) else path
        copy = self._copy_of(path)
        # A folder that exists on both sides is the user's, or their other files would vanish from it.
        if _exists(copy) and not (_is_folder(copy) and _exists(os.fsdecode(path))):
            return self._stand_ins.get(copy, copy)
        return copy if self._is_deleted(copy) else path

    def exists(self, path: Any) -> bool:
        return _exists(os.fsdecode(self.readable(path)))

    def is_folder(self, path: Any) -> bool:
        """A link to one is not."""
        return _is_folder(os.fsdecode(self.readable(path)), follow_links=False)

    def matching(self, prefix: Any) -> Any:
        """For a checkpoint's prefix or a pattern, which names no file itself."""
        if self.is_scratch(prefix):
            return prefix
        folder, start = os.path.split(copy := self._copy_of(prefix))
        stem = re.split(r"[*?\[]", start)[0]
        return copy if _is_folder(folder) and any(name.startswith(stem) for name in _listdir(folder)) else prefix

    def _note_write(self, path: Any) -> None:
        for name in (_absolute(path), _absolute(path) + ".index"):
            if not _is_folder(name) and not self.is_folder(name):
                self.changes.note_write(name, self._is_on_disk(name) and _stat(name).st_size > 0)

    def writable(self, path: Any, keep: bool = False) -> Any:
        """`keep` copies the present contents, for appending or updating."""
        if self.is_scratch(path):
            return path
        source = os.fsdecode(self.readable(path))
        copy = self._place_for(path)
        self._note_write(path)
        if keep and source != copy and _exists(source) and not _is_folder(source):
            if _stat(source).st_size > _LARGEST_COPY:
                self.block(say("it changes a large file"))
            _copy(source, copy)
        return copy

    def make_folder(self, path: Any) -> None:
        if self.exists(path):
            raise refusal(errno.EEXIST, path)
        _make_folders(self._place_for(path))

    def _hide(self, path: Any) -> None:
        copy = self._place_for(path)
        _erase(copy)
        if not self.is_scratch(path):
            self._deleted.add(os.path.normcase(copy))

    def delete(self, path: Any) -> None:
        """A file, or a folder with all that is in it."""
        if not self.exists(path):
            raise refusal(errno.ENOENT, path)
        self.changes.note_deletion(_absolute(path), self._is_on_disk(path))
        self._hide(path)

    def move(self, source: Any, target: Any) -> None:
        if not self.exists(source):
            raise refusal(errno.ENOENT, source)
        source = _absolute(source)
        target = _absolute(target)
        if _as_prefix(source) == _as_prefix(target):
            return
        if _as_prefix(target).startswith(_as_prefix(source)):
            raise refusal(errno.EINVAL, target)
        if self.exists(target) and self.is_folder(source) != self.is_folder(target):
            raise refusal(errno.EISDIR if self.is_folder(target) else errno.ENOTDIR, target)
        if self.is_folder(target) and self.entries_of(target):
            raise refusal(errno.ENOTEMPTY, target)
        self._note_write(target)
        self._carry(source, target, self.changes.note_move(source, target, self._is_on_disk(source)))
        self._hide(source)

    def _carry(self, source: str, target: str, is_the_users: bool) -> None:
        real = self.readable(source)
        copy = self._place_for(target)
        if is_the_users:
            self.changes.note_arrival(target)
        if self.is_folder(source):
            _make_folders(copy)
            for entry in self.entries_of(source):
                self._carry(os.path.join(source, entry.name), os.path.join(target, entry.name), is_the_users)
        elif self.is_scratch(real):
            _replace(real, copy)
        elif stat.S_ISREG(_stat(real).st_mode) and self._bytes_moved + _stat(real).st_size <= _LARGEST_COPY:
            self._bytes_moved += _stat(real).st_size
            _copy(real, copy)
        else:  # a whole data set would fill the disk
            _open(copy, "wb").close()
            self._stand_ins[copy] = real

    def entries_of(self, folder: Any) -> list[Any]:
        """The user's own that are still there, and the trial's."""
        if self.is_scratch(folder):
            return list(_scandir(folder))
        copy = self._copy_of(folder)
        if not _exists(copy) and not self._is_deleted(copy):
            return list(_scandir(folder))
        spelled = os.fsencode(copy) if isinstance(folder, bytes) else copy
        entries: dict[Any, Any] = {entry.name: _Entry(entry, folder) for entry in _scandir(spelled)}
        if _is_folder(folder) and not self._is_deleted(copy):
            for entry in _scandir(folder):
                if os.path.normcase(os.path.join(copy, os.fsdecode(entry.name))) not in self._deleted:
                    entries[entry.name] = entry
        return list(entries.values())
