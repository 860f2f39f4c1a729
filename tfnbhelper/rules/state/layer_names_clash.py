"""Two layers of one model have the same name.

Keras numbers its automatic names, but starts again after `clear_session` or a restart. A new layer can then get the
name of a loaded one. A helper that always gives the same `name=` does the same.

Advice: Give each layer a name of its own.

Before:
    model = keras.Sequential([*loaded.layers[:-1], Dense(1)])

After:
    model = keras.Sequential([*loaded.layers[:-1], Dense(1, name="head")])
"""

from __future__ import annotations

import re

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.origins import dotted_name
from tfnbhelper.source.refs import Ref

_SAID = r"""The name "(.+?)" is used \d+ times|Name ['"](.+?)['"] is already the name of a layer"""


def _automatic_name(call: Ref) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", call.last_identifier).lower()


def find(case: Case) -> Finding | None:
    if not (said := case.match_message(_SAID)):
        return None
    name, calls = said[1] or said[2], [call for call in case.calls_behind() if call.last_identifier[:1].isupper()]
    given = list(
        dict.fromkeys(
            ref
            for call in calls
            if (ref := call.arg(None, "name")) and (value := case.value(ref)) and value.text == name
        )
    )
    if given:
        is_one_line = len(given) == 1
        changes = (
            edits.remove_item(given[0])
            if is_one_line
            else [
                e
                for n, ref in enumerate(given[1:], start=2)
                for e in edits.replace(ref, f'"{name}_{n}"' if name.isidentifier() else repr(f"{name}_{n}"))
            ]
        )
        summary = say("Several layers are given the name {name!r}.", name=name)
        return Finding(
            summary,
            given[-1],
            fixes=[fix("Let Keras number them" if is_one_line else "Give each its own name", changes)],
        )
    stem = re.sub(r"_\d+$", "", name)
    unnamed = [
        call
        for call in calls
        if not call.arg(None, "name")
        and ".layers." in dotted_name(call)
        and case.failing
        and call.runs_at >= (case.failing.order[0], 0, 0)
    ]
    if not any(_automatic_name(call) == stem for call in unnamed) or not case.calls_behind("load_model", "clone_model"):
        return None
    new = list(dict.fromkeys(call for call in unnamed if _automatic_name(call) == stem))
    summary = say(
        "{layer} gets the automatic name {name!r}, which a loaded layer already has.", layer=new[-1], name=name
    )
    changes = [
        edit for n, call in enumerate(new, start=1) for edit in edits.add_argument(call, f'name="new_{stem}_{n}"')
    ]
    return Finding(summary, new[-1], fixes=[fix("Give it a name of its own", changes)])
