"""Code for TensorFlow 1's placeholders and sessions runs on TensorFlow 2.

TensorFlow 2 computes eagerly and has no sessions. The old API lives on in `tf.compat.v1`, and works once
eager execution is switched off. For new work, port the code to `tf.GradientTape` or Keras.

Advice: Put "import tensorflow.compat.v1 as tf" and tf.disable_v2_behavior() first, or rewrite the code with Keras.

Before:
    import tensorflow as tf

After:
    import tensorflow.compat.v1 as tf
    tf.disable_v2_behavior()
"""

from __future__ import annotations

from dataclasses import replace

from tfnbhelper.migration.renames import GRAPH_MODE
from tfnbhelper.migration.rewriters.sessions import NEEDS_GRAPH
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Basis, Finding
from tfnbhelper.rules.old_code import UPGRADE, old_code_finding


def find(case: Case) -> Finding | None:
    found = old_code_finding(case, "tensorflow-1-graph-code")
    missing = case.match_message(r"module 'tensorflow[\w.]*' has no attribute '(\w+)'")
    if missing and (found or missing[1] in GRAPH_MODE):
        summary = say("{name} belongs to TensorFlow 1's graph mode, and this is TensorFlow 2.", name=missing[1])
    elif case.match_message(NEEDS_GRAPH):
        summary = say("This is TensorFlow 1 graph code, but eager execution is on.")
    else:
        return None
    if found:
        return replace(found, summary=summary, origin=case.site)
    return Finding(summary, case.site, aside=UPGRADE, basis=Basis.SYMPTOM)
