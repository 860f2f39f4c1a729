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

from tfnbhelper.library.calls import argument, is_class
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, fix, when_said
from tfnbhelper.source import edits


@when_said(r"""[Nn]ame ['"]([^'"]+)['"] is (?:used \d+ times|already the name of a layer)""")
def find(case: Case, said: Said) -> Finding | None:
    names = dict.fromkeys(argument(call, "name") for call in case.calls_behind() if is_class(call))
    given = [ref for ref in names if ref and case.facts(ref).text == said[1]]
    if not given:
        return None
    changes = edits.remove_item(given[1:] or given)
    plan = fix(say("Let Keras number them"), changes, does=Action.SET_ARGUMENT)
    return Finding(say("Several layers are given the name {name!r}.", name=said[1]), given[-1], fixes=[plan])
