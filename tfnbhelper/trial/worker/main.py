"""Where the worker starts."""

from __future__ import annotations

import sys
from typing import NoReturn

from tfnbhelper.trial.confinement.overlay import Overlay
from tfnbhelper.trial.confinement.redirects import redirect_python


def main() -> NoReturn:
    sys.path[:] = [entry for entry in sys.path if entry]
    scratch, *switches = sys.argv[1:]
    overlay = Overlay(scratch)
    redirect_python(overlay)
    from tfnbhelper.trial.worker.server import Server  # only now, so that all that it imports finds the redirects

    Server(scratch, overlay, confines="landlock" in switches).serve("fork" in switches and sys.platform == "linux")
