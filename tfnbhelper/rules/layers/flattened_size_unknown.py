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
from tfnbhelper.model.moves import Action
from tfnbhelper.model.shapes import mark
from tfnbhelper.proposals.layer_edits import layer_named
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import constructor, input_declaration, layers_before
from tfnbhelper.rules.finding import Finding, Said, choice, tensor, when_said
from tfnbhelper.source import edits


@when_said(
    r"initialize variables must be fully-defined|last dimension of the inputs to a? ?`?Dense`?.{0,9} should be defined"
)
def find(case: Case, said: Said) -> Finding | None:
    if not case.layer_calls:
        return None
    for flatten in layers_before(case, case.layer_calls[-1].layer):
        has = flatten.inputs[0].shape if flatten.is_a("Flatten") and flatten.inputs else None
        if has and None in has[1:]:
            summary = say(
                "Flatten gets {has}, whose size is not fixed, so the layer after it cannot make its weights.", has=has
            )
            shown = mark(
                tensor(say("input of {name}", name="Flatten"), has),
                *(i for i, size in enumerate(has) if i and not size),
            )
            made = constructor(case, flatten)
            changes = []
            if made and has[-1] and 3 <= len(has) <= 5:
                changes = edits.replace(made, layer_named(case, made, f"GlobalAveragePooling{len(has) - 2}D()"))
            cost = say("The architecture changes: positions are not told apart.")
            pooled = choice(say("Average over the positions instead"), changes, cost, does=Action.INSERT_LAYER)
            return Finding(summary, input_declaration(case) or made, [shown], [pooled])
    return None
