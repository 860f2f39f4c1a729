"""Blocks whatever the redirects do not make harmless: other writes, the network, programs, windows and input."""

from __future__ import annotations

import builtins
import getpass
import multiprocessing.context
import multiprocessing.process
import os
import socket
import sys
import threading
from contextlib import suppress
from typing import Any

from tfnbhelper.model.message import say
from tfnbhelper.trial.confinement.overlay import Overlay
from tfnbhelper.trial.confinement.redirects import (
    WRITING_FLAGS,
    keras_packages,
    patch,
    redirect_databases,
    redirect_tensorflow,
)

_FILES = say("it changes files")
_NETWORK = say("it uses the network")
_PROGRAM = say("it starts another program")
_FORBIDDEN = {
    **dict.fromkeys(("os.link", "os.symlink", "os.chown", "os.chflags", "winreg.CreateKey", "winreg.SetValue"), _FILES),
    **dict.fromkeys(("winreg.DeleteKey", "winreg.DeleteValue", "_winapi.CreateJunction"), _FILES),
    **dict.fromkeys(("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg"), _NETWORK),
    **dict.fromkeys(("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"), _NETWORK),
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn"), _PROGRAM),
    **dict.fromkeys(("os.fork", "os.forkpty", "os.startfile", "webbrowser.open", "_winapi.CreateProcess"), _PROGRAM),
    **dict.fromkeys(("os.kill", "os.killpg"), say("it signals another program")),
}
_PATHS = {
    **dict.fromkeys(("os.remove", "os.rmdir", "os.mkdir", "os.truncate", "os.chmod", "os.utime"), 1),
    **dict.fromkeys(("os.setxattr", "os.removexattr", "sqlite3.connect"), 1),
    **dict.fromkeys(("os.rename", "_winapi.CopyFile2"), 2),
}
_WINDOWS = ("_tkinter", "PyQt5", "PyQt6", "PySide2", "PySide6", "wx", "pygame", "pyglet", "gi")


class Guards:
    """An audit hook cannot be removed, so there is one for the life of the process."""

    def __init__(self, overlay: Overlay) -> None:
        self.overlay = overlay
        redirect_databases(self.overlay)
        if tensorflow := sys.modules.get("tensorflow"):
            redirect_tensorflow(tensorflow, self.overlay)
        for owner, name, reason in (
            (builtins, "input", say("it waits for input")),
            (getpass, "getpass", say("it waits for input")),
            (multiprocessing.process.BaseProcess, "start", _PROGRAM),
            (sys.modules.get("_posixsubprocess"), "fork_exec", _PROGRAM),
        ):
            patch(owner, name, lambda *args, _reason=reason, **kwargs: self.overlay.block(_reason))
        # Keras lists folders with a thread pool, whose locks would be files in /dev/shm.
        patch(multiprocessing.context.BaseContext, "Lock", lambda *args: threading.Lock())
        if tensorflow:
            for keras in keras_packages(tensorflow):
                patch(keras.utils, "plot_model", self._plot_model)
        sys.addaudithook(self._audit)

    def _plot_model(self, original: Any, *args: Any, **kwargs: Any) -> None:
        """Its checks of the model count. Its picture needs a program, whose absence is no error in a kernel."""
        blocked = self.overlay.blocked
        with suppress(ImportError, OSError):
            original(*args, **kwargs)
        self.overlay.blocked = blocked

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            reason = _FILES if args[2] & WRITING_FLAGS and not self.overlay.is_scratch(args[0]) else None
        elif event in _PATHS:
            paths = [path for path in args[: _PATHS[event]] if path not in ("", ":memory:")]
            reason = None if all(self.overlay.is_scratch(p) and not isinstance(p, int) for p in paths) else _FILES
        elif event == "import" and args[0] in _WINDOWS:
            raise ImportError("a trial opens no window")
        elif event == "socket.__new__":  # asyncio wakes itself through a pair of Unix sockets
            reason = _NETWORK if args[1] in (socket.AF_INET, socket.AF_INET6) else None
        else:
            reason = _FORBIDDEN.get(event)
        harmless = event == "os.kill" and args[1] == 0 and os.name == "posix"
        if reason and not harmless:
            self.overlay.block(reason)
