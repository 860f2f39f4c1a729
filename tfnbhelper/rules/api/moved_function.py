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

from tfnbhelper.migration.renames import is_ours, new_home
from tfnbhelper.migration.rewriters.names import found_elsewhere
from tfnbhelper.proposals.finding import Finding
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.old_code import UPGRADE, old_code_finding

_API_PACKAGES = r"\._?api(\._?v\d)?(\.keras)?"


def find(case: Case) -> Finding | None:
    if case.match_message("partially initialized"):
        return None
    if case.site:
        return old_code_finding(case, "moved-function")
    said = case.match_message(r"module '([\w.]+)' has no attribute '(\w+)'")
    old = f"{re.sub(_API_PACKAGES, '', said[1])}.{said[2]}" if said else ""
    new = new_home(old) if is_ours(old) and not any(frame.in_framework for frame in case.evidence.frames) else None
    return Finding(found_elsewhere(old, new), None, aside=UPGRADE) if new else None
