"""A NumPy array's method is called on a tensor.

Tensors have no `reshape`, `astype`, `mean` or `T`. TensorFlow has a function for each, and `.numpy()` gives an
array where no graph or gradient is needed.

Advice: Use TensorFlow's function of that purpose, or call .numpy() first.

Before:
    images.reshape(-1, 784)

After:
    tf.reshape(images, (-1, 784))
"""

from __future__ import annotations

import ast

from tfnbhelper._walks import first_of
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.proposals.size_edits import tuple_text
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, fix, tensors_at, when_said
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref

_FUNCTIONS = {
    **{name: name for name in ("reshape", "transpose", "squeeze", "argmax", "argmin", "round")},
    **{name: f"reduce_{name}" for name in ("mean", "sum", "max", "min", "any", "all")},
    "astype": "cast",
    "std": "math.reduce_std",
    "clip": "clip_by_value",
    "T": "transpose",
    "size": "size",
}
_OTHERS = ("flatten", "ravel", "tolist", "item", "copy", "dot", "tobytes")


def _with_function(case: Case, call: Ref, subject: Ref, word: str) -> list[Edit]:
    given = [ref.text for ref in call.args]
    if word in ("reshape", "transpose") and len(given) > 1:
        given = [tuple_text(given)]
    given += [ref.parent.text for ref in call.keywords.values()]
    function, given = ("reshape", ["[-1]"]) if word in ("flatten", "ravel") else (_FUNCTIONS.get(word), given)
    if not function or (word in ("argmax", "argmin") and not given):  # NumPy's take the whole array
        return []
    return edits.replace(call, f"{case.tf}.{function}({', '.join([subject.text, *given])})")


@when_said(r"(EagerTensor|SymbolicTensor|Tensor|ResourceVariable)'? object has no attribute '(\w+)'")
def find(case: Case, said: Said) -> Finding | None:
    if said[2] not in (*_FUNCTIONS, *_OTHERS) or "KerasTensor" in case.message:
        return None
    use = first_of(ref for ref in case.in_statement(ast.Attribute) if ref.word == said[2])
    subject = use.receiver if use else None
    summary = say(
        "{subject} is a tensor, and {word} belongs to NumPy arrays.", subject=subject or say("This"), word=said[2]
    )
    if not use or not subject:
        return Finding(summary, case.site)
    call = use.parent if use.is_called else use
    plans = [
        fix(say("Use TensorFlow's function"), _with_function(case, call, subject, said[2]), does=Action.REPLACE_CALL)
    ]
    if said[1] in ("EagerTensor", "ResourceVariable"):
        cost = say("No gradient flows through it.")
        as_array = fix(say("Take the NumPy array"), edits.wrap(subject, "", ".numpy()"), cost, does=Action.REPLACE_CALL)
        plans.insert(0 if call.parent.receiver == call else 1, as_array)  # further methods follow
    return Finding(summary, use, tensors_at(case, subject), plans)
