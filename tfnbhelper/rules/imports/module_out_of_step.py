"""The kernel runs other code than your module's file holds.

Python reads a module once, so an edit does nothing until it is reloaded. A reload does not reach the copies that other
modules took with `from settings import SIZE`. And IPython 9's plain `%autoreload 2` reloads only the functions that
changed and leaves their line numbers wrong, so that AutoGraph reads the wrong source, and right code fails in a graph.
`%autoreload 2 --full` reloads whole modules.

Advice: Reload the module with importlib.reload, or restart the kernel.

Before:
    %autoreload 2

After:
    %autoreload 2 --full
"""

from __future__ import annotations

import ast

from tfnbhelper._walks import first_of
from tfnbhelper.evidence.functions import unconverted
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.reloads import Drift, bears_on_failure, drifts
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.reloading import out_of_step


def _misleads_autograph(case: Case, drift: Drift) -> bool:
    """Code that fails for want of a conversion, or that was mistaken for another function."""
    left = unconverted(case.evidence.frames)
    if not left or not any(drift.code is code for code in left):
        return False
    if not any(frame.instruction and frame.instruction[0] is drift.code for frame in case.evidence.frames):
        return True
    site = case.site
    is_control = site and isinstance(site.statement.node, (ast.For, ast.While, ast.If)) and drift.place.contains(site)
    return bool(is_control) and case.error == "OperatorNotAllowedInGraphError"


def find(case: Case) -> Finding | None:
    def is_to_blame(drift: Drift) -> bool:
        return _misleads_autograph(case, drift) if drift.sort == "renumbered" else bears_on_failure(case, drift)

    drift = first_of(drift for drift in drifts(case) if is_to_blame(drift))
    return out_of_step(case, drift) if drift else None
