"""`Flatten` gets an axis whose size is not fixed, so the Dense layer after it cannot make its weights.

Give the input all its sizes, or pool over the axes that vary.

Advice: Give the input a fixed size, or use a global pooling in place of Flatten.

Before:
    keras.Input((None, None, 3)), Conv2D(8, 3), Flatten(), Dense(1)
After:
    keras.Input((None, None, 3)), Conv2D(8, 3), GlobalAveragePooling2D(), Dense(1)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import mark
from tfnbhelper.proposals.finding import Finding, choice, tensor
from tfnbhelper.proposals.layer_edits import layer_named
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import constructor, input_declaration, layers_before
from tfnbhelper.source import edits

_SAID = (
    r"initialize variables must be fully-defined|last dimension of the inputs to a? ?`?Dense`?.{0,9} should be defined"
)


def find(case: Case) -> Finding | None:
    call = case.evidence.layer_calls[-1] if case.evidence.layer_calls and case.match_message(_SAID) else None
    flatten = (
        next((layer for layer in layers_before(case, call.layer) if layer.is_a("Flatten")), None) if call else None
    )
    has = flatten.inputs[0].shape if flatten and flatten.inputs else None
    if not flatten or not has or None not in has[1:]:
        return None
    made = constructor(case, flatten)
    varying = [axis for axis, size in enumerate(has) if axis and size is None]
    summary = say(
        "Flatten gets {has}, whose size is not fixed, so the layer after it cannot make its weights.", has=has
    )
    pools = made and has[-1] is not None and 3 <= len(has) <= 5
    changes = (
        edits.replace(made, layer_named(case, made, f"GlobalAveragePooling{len(has) - 2}D") + "()")
        if made and pools
        else []
    )
    pooled = choice(
        "Average over the positions instead", changes, "The architecture changes: positions are not told apart."
    )
    return Finding(
        summary, input_declaration(case) or made, [mark(tensor("input of Flatten", has), *varying)], [pooled]
    )
