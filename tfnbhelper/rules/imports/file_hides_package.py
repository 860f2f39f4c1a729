"""A file of your own is imported in place of TensorFlow or Keras.

Python looks in the working folder first, so a `keras.py` or `tensorflow.py` there hides the real package.
Rename the file, and restart the kernel.

Advice: Rename your file, and restart the kernel.

Before:
    # keras.py

After:
    # keras_notes.py
"""

from __future__ import annotations

import os

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding
from tfnbhelper.provenance.case import Case


def find(case: Case) -> Finding | None:
    said = case.match_message(
        r"'(tensorflow|keras)' is not a package|module '(tensorflow|keras)' has no attribute"
        r"|from (?:partially initialized module )?'(tensorflow|keras)'"
    )
    if not said:
        return None
    package = next(filter(None, said.groups()))
    own = [unit for unit in (case.history.module(package), *(site.unit for site in case.sites)) if unit and unit.file]
    hiding = next((unit for unit in own if os.path.basename(unit.file or "") == f"{package}.py"), None)
    if not hiding and not said[1]:
        return None
    summary = say(
        "Your file {package}.py is imported instead of the {package} package; rename it and restart the kernel.",
        package=package,
    )
    return Finding(summary, case.sites[0] if case.sites else None)
