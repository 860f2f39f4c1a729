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

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits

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


def find(case: Case) -> Finding | None:
    said = case.match_message(r"(EagerTensor|SymbolicTensor|Tensor|ResourceVariable)'? object has no attribute '(\w+)'")
    if not said or said[2] not in (*_FUNCTIONS, *_OTHERS) or "KerasTensor" in case.message:
        return None
    word = said[2]
    use = next((r for r in case.in_statement(ast.Attribute) if r.last_identifier == word), None)
    subject = use.receiver if use else None
    summary = say("{subject} is a tensor, and {word} belongs to NumPy arrays.", subject=subject or "This", word=word)
    if not use or not subject:
        return Finding(summary, case.site)
    call = use.parent if use.parent.child("func") == use else use
    given = [ref.text for ref in call.args]
    given = [f"({', '.join(given)})"] if word in ("reshape", "transpose") and len(given) > 1 else given
    given += [ref.parent.text for ref in call.keywords.values()]
    function, given = ("reshape", ["[-1]"]) if word in ("flatten", "ravel") else (_FUNCTIONS.get(word), given)
    whole_array = word in ("argmax", "argmin") and not given
    in_tf = fix(
        "Use TensorFlow's function",
        edits.replace(call, f"{case.tf}.{function}({', '.join([subject.text, *given])})")
        if function and not whole_array
        else [],
    )
    as_array = fix(
        "Take the NumPy array",
        edits.wrap(subject, "", ".numpy()") if said[1] in ("EagerTensor", "ResourceVariable") else [],
        "No gradient flows through it.",
    )
    chained = call.parent.receiver == call
    return Finding(
        summary, use, [tensor(subject, case.value(subject))], [as_array, in_tf] if chained else [in_tf, as_array]
    )
