"""A layer's `training` or `mask` is passed by position, or has no default.

Keras 3 takes only tensors as positional arguments of a layer, and does not fill in `training` unless it has a
default. Older Transformer tutorials do both.

Advice: Pass training and mask by name, and give them the default None.

Before:
    def call(self, inputs, training):
        return self.block(inputs, training)

After:
    def call(self, inputs, training=None):
        return self.block(inputs, training=training)
"""

from __future__ import annotations

from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.old_code import old_code_finding


def find(case: Case) -> Finding | None:
    return old_code_finding(case, "training-argument")
