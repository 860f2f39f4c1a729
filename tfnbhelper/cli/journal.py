"""Runs inside the kernels of `fix`, and notes what each file was before the run first changed it."""

from __future__ import annotations

import functools
import json
import os
import shutil
import stat
import sys
import threading
import traceback
import uuid
from pathlib import Path
from typing import Any

from tfnbhelper.source.files import copy_owner

MOST_COPIED = 1 << 30
ABSENT, FOLDER, SPECIAL = "", "folder", "link or device"
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Audit events, with the places of the arguments that name what they change.
_EVENTS = {
    **dict.fromkeys(("open", "os.remove", "os.rmdir", "os.mkdir", "os.chmod", "os.truncate", "os.utime"), (0,)),
    **dict.fromkeys(("shutil.rmtree", "sqlite3.connect"), (0,)),
    **dict.fromkeys(("os.link", "os.symlink", "_winapi.CopyFile2"), (1,)),
    "os.rename": (0, 1),
}
_PROGRAMS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.forkpty")
_FILE_IO = "tensorflow.python.lib.io._pywrap_file_io"
# Compiled code raises no audit event. Each of these has the places of the arguments that name what it changes.
_COMPILED = {
    **{(_FILE_IO, name): (0,) for name in ("WritableFile", "WriteStringToFile", "CreateDir", "RecursivelyCreateDir")},
    **{(_FILE_IO, name): (0,) for name in ("DeleteFile", "DeleteRecursively")},
    (_FILE_IO, "CopyFile"): (1,),
    (_FILE_IO, "RenameFile"): (0, 1),
    ("tensorflow.python.lib.io.tf_record", "TFRecordWriter.__init__"): (1,),
    ("tensorflow.python.checkpoint.checkpoint", "TrackableSaver.save"): (1,),
    ("tensorflow.python.ops.gen_summary_ops", "create_summary_file_writer"): (1,),
    ("h5py", "File.__init__"): (1,),
}
_WHOLE_FOLDERS = ("shutil.rmtree", "os.rename", "DeleteRecursively", "RenameFile")


def stamp(path: str) -> str:
    """Differs once the file has changed."""
    try:
        found = os.lstat(path)
    except (OSError, ValueError):
        return ABSENT
    if stat.S_ISDIR(found.st_mode):
        return FOLDER
    return f"{found.st_mode} {found.st_size} {found.st_mtime_ns}" if stat.S_ISREG(found.st_mode) else SPECIAL


class Journal:
    """Each line of its log has a path, its stamp, and the name of its copy if there is one."""

    def __init__(self, folder: str) -> None:
        self._folder, self._room = folder, MOST_COPIED
        self._log = os.open(os.path.join(folder, "log"), os.O_WRONLY | os.O_APPEND)
        self._stamps: dict[str, str] = {}
        self._written: set[str] = set()
        self._not_again: set[str] | None = None
        self._busy = threading.local()
        self._unpatched = dict(_COMPILED)
        sys.addaudithook(self._audit)

    def refuse_repeats(self, refuse: bool) -> None:
        """For a corrected cell, which may run statements again: it can start no program, and change no file twice."""
        self._not_again = set(self._written) if refuse else None

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "import":
            self._patch_what_is_loaded()
        elif event in _PROGRAMS and self._not_again is not None:
            raise PermissionError("the program may have run already")
        elif event in ("os.remove", "os.rmdir") and args[1] != -1:
            pass  # a name inside an open folder, as in rmtree, which has been noted whole
        elif event in _EVENTS and (event != "open" or args[2] & _WRITING):
            self._before(event, [args[place] for place in _EVENTS[event]])

    def _patch_what_is_loaded(self) -> None:
        for module, name in list(self._unpatched):
            owner_name, _, attribute = name.rpartition(".")
            owner = sys.modules.get(module)
            owner = getattr(owner, owner_name, None) if owner_name else owner
            if owner and hasattr(owner, attribute) and (places := self._unpatched.pop((module, name), None)):
                setattr(owner, attribute, self._noting(getattr(owner, attribute), name, places))

    def _noting(self, original: Any, name: str, places: tuple[int, ...]) -> Any:
        @functools.wraps(original, updated=())
        def call(*args: Any, **kwargs: Any) -> Any:
            paths = [args[place] for place in places if place < len(args)]
            paths += [kwargs[key] for key in ("name", "path", "file_prefix", "logdir") if key in kwargs and not paths]
            paths = [path.numpy() if hasattr(path, "_numpy") else path for path in paths]
            if name == "TrackableSaver.save" and isinstance(paths[0], (str, bytes)):
                paths = [os.fsdecode(paths[0]) + ending for ending in (".index", ".data-00000-of-00001")]
            if name != "File.__init__" or (args[2] if len(args) > 2 else kwargs.get("mode")) not in ("r", None):
                self._before(name, paths)
            return original(*args, **kwargs)

        return call

    def _before(self, event: str, paths: list[Any]) -> None:
        # What Keras downloads is a cache, and is not fetched anew for each run.
        if vars(self._busy) or any(frame.f_code.co_name == "get_file" for frame, _ in traceback.walk_stack(None)):
            return
        self._busy.now = True
        try:
            for path in (os.fsdecode(path) for path in paths if isinstance(path, (str, bytes, os.PathLike))):
                names = _affected(path, event in _WHOLE_FOLDERS)
                is_database = event == "sqlite3.connect"  # which others may write to, and so is never put back
                if not is_database:
                    self._count_as_written(names)
                new = {name: stamp(name) for name in names if name not in self._stamps}
                self._note(new, may_copy=not is_database and self._takes_room(new))
        finally:
            del self._busy.now

    def _count_as_written(self, paths: list[str]) -> None:
        files = {path for path in paths if stamp(path) not in (FOLDER, SPECIAL)}
        for path in files & (self._not_again or set()):
            if stamp(path) or self._stamps.get(path):
                raise PermissionError(f"{path} would be changed twice")
        self._written |= files

    def _takes_room(self, stamps: dict[str, str]) -> bool:
        size = sum(os.path.getsize(path) for path in stamps if os.path.isfile(path))
        if size > min(self._room, shutil.disk_usage(self._folder).free // 2):
            return False
        self._room -= size
        return True

    def _note(self, stamps: dict[str, str], may_copy: bool) -> None:
        for path, now in stamps.items():
            if any(self._stamps.get(str(parent)) == ABSENT for parent in Path(path).parents):
                self._stamps[path] = ABSENT  # it goes with its new folder
                continue
            copy = self._copied(path) if may_copy and now not in (ABSENT, FOLDER, SPECIAL) else ""
            os.write(self._log, json.dumps([path, now, copy]).encode() + b"\n")
            self._stamps[path] = now

    def _copied(self, path: str) -> str:
        copy = os.path.join(self._folder, f"{uuid.uuid4().hex[:12]}-{os.path.basename(path)[-60:]}")
        try:
            shutil.copy2(path, copy)
        except OSError:
            return ""
        copy_owner(Path(path), Path(copy))
        return copy


def _affected(path: str, with_contents: bool) -> list[str]:
    """The folders that may be made on the way to a path, the path itself, where it leads, and what is in it."""
    if "\0" in path or "__pycache__" in path:
        return []
    folder, name = os.path.split(os.path.abspath(path))
    own = Path(os.path.realpath(folder), name)
    names = [str(parent) for parent in reversed(own.parents) if not os.path.exists(parent)]
    names += [str(own), os.path.realpath(own)]
    if with_contents and not own.is_symlink():
        names += [os.path.join(root, n) for root, folders, files in os.walk(own) for n in (*folders, *files)]
    return list(dict.fromkeys(names))
