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

from tfnbhelper._walks import first_of
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Basis, Finding, Said, when_said


@when_said(
    r"'(tensorflow|keras)' is not a package|module '(tensorflow|keras)' has no attribute"
    r"|from (?:partially initialized module )?'(tensorflow|keras)'"
)
def find(case: Case, said: Said) -> Finding | None:
    package = "".join(said.groups(""))
    ran = [os.path.basename(site.unit.file or "") for site in case.sites]
    own = case.history.module(package)
    if not (said[1] or package + ".py" in ran or (own and own.file and own.file.endswith(package + ".py"))):
        return None
    summary = say(
        "Your file {package}.py is imported instead of the {package} package; rename it and restart the kernel.",
        package=package,
    )
    return Finding(summary, first_of(case.sites), basis=Basis.STATE)
