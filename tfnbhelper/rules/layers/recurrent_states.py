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

from tfnbhelper.library.calls import argument, first_argument, is_call, short_name
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding, Said, cure, when_said
from tfnbhelper.rules.mismatch_words import when, worded
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve


@when_said(r"values to unpack|(?i:iterat\w+ over (a )?(symbolic )?.?(Keras|tf\.)?Tensor)")
def find(case: Case, said: Said) -> Finding | None:
    if not case.site:
        return None
    statement = case.site.statement
    names = [name for target in statement.targets for name in target.items]
    outer = resolve((statement.value or statement).func)
    made = resolve(first_argument(outer) or outer) if is_call(outer, "Bidirectional") else outer
    if not names or not is_call(made, "LSTM", "GRU", "SimpleRNN"):
        return None
    results = 1 + (2 if is_call(made, "LSTM") else 1) * (1 if made == outer else 2)
    flag = argument(made, "return_state")
    if not flag or resolve(flag).literal is False:
        summary = say("{layer} gives only its output, because return_state is not set.", layer=made)
        changes = edits.set_argument(made, "return_state", "True") if len(names) == results else []
        return Finding(summary, made, fixes=[cure(say("Return the states too"), changes)])
    summary = say(
        "{layer} gives {results} results, its output and its states, but this line unpacks {count}.",
        layer=short_name(outer),
        results=results,
        count=len(names),
    )
    return Finding(summary, statement) if len(names) != results else None


@when(flaw="state")
def word(need: Requirement) -> Finding:
    return worded(need, need.say("{name} takes states of {wants}, but is given one of {has}."))
