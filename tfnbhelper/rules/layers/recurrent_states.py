"""A recurrent layer's states are unpacked, or passed on, in a form that it does not have.

With `return_state=True` an LSTM gives its output and two states, and a GRU its output and one. An `initial_state`
must be as wide as the layer has units, so a decoder after a bidirectional encoder needs twice the encoder's.

Advice: An LSTM has two states and a GRU one, and Bidirectional doubles them. Unpack and pass exactly those.

Before:
    output, h, c = LSTM(64)(x)
After:
    output, h, c = LSTM(64, return_state=True)(x)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.reading import mismatch_of
from tfnbhelper.proposals.operators import sizes, steps
from tfnbhelper.proposals.search import first_guess
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import RECURRENT
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve

_UNPACKING = r"values to unpack|(?i:iterat\w+ over (a )?(symbolic )?.?(Keras|tf\.)?Tensor)"


def _unpacked(case: Case) -> Finding | None:
    statement = case.site.statement if case.site else None
    applied = statement.child("value") if statement else None
    names = [name for target in statement.children("targets") for name in target.items] if statement else []
    outer = resolve(applied.child("func") or applied) if applied and applied.is_call else None
    made = resolve(outer.args[0]) if outer and outer.last_identifier == "Bidirectional" and outer.args else outer
    if not names or not made or not made.is_call or made.last_identifier not in RECURRENT[1:]:
        return None
    states = (2 if made.last_identifier == "LSTM" else 1) * (1 if made == outer else 2)
    flag = made.arg(None, "return_state")
    if not flag or resolve(flag).literal is False:
        summary = say("{layer} gives only its output, because return_state is not set.", layer=made)
        changes = edits.set_argument(made, "return_state", "True") if len(names) == states + 1 else []
        return Finding(summary, made, fixes=[fix("Return the states too", changes)])
    sentence = "{layer} gives {results} results, its output and its states, but this line unpacks {count}."
    summary = say(
        sentence, layer=outer.last_identifier if outer else made.last_identifier, results=states + 1, count=len(names)
    )
    return Finding(summary, statement) if len(names) != states + 1 else None


def find(case: Case) -> Finding | None:
    if case.match_message(_UNPACKING):
        return _unpacked(case)
    mismatch = mismatch_of(case)
    if not mismatch or mismatch.kind != "recurrent-states":
        return None
    is_no_state = "rank" in mismatch.differences
    return first_guess(case, mismatch, steps.drop_listed_item if is_no_state else sizes.set_size)
