"""The labels are strings, and the loss needs numbers.

Classes must be numbered from 0 before training, with the same numbers for every split.

Before:
    model.fit(x, genres)

After:
    class_names = np.unique(genres)
    model.fit(x, np.searchsorted(class_names, genres))
"""

from __future__ import annotations

import re

from tfnbhelper.diagnosis import Edit
from tfnbhelper.rules.case import Case
from tfnbhelper.rules.finding import Finding, fix, say, tensor
from tfnbhelper.rules.shared.conversion import holds_text, unconverted
from tfnbhelper.rules.shared.data import change_data, uses
from tfnbhelper.rules.shared.targets import label_numbers
from tfnbhelper.source import edits


def find(case: Case) -> Finding | None:
    data = next((d for d in unconverted(case) if d.role == "y" and holds_text(d.value)), None)
    if not data:
        in_loss = (
            case.says(r"Cast string to \w+ is not supported") and case.op and re.search("loss|entropy", case.op.node)
        )
        return Finding("The labels are strings, but the loss needs class ids.", case.site) if in_loss else None
    numbers = label_numbers(data)
    example = numbers.texts[0][:30] if numbers and numbers.texts else None
    sentence = (
        "{labels} holds strings such as {example!r}, but the loss needs class ids."
        if example
        else "{labels} holds strings, but the loss needs class ids."
    )
    changes: list[Edit] = []
    if data.ref and not data.is_dataset:
        known = [use.text for use in uses(case, data) if case.value(use) or use == data.ref]
        every = known[0] if len(set(known)) == 1 else f"{case.np}.concatenate([{', '.join(dict.fromkeys(known))}])"
        name = "class_names" if "class_names" not in case.namespace else "sorted_class_names"
        changes = edits.insert_before(data.ref, f"{name} = {case.np}.unique({every})")
        changes += change_data(case, data, f"{case.np}.searchsorted({name}, {{}})", keep=True)
    return Finding(
        say(sentence, labels=data.label, example=example),
        data.origin,
        [tensor(data.label, data.value)],
        [fix("Number the classes", changes)],
    )
