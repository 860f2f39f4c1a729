"""Diagnoses failing TensorFlow cells. Start with `%load_ext tfnbhelper`."""

from __future__ import annotations

import sys as _sys
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

if _TYPE_CHECKING:
    from tfnbhelper.model.diagnosis import Diagnosis

__version__ = "0.1.0"
__all__ = ["diagnose", "last", "shapes"]


def load_ipython_extension(shell: _Any) -> None:
    from tfnbhelper.shell.extension import load

    if not hasattr(shell, "_tfnbhelper"):
        load(shell)


def unload_ipython_extension(shell: _Any) -> None:
    if helper := vars(shell).pop("_tfnbhelper", None):
        helper.unload()


def _shell() -> _Any:
    ipython = _sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def last() -> Diagnosis | None:
    """The diagnosis of the last TensorFlow error in this shell, or None.

    It is frozen plain data. `to_json()` gives the record that `%tfnb json` prints.
    """
    helper = getattr(_shell(), "_tfnbhelper", None)
    return helper.last() if helper else None


def diagnose(exc: BaseException) -> Diagnosis | None:
    """Diagnose an exception that you caught, in a notebook or a script. None if it is not TensorFlow's.

    Nothing is shown, and no fix is tried.
    """
    if not isinstance(exc, BaseException):
        raise TypeError(f"diagnose() takes an exception, not {type(exc).__name__}")
    from tfnbhelper import pipeline
    from tfnbhelper.shell.cells import CellLog

    shell = _shell()
    log = getattr(getattr(shell, "_tfnbhelper", None), "cells", None) or (shell and CellLog(shell))
    outcome = pipeline.diagnose([pipeline.Failure(exc)], log.units if log else [], shell.user_ns if shell else {})
    return outcome.diagnosis if outcome else None


def shapes(*objects: object) -> None:
    """Show a tensor, array, table, model or dataset, as `%shapes` does. It works in a plain script too.

    Several tensors are lined up. With no argument it lists the caller's variables.
    Raises TypeError for an object that has no shapes.
    """
    from tfnbhelper.shell.inspector import Inspector

    shell = _shell()
    caller = _sys._getframe(1)
    helper = getattr(shell, "_tfnbhelper", None)
    inspector = helper.inspector if helper else Inspector(shell, None)
    inspector.show_objects(objects, {**caller.f_globals, **caller.f_locals})
