"""The worker: imports TensorFlow once, then answers attempts until it is ended."""

from __future__ import annotations

import gc
import importlib
import os
import pickle
import shutil
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from typing import NoReturn

import psutil

from tfnbhelper._guard import strict
from tfnbhelper.trial import memory
from tfnbhelper.trial.confinement import landlock, linux, seccomp
from tfnbhelper.trial.confinement.guards import Guards
from tfnbhelper.trial.confinement.overlay import Overlay
from tfnbhelper.trial.job import Attempt, Limits, Result

_MEMORY_LEFT_TO_THE_USER = 300 << 20


class Server:
    def __init__(self, scratch: str, overlay: Overlay, confines: bool) -> None:
        self._scratch, self._overlay, self._confines = scratch, overlay, confines
        self._requests, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):  # so a flood of output costs nothing
            os.dup2(nowhere, descriptor)
        self._watched: tuple[psutil.Process, Limits, float, int] | None = None
        self._overrun = ""
        self._guards: Guards | None = None

    def serve(self, forks: bool) -> NoReturn:
        memory.give_way_first()
        with suppress(psutil.Error, OSError):
            psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
        if not forks:
            self._confine()  # before there is another thread, since Landlock holds only for those that come later
        threading.Thread(target=self._watch, daemon=True).start()
        with suppress(Exception):
            importlib.import_module("tensorflow").keras.layers  # noqa: B018  (no op may run before a fork)
        importlib.import_module("tfnbhelper.trial.worker.judging")
        importlib.import_module("tfnbhelper.rules.registry").all_rules()
        with suppress(EOFError, OSError):
            while True:
                attempt = pickle.load(self._requests)
                self._reply(*(self._in_child(attempt) if forks else self._in_place(attempt)))
        os._exit(0)

    def _confine(self) -> None:
        if self._confines:
            landlock.confine(self._scratch)
            seccomp.confine()

    def _reply(self, result: Result, reusable: bool) -> None:
        pickle.dump((result, reusable), self._replies)
        self._replies.flush()

    def _watch(self) -> None:
        while True:
            time.sleep(0.1)
            with suppress(psutil.Error, MemoryError):
                self._enforce_limits()

    def _enforce_limits(self) -> None:
        if not (watched := self._watched):
            return
        process, limits, deadline, memory_before = watched
        added = process.memory_info().rss - memory_before
        if time.monotonic() > deadline:
            self._overrun = f"it did not end within {limits.seconds:g} s"
        elif added > limits.memory_mb << 20:
            self._overrun = f"it needs more than {limits.memory_mb} MB of memory"
        elif memory.available() < _MEMORY_LEFT_TO_THE_USER:
            self._overrun = "the machine is short of memory"
        else:
            return
        if process.pid != os.getpid():
            process.kill()
        else:
            self._reply(Result("untried", self._overrun), False)
            os._exit(0)

    def _start_watching(self, pid: int, limits: Limits) -> None:
        self._overrun = ""
        with suppress(psutil.Error):
            before = psutil.Process().memory_info().rss
            self._watched = (psutil.Process(pid), limits, time.monotonic() + limits.seconds, before)

    def _judge(self, attempt: Attempt, folder: str) -> Result:
        from tfnbhelper.trial.worker.judging import judge

        try:
            self._guards = self._guards or Guards(self._overlay)
            self._overlay.begin(folder)
            return judge(attempt, self._guards)
        except Exception as bug:
            detail = traceback.format_exc() if strict() else type(bug).__name__
            return Result("untried", f"the trial itself failed ({detail})")

    def _in_place(self, attempt: Attempt) -> tuple[Result, bool]:
        from tfnbhelper.trial.worker.judging import is_pristine

        folder = tempfile.mkdtemp(dir=self._scratch)
        self._start_watching(os.getpid(), attempt.job.limits)
        result = self._judge(attempt, folder)
        self._watched = None
        self._overlay.clear()
        return result, is_pristine()

    def _in_child(self, attempt: Attempt) -> tuple[Result, bool]:
        if sys.platform != "linux":
            return self._in_place(attempt)
        folder = tempfile.mkdtemp(dir=self._scratch)
        reader, writer = os.pipe()
        gc.freeze()  # or the collector would copy every page into the child
        worker = os.getpid()
        if (pid := os.fork()) == 0:
            try:
                linux.die_with(worker)
                self._confine()
                for descriptor in (reader, self._requests.fileno(), self._replies.fileno()):
                    os.dup2(0, descriptor)
                with os.fdopen(writer, "wb") as pipe:
                    pickle.dump(self._judge(attempt, folder), pipe)
            finally:
                os._exit(0)
        os.close(writer)
        self._start_watching(pid, attempt.job.limits)
        with os.fdopen(reader, "rb") as pipe:
            try:
                result = pickle.load(pipe)
            except (EOFError, pickle.PickleError):
                result = Result("untried", self._overrun or "the trial's process crashed")
        self._watched = None
        os.kill(pid, 9)
        os.waitpid(pid, 0)
        shutil.rmtree(folder, ignore_errors=True)
        return result, True
