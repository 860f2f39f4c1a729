"""Some of the weights get no gradient, so they never learn.

`.numpy()`, NumPy's functions, `predict`, `argmax` and `round` cut what comes before them off from the loss. Keras only
warns of it, as long as some other weight has a gradient.

Advice: Keep the value a tensor, and use only operations that have a gradient.

Before:
    logits = head(encoder(x).numpy())

After:
    logits = head(encoder(x))
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

from tfnbhelper.library.calls import is_call
from tfnbhelper.model.message import say
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.gradient_cuts import cut_at


def examine(training: Training) -> Iterator[Finding]:
    seen = training.seen
    if not seen or not seen.without_gradient:
        return
    behind = [ref for ref in training.behind if not is_call(ref, "stop_gradient")]
    names = [ref for ref in behind if isinstance(ref.node, (ast.Name, ast.Attribute))]
    owners = [ref.text for ref in names if (value := training.value(ref)) and seen.lacks_a_gradient(value)]
    if found := cut_at(behind, owners):
        summary = say("{call} cuts some weights off from the loss, so they get no gradient.", call=found.origin)
        yield replace(found, summary=summary)
