"""The labels are strings, and the loss needs numbers.

Classes must be numbered from 0 before training, with the same numbers for every split.

Advice: Turn the labels into class ids, for instance with np.unique(labels, return_inverse=True).

Before:
    model.fit(x, genres)

After:
    class_names = np.unique(genres)
    model.fit(x, np.searchsorted(class_names, genres))
"""

from __future__ import annotations

import ast
import re

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.mismatches.losses import label_numbers
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data, uses
from tfnbhelper.provenance.unconverted import holds_text, unconverted
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import aliases, definition, resolve
from tfnbhelper.source.refs import Ref


def _in_datasets(case: Case, data: Data) -> list[Ref]:
    """The labels that the datasets are sliced from, if all of them are there before the first is made."""
    sources = [call for use in uses(case, data) for call in calls_behind(use, "from_tensor_slices")[-1:]]
    pairs = [resolve(call.args[0]).items for call in sources if call.args]
    labels = [aliases(pair[1]) for pair in pairs if len(pair) == 2]
    places = [next((ref for ref in chain if not ref.function), chain[0]) for chain in labels]
    places = sorted(set(places), key=lambda ref: (ref.top.order, ref.span))
    early = all(definition(places[0], n.text) == definition(n) for ref in places for n in ref.walk(ast.Name))
    return places if early else []


def find(case: Case) -> Finding | None:
    data = next((d for d in unconverted(case) if d.role == "y" and holds_text(d.value)), None)
    if not data:
        in_loss = (
            case.match_message(r"Cast string to \w+ is not supported")
            and case.op
            and re.search("loss|entropy", case.op.node)
        )
        return Finding("The labels are strings, but the loss needs class ids.", case.site) if in_loss else None
    numbers = label_numbers(data)
    example = numbers.texts[0][:30] if numbers and numbers.texts else None
    sentence = (
        "{labels} holds strings such as {example!r}, but the loss needs class ids."
        if example
        else "{labels} holds strings, but the loss needs class ids."
    )
    places = _in_datasets(case, data) if data.is_dataset else uses(case, data)
    known = [use.text for use in places if case.value(use) or use == places[0]]
    changes: list[Edit] = []
    if places:
        every = known[0] if len(set(known)) == 1 else f"{case.np}.concatenate([{', '.join(dict.fromkeys(known))}])"
        name = "class_names" if "class_names" not in case.variables else "sorted_class_names"
        changes = edits.insert_before(places[0], f"{name} = {case.np}.unique({every})")
        changes += [edit for use in places for edit in edits.fill(use, f"{case.np}.searchsorted({name}, {{}})")]
    return Finding(
        say(sentence, labels=data.label, example=example),
        data.origin,
        [tensor(data.label, data.value)],
        [fix("Number the classes", changes)],
    )
