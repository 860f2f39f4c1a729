"""A function is no longer under the name that older code uses.

TensorFlow 2 sorted many functions into `tf.math`, `tf.random`, `tf.io` and `tf.linalg`, and keeps the rest in
`tf.compat.v1`. Keras 3 emptied `keras.backend`, but `tensorflow.keras.backend` still has its functions.

Advice: Call it by its present name, or through tf.compat.v1.

Before:
    noise = tf.random_normal([8, 4])

After:
    noise = tf.random.normal([8, 4])
"""

from __future__ import annotations

import re

from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.old_code import gone_name_finding, old_code_finding


def find(case: Case) -> Finding | None:
    if case.match_message("partially initialized"):
        return None
    if case.site:
        return old_code_finding(case, "moved-function")
    said = case.match_message(r"module '([\w.]+)' has no attribute '(\w+)'")
    if not said or any(frame.in_framework for frame in case.evidence.frames):
        return None
    return gone_name_finding(re.sub(r"\._?api(\._?v\d)?(\.keras)?", "", said.expand(r"\1.\2")))
