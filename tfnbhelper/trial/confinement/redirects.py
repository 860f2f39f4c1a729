"""Sends the writes of Python, HDF5, SQLite and TensorFlow to the overlay, so that saving works and harms nothing."""

from __future__ import annotations

import builtins
import errno
import functools
import glob
import importlib
import importlib.machinery
import inspect
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from typing import Any

from tfnbhelper.model.message import say
from tfnbhelper.trial.confinement.overlay import Overlay, in_ascii, refusal

Mapper = Callable[[Any], Any]
WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_TRUNC


def patch(owner: Any, name: str, replacement: Callable[..., Any]) -> None:
    """`replacement` gets the original as its first argument."""
    if original := getattr(owner, name, None):

        def patched(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs)

        # TensorFlow's dispatch looks an operation up by its name, and reads the attributes of what it finds.
        attributes = ("__dict__",) if inspect.isfunction(original) else ()
        setattr(owner, name, functools.wraps(original, updated=attributes)(patched))


def keras_packages(tf: Any) -> list[Any]:
    """`tf.keras`, and `keras` where that is another."""
    return list({keras.Model: keras for keras in filter(None, [tf.keras, sys.modules.get("keras")])}.values())


def _mapping(owner: Any, name: str, *arguments: tuple[int, str, Mapper]) -> None:
    """Pass some arguments, each given by its position and its keyword, through a mapper."""

    def call(original: Any, *args: Any, **kwargs: Any) -> Any:
        given = list(args)
        for position, keyword, mapper in arguments:
            if position < len(given):
                given[position] = mapper(given[position])
            elif keyword in kwargs:
                kwargs[keyword] = mapper(kwargs[keyword])
        return original(*given, **kwargs)

    patch(owner, name, call)


def _by_mode(overlay: Overlay, path: Any, mode: Any) -> Any:
    if not set(mode := str(mode or "r")) & set("wax+"):
        return overlay.readable(path)
    return overlay.writable(path, keep="w" not in mode)


class _Listing:
    """Stands for what `os.scandir` gives."""

    def __init__(self, entries: Iterable[Any]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> _Listing:
        return self

    def __next__(self) -> Any:
        return next(self._entries)

    def close(self, *error: object) -> None:
        pass

    __enter__, __exit__ = __iter__, close


def _deletions(overlay: Overlay) -> dict[tuple[Any, str], Callable[..., Any]]:
    """Each refuses what the real call refuses, since code counts on it: `os.removedirs` climbs until it is refused."""

    def remove(original: Any, path: Any) -> None:
        if overlay.is_folder(path):
            raise refusal(errno.EISDIR, path)
        overlay.delete(path)

    def remove_folder(original: Any, path: Any) -> None:
        if overlay.entries_of(path):
            raise refusal(errno.ENOTEMPTY, path)
        overlay.delete(path)

    def remove_tree(original: Any, path: Any, ignore_errors: bool = False, *handler: Any, **options: Any) -> None:
        if overlay.is_folder(path):
            overlay.delete(path)
        elif not (ignore_errors or any(handler) or any(options.values())):
            raise refusal(errno.ENOTDIR if overlay.exists(path) else errno.ENOENT, path)

    return {
        (os, "remove"): remove,
        (os, "unlink"): remove,
        (os, "rmdir"): remove_folder,
        (shutil, "rmtree"): remove_tree,
    }


def _replacements(overlay: Overlay) -> dict[tuple[Any, str], Callable[..., Any]]:
    def open_file(original: Any, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        return original(_by_mode(overlay, file, mode), mode, *args, **kwargs)

    def open_descriptor(original: Any, path: Any, flags: int, *args: Any, **kwargs: Any) -> Any:
        mode = "w" if flags & os.O_TRUNC else "a" if flags & WRITING_FLAGS else "r"
        return original(_by_mode(overlay, path, mode), flags, *args, **kwargs)

    def read(original: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        return original(overlay.readable(path), *args, **kwargs)

    def only_find(original: Any, path: Any, *args: Any, **kwargs: Any) -> None:
        os.stat(path)  # Path.touch makes a file only if os.utime misses it

    def entries_of(path: Any) -> list[Any]:
        return overlay.entries_of(os.curdir if path is None else path)

    def move(original: Any, src: Any, dst: Any) -> None:
        overlay.move(src, dst)

    return {
        (builtins, "open"): open_file,
        (os, "open"): open_descriptor,
        (os, "truncate"): lambda original, path, length: original(overlay.writable(path, keep=True), length),
        (os, "mkdir"): lambda _, path, *args, **kwargs: overlay.make_folder(path),
        (os, "listdir"): lambda _, path=None: [entry.name for entry in entries_of(path)],
        (os, "scandir"): lambda _, path=None: _Listing(entries_of(path)),
        (os, "rename"): move,
        (os, "replace"): move,
        (os, "chmod"): only_find,
        (os, "utime"): only_find,
        # A copy goes through open, and without the flags and attributes that macOS and Windows set in other ways.
        (shutil, "copystat"): lambda *args, **kwargs: None,
        **{(os, name): read for name in ("stat", "lstat", "access")},
        # On Windows these do not go through os.stat.
        **{(os.path, name): read for name in ("exists", "lexists", "isdir", "isfile")},
        **_deletions(overlay),
    }


class _Redirect:
    """Stands for a call of Python's. It is no function, which would become a method in a class that keeps it."""

    def __init__(self, overlay: Overlay, original: Any, replacement: Callable[..., Any]) -> None:
        self._overlay, self._original, self._replacement = overlay, original, replacement
        functools.update_wrapper(self, original, updated=())

    def __reduce__(self) -> str:
        return str(self._original.__name__)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not self._overlay.is_active:
            return self._original(*args, **kwargs)
        folders = {key: kwargs.pop(key) for key in list(kwargs) if key.endswith("dir_fd")}
        if all(descriptor is None for descriptor in folders.values()):
            return self._replacement(self._original, *args, **kwargs)
        # A path that starts at a descriptor has no place in the overlay. The guards see whether `open` writes.
        if self._original.__name__ not in ("open", "stat", "lstat", "access"):
            self._overlay.block(say("it changes files"))
        return self._original(*args, **kwargs, **folders)


def _pass_on(redirects: dict[int, _Redirect]) -> None:
    """To the modules and classes that took one of the real calls under a name of their own, as bz2 takes `open`."""
    for name, module in list(sys.modules.items()):
        if name in (*sys.builtin_module_names, Overlay.__module__) or not inspect.ismodule(module):
            continue
        for owner in (module, *filter(inspect.isclass, vars(module).values())):
            for key, value in list(vars(owner).items()):
                if redirect := redirects.get(id(value.__func__ if isinstance(value, staticmethod) else value)):
                    setattr(owner, key, redirect)


def redirect_python(overlay: Overlay) -> None:
    """This comes before any library is imported, since some keep the calls that they find, as NumPy keeps `open`."""

    def get_code(original: Any, loader: Any, name: str) -> Any:
        if overlay.readable(loader.path) == loader.path:
            return original(loader, name)
        with open(loader.path, "rb") as patched:
            return loader.source_to_code(patched.read(), loader.path)

    redirects = {}
    for (owner, name), replacement in _replacements(overlay).items():
        original = getattr(owner, name)
        redirects[id(original)] = _Redirect(overlay, original, replacement)
        setattr(owner, name, redirects[id(original)])
    _pass_on(redirects)
    if windows := _module("_winapi"):
        vars(windows).pop("CopyFile2", None)
    patch(importlib.machinery.SourceFileLoader, "get_code", get_code)


def _module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def redirect_databases(overlay: Overlay) -> None:
    def open_hdf5(original: Any, self: Any, name: Any, mode: Any = "r", *args: Any, **kwargs: Any) -> None:
        original(self, _by_mode(overlay, name, mode), mode, *args, **kwargs)

    def database(path: Any) -> Any:
        return path if path in ("", ":memory:") or str(path).startswith("file:") else overlay.writable(path, keep=True)

    patch(getattr(_module("h5py"), "File", None), "__init__", open_hdf5)
    for name in ("sqlite3", "sqlite3.dbapi2"):
        _mapping(_module(name), "connect", (0, "database", database))


def _redirect_gfile(tf: Any, overlay: Overlay, files: Any) -> None:
    """Where a file is missing, TensorFlow is left to say so in its own way."""

    def delete(original: Any, path: Any, *args: Any) -> None:
        if not overlay.exists(path):
            original(overlay.writable(path), *args)
        overlay.delete(path)

    def remove(original: Any, path: Any, *args: Any) -> None:
        if overlay.is_folder(path):
            raise tf.errors.FailedPreconditionError(None, None, f"{os.fsdecode(path)}; Is a directory")
        delete(original, path, *args)

    def rename(original: Any, source: Any, target: Any, overwrite: bool, *args: Any) -> None:
        if not overlay.exists(source):
            original(overlay.writable(source), overlay.writable(source), overwrite, *args)
        if overlay.exists(target) and not overwrite:
            raise tf.errors.AlreadyExistsError(None, None, "file already exists")
        overlay.move(source, target)

    def children(original: Any, folder: Any, *args: Any) -> Any:
        return os.listdir(folder) if os.path.isdir(folder) else original(overlay.readable(folder), *args)

    def matches(original: Any, pattern: Any, *args: Any) -> list[Any]:
        names = (*original(overlay.matching(pattern), *args), *glob.glob(pattern))
        found = [os.fsdecode(overlay.readable(name)) for name in names if overlay.exists(name)]
        return list({os.path.normpath(name): name for name in found}.values())

    patch(files, "DeleteRecursively", delete)
    patch(files, "DeleteFile", remove)
    patch(files, "RenameFile", rename)
    patch(files, "GetChildren", children)
    patch(files, "GetMatchingFiles", matches)


def redirect_tensorflow(tf: Any, overlay: Overlay) -> None:
    def of_tensor(mapper: Mapper, required: bool) -> Mapper:
        def mapped(paths: Any) -> Any:
            if isinstance(paths, (list, tuple)):
                return [mapped(path) for path in paths]
            known = tf.get_static_value(paths) if tf.is_tensor(paths) else paths
            if known is None and required:
                overlay.block(say("it writes a file from inside a graph"))
            known = known.tolist() if hasattr(known, "tolist") else known
            result = known if known is None else mapped(known) if isinstance(known, list) else mapper(known)
            return paths if result == known else result

        return mapped

    def open_file(original: Any, path: Any, mode: Any, *args: Any) -> Any:
        return original(_by_mode(overlay, path, os.fsdecode(mode)), mode, *args)

    def print_to(original: Any, text: Any, output_stream: str = "stderr", **kwargs: Any) -> Any:
        return original(text, output_stream="stderr", **kwargs)

    def writable(path: Any) -> Any:
        """The copy's path spells out the folders above it, which a relative path did not."""
        if (copy := overlay.writable(path)) is path:
            return path
        folder, name = os.path.split(copy)
        return os.path.join(in_ascii(folder), name)

    def check_folder(folder: Any, is_there: bool) -> None:
        """The copy has a short name that TensorFlow finds, so the trial would pass where the kernel fails."""
        if sys.platform == "win32" and is_there and not os.path.abspath(os.fsdecode(folder)).isascii():
            overlay.block(say("TensorFlow for Windows may not find a folder whose path is not ASCII"))

    def in_folder(prefix: Any) -> Any:
        check_folder(folder := os.path.dirname(prefix), os.path.isdir(folder))
        return writable(prefix)

    def as_folder(path: Any, is_made_first: bool = False) -> Any:
        check_folder(path, is_made_first or os.path.isdir(path))
        return writable(path)

    def save_checkpoint(original: Any, saver: Any, file_prefix: Any, *args: Any, **kwargs: Any) -> Any:
        """It answers with the user's path, since `latest_checkpoint` would not find its way to the copy's."""
        saved = original(saver, write_prefix(file_prefix), *args, **kwargs)
        is_numbered = args or kwargs.get("checkpoint_number") is not None
        return file_prefix if type(file_prefix) is str and tf.executing_eagerly() and not is_numbered else saved

    write = of_tensor(writable, True)
    read = of_tensor(overlay.readable, False)
    prefix = of_tensor(overlay.matching, False)
    write_prefix = of_tensor(in_folder, True)
    write_logs = of_tensor(as_folder, True)
    write_model = functools.partial(as_folder, is_made_first=True)
    files = _module("tensorflow.python.lib.io._pywrap_file_io")
    patch(files, "WritableFile", open_file)
    _redirect_gfile(tf, overlay, files)
    for name in ("CreateDir", "RecursivelyCreateDir", "WriteStringToFile"):
        _mapping(files, name, (0, "", write))
    for name in ("FileExists", "ReadFileToString", "BufferedInputStream", "IsDirectory", "Stat"):
        _mapping(files, name, (0, "", read))
    _mapping(files, "CopyFile", (0, "", read), (1, "", write))
    _mapping(tf.io.TFRecordWriter, "__init__", (1, "path", write))
    _mapping(tf.data.TFRecordDataset, "__init__", (1, "filenames", read))
    _mapping(tf.data.Dataset, "cache", (1, "filename", lambda _: ""))
    for name in ("save", "snapshot"):
        _mapping(tf.data.Dataset, name, (1, "path", write))
    _mapping(tf.data.experimental.TFRecordWriter, "__init__", (1, "filename", write))
    _mapping(tf.data.experimental, "save", (1, "path", write))
    _mapping(tf.data.experimental, "snapshot", (0, "path", write))
    operations = _module("tensorflow.python.ops.gen_io_ops")
    for owner in (operations, _module("tensorflow.python.ops.io_ops"), tf.io, tf.compat.v1, tf.compat.v1.io):
        _mapping(owner, "write_file", (0, "filename", write))
        _mapping(owner, "read_file", (0, "filename", read))
        _mapping(owner, "restore_v2", (0, "prefix", prefix))

    reader = _module("tensorflow.python.training.py_checkpoint_reader")
    _mapping(reader, "NewCheckpointReader", (0, "filepattern", prefix))
    for name in ("tensorflow.python.checkpoint.checkpoint", "tensorflow.python.training.tracking.util"):
        patch(getattr(_module(name), "TrackableSaver", None), "save", save_checkpoint)
    _mapping(tf.compat.v1.train.Saver, "save", (2, "save_path", write_prefix))
    _mapping(_module("tensorflow.python.saved_model.save"), "save_and_return_nodes", (1, "export_dir", write_model))
    _mapping(_module("tensorflow.python.ops.gen_summary_ops"), "create_summary_file_writer", (1, "logdir", write_logs))
    _mapping(tf.compat.v1.summary.FileWriter, "__init__", (1, "logdir", write_logs))
    patch(_module("tensorflow.python.ops.gen_logging_ops"), "print_v2", print_to)
