"""An import names a place that TensorFlow or Keras no longer has.

`tensorflow.contrib` went with TensorFlow 2, and Keras has closed inner modules such as `keras.layers.core`
and `keras.utils.np_utils`. Nearly all that they held is still there under a shorter name. For a large Keras 2
project it is less work to install `tf-keras` and set `TF_USE_LEGACY_KERAS=1` before importing TensorFlow.

Advice: Import it from its present place, usually tensorflow.keras. For a large Keras 2 project, install tf-keras.

Before:
    from keras.layers.core import Dense

After:
    from tensorflow.keras.layers import Dense
"""

from __future__ import annotations

from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.old_code import gone_name_finding, old_code_finding


def find(case: Case) -> Finding | None:
    if case.match_message("is not a package|partially initialized"):
        return None
    if case.site:
        return old_code_finding(case, "moved-import")
    said = case.match_message(r"No module named '([\w.]+\.\w+)'|cannot import name '(\w+)' from '([\w.]+)'")
    return gone_name_finding(said[1] or said.expand(r"\3.\2")) if said else None
