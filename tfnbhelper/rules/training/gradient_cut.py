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

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding
from tfnbhelper.proposals.gradients import cut_at
from tfnbhelper.provenance.training import Training
from tfnbhelper.source.refs import Ref

PRIORITY = 2


def examine(training: Training) -> Iterator[Finding]:
    seen = training.seen
    if not seen or not seen.without_gradient:
        return
    lost, behind = seen.without_gradient, training.behind
    values = ((ref, training.value(ref)) for ref in behind if isinstance(ref.node, (ast.Name, ast.Attribute)))
    owners = [ref.text for ref, value in values if value and seen.lacks_a_gradient(value)]
    found = cut_at(training, [ref for ref in behind if ref.last_identifier != "stop_gradient"], owners)
    if found and isinstance(found.origin, Ref):
        count = (
            say("{count} of the weights get no gradient.", count=len(lost))
            if len(lost) > 1
            else "One of the weights gets no gradient."
        )
        yield replace(found, summary=say("{count} {call} cuts them off from the loss.", count=count, call=found.origin))
