"""Hands over several values where a consumer takes several and gets one."""

from __future__ import annotations

import ast
import difflib
from collections.abc import Iterator
from dataclasses import replace

from tfnbhelper.library.calls import argument
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import Message, say, sentences
from tfnbhelper.proposals.size_edits import tuple_text
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import RUNS, calls_in_history, following_calls, given, in_split, split_of
from tfnbhelper.rules.finding import Finding, cure_if
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import definition, listed_in, resolve
from tfnbhelper.source.refs import Ref

_PACKERS = ("array", "asarray", "stack", "constant", "convert_to_tensor")
# The code, what is wrong with it, the fix's title, the new code, and whether the code leaves no other reading.
_Way = tuple[Ref, Message | None, Message, str, bool]


def as_several(case: Case, ref: Ref | None, wanted: int, otherwise: Finding) -> Finding:
    """With the cause and the fix, if the code shows them."""
    ways = (_declared_apart, _like_training, _kept_apart, _made_together)
    for place, because, title, code, is_certain in (found for way in ways if ref for found in way(case, ref, wanted)):
        plan = cure_if(is_certain, title, edits.replace(place, code))
        return replace(
            otherwise, summary=sentences(otherwise.summary, because), origin=place, fixes=[plan], is_cause=True
        )
    return otherwise


def _declared_apart(case: Case, ref: Ref, wanted: int) -> Iterator[_Way]:
    declared = argument(resolve(ref), "Tout")
    if declared and not listed_in(declared):
        because = say("Tout declares one result, and {count} are unpacked.", count=wanted)
        yield declared, because, say("Declare each result"), f"[{', '.join([declared.text] * wanted)}]", True


def _like_training(case: Case, ref: Ref, wanted: int) -> Iterator[_Way]:
    """The list that `fit` was given, with each name changed to this split."""
    model = case.run_call.receiver if case.run_call else None
    for call in reversed([*calls_in_history(case, "fit"), *case.calls("fit")]):
        names = [in_split(item.text, split_of(ref.text)) for item in listed_in(given(call, "x"))]
        is_own = model and call.receiver and call.receiver.text == model.text
        if (
            is_own
            and len(names) > 1
            and all(map(case.variable, names))
            and {*names} >= {r.text for r in ref.items or [ref]}
        ):
            code = f"[{', '.join(names)}]"
            yield ref, None, say("Pass {inputs}", inputs=code), code, True


def _kept_apart(case: Case, ref: Ref, wanted: int) -> Iterator[_Way]:
    for call in reversed(calls_behind(ref, *_PACKERS)):
        parts = listed_in(call.args[0]) if len(call.args) == 1 and "axis" not in call.keywords else []
        if len(parts) == wanted and all(part.literal is None for part in parts):
            code = f"tuple({call.args[0].text})" if call.args[0].name else tuple_text([part.text for part in parts])
            yield call, say("{call} packs them into one array.", call=call), say("Keep the inputs apart"), code, True


def _made_together(case: Case, ref: Ref, wanted: int) -> Iterator[_Way]:
    """The arrays that one statement made with this one, which have as many rows and are used nowhere."""
    found = definition(ref)
    shape = case.shape(ref)
    if not found or not shape or not case.run_call:
        return
    runs = following_calls(case, case.run_call, *RUNS)
    used = {name.text for call in runs for name in call.walk(ast.Name)} - {ref.text}
    made = [(target.text, case.variable(target.text)) for target in found.target.parent.items]
    names = [name for name, value in made if value and value.length == shape[0] and name not in used]
    if len(names) == wanted:
        because = say(
            "It was made together with {unused}, which the call leaves out.", unused=[n for n in names if n != ref.text]
        )
        yield ref, because, say("Pass {inputs}", inputs=tuple_text(names)), tuple_text(names), False


def renamed_keys(keys: list[Ref], names: list[str]) -> tuple[list[Ref], list[Edit]]:
    """The keys of dicts that are none of the model's names, and the edits that give them those which are missing."""
    strangers = [key for key in keys if isinstance(key.literal, str) and key.literal not in names]
    changes = []
    for key in strangers:
        unused = [name for name in names if name not in [other.literal for other in key.parent.children("keys")]]
        for meant in unused if len(unused) == 1 else difflib.get_close_matches(str(key.literal), unused, 1):
            changes += edits.set_string(key, meant)
    return strangers, changes
