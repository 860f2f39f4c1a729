"""Sees the failures of %autoreload, which raises nothing, and reloads a mended module as it would."""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any, NamedTuple


class _Broken(NamedTuple):
    error: BaseException
    filename: str
    modified: float
    spec: object  # every import or reload gives a module a new one


def _spec_of(name: str) -> object:
    return getattr(sys.modules.get(name), "__spec__", None)


class _Failures(dict[str, float]):
    """Stands in for the reloader's record of failures, which it writes while the exception is live."""

    report: Callable[[str, _Broken], None]
    reloader: Any

    def __setitem__(self, filename: str, modified: float) -> None:
        super().__setitem__(filename, modified)
        _, error, entry = sys.exc_info()
        if error is not None and entry is not None:
            module = str(entry.tb_frame.f_locals.get("modname", filename))
            # IPython 9 reloads only what differs from the source it saw last, though that source never ran.
            if deduper := getattr(self.reloader, "deduper_reloader", None):
                deduper.source_by_modname[module] = ""
            self.report(module, _Broken(error, filename, modified, _spec_of(module)))


class ReloadWatch:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._callbacks: list[Any] = []
        self._broken: dict[str, _Broken] = {}
        self._told: set[str] = set()
        self.has_news = False  # a reload has failed, and has no card yet

    def _reloaders(self) -> list[Any]:
        """Found through their hooks, because `%reload_ext autoreload` leaves the old one running too."""
        hooks = map(inspect.unwrap, self._shell.events.callbacks["pre_run_cell"])  # IPython 7 wraps them
        owners = [getattr(hook, "__self__", None) for hook in hooks]
        return [owner._reloader for owner in owners if owner is not None and type(owner).__name__ == "AutoreloadMagics"]

    def arm(self) -> None:
        self._told.clear()
        callbacks = self._shell.events.callbacks["pre_run_cell"]
        if callbacks != self._callbacks:
            self._callbacks = list(callbacks)
            for reloader in self._reloaders():
                reloader.failed = _Failures(reloader.failed)
                reloader.failed.report, reloader.failed.reloader = self._failed, reloader

    def disarm(self) -> None:
        for reloader in self._reloaders():
            reloader.failed = dict(reloader.failed)

    def _failed(self, module: str, broken: _Broken) -> None:
        self._broken[module] = broken
        self.has_news = True
        self.warn()

    def _is_still_broken(self, module: str) -> bool:
        broken = self._broken[module]
        with suppress(OSError):
            return _spec_of(module) is broken.spec and os.stat(broken.filename).st_mtime == broken.modified
        return False

    def broken(self) -> list[tuple[BaseException, str]]:
        """The modules whose old code still runs, each with the error of its reload."""
        self._broken = {module: self._broken[module] for module in self._broken if self._is_still_broken(module)}
        return [(broken.error, module) for module, broken in self._broken.items()]

    def warn(self) -> None:
        """Once for each cell, before it runs. Autoreload itself is silent until the file is saved again."""
        for _, module in self.broken() if self._broken else ():
            if module not in self._told:
                from tfnbhelper.shell.screen import warn_of_old_code

                self._told.add(module)
                warn_of_old_code(self._shell, module)

    def reload(self, names: list[str]) -> None:
        """Under autoreload, the objects that exist get the new code, and go on following later reloads."""
        from tfnbhelper.source.modules import reload_in_place, reload_modules

        reloaders = [reloader for reloader in self._reloaders() if reloader.enabled]

        def in_place(module: ModuleType) -> None:
            reload_in_place(module, sys.modules[type(reloaders[0]).__module__], reloaders[0].old_objects)
            for reloader in reloaders:  # or the next cell would reload it again, in part
                _, reloader.modules_mtimes[module.__name__] = reloader.filename_and_mtime(module)
                if deduper := getattr(reloader, "deduper_reloader", None):
                    deduper.source_by_modname.pop(module.__name__, None)
                    deduper.update_sources()

        if reloaders:
            reload_modules(names, in_place)
        else:
            reload_modules(names)
