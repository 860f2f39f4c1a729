"""Runs trials from a thread of the kernel, which therefore never waits for them."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING

from tfnbhelper._guard import LOG, skipped_on_error
from tfnbhelper.model.message import say
from tfnbhelper.trial.requests import Obstacle, Reply, Request
from tfnbhelper.trial.snapshot import Snapshot

if TYPE_CHECKING:
    from tfnbhelper.trial.process import Worker


class Coordinator:
    """Owns the thread and the worker. Both start when first needed, and the worker ends when it has long been idle."""

    def __init__(self) -> None:
        self._tasks: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="tfnbhelper-trial", daemon=True)
        self._worker: Worker | None = None
        self._idle_seconds: float | None = None
        self._closed = False

    def start(self, task: Callable[[], None]) -> None:
        self._tasks.put(task)
        if not self._thread.ident:
            self._thread.start()

    def ask(self, snapshot: Snapshot, request: Request[Reply]) -> Future[Reply]:
        reply: Future[Reply] = Future()

        def task() -> None:
            try:
                reply.set_result(self.run(snapshot, request))
            except Obstacle as obstacle:
                reply.set_exception(obstacle)

        self.start(task)
        return reply

    def run(self, snapshot: Snapshot, request: Request[Reply]) -> Reply:
        """For a task, since it waits for the worker."""
        from tfnbhelper.trial.process import Worker

        limits = snapshot.limits
        self._idle_seconds = limits.idle_seconds
        try:
            if not self._worker or not self._worker.suits(limits):
                self._stop_worker()
                self._worker = Worker(limits)
            return self._worker.run(snapshot, request)
        except Obstacle:
            raise
        except Exception as error:
            LOG.exception("The trial could not run")
            raise Obstacle(say("the trial could not run ({error})", error=type(error).__name__), True) from error

    def close(self) -> None:
        self._closed = True
        self._tasks.put(self._stop_worker)
        self._stop_worker()

    def _stop_worker(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.stop()

    def _serve(self) -> None:
        while not self._closed:
            with skipped_on_error():
                try:
                    self._tasks.get(timeout=self._idle_seconds if self._worker else None)()
                except queue.Empty:
                    self._stop_worker()
        self._stop_worker()
