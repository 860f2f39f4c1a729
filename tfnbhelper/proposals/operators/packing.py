"""Hands over several values where a consumer takes several and gets one."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfnbhelper.model.message import say
from tfnbhelper.proposals.candidate import COMPELLING, LIKELY, Candidate, offer
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import RUNS, following_calls, given, in_split, split_of
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import definition, resolve
from tfnbhelper.source.refs import Ref, ref_of

_PACKERS = ("array", "asarray", "stack", "constant", "convert_to_tensor")


def group_arguments(call: Ref, wanted: int) -> Iterator[Candidate]:
    """`model(a, b)`, and the other calls of that model in its cell."""
    func = call.child("func")
    if not func or len(call.args) != wanted or wanted < 2:
        return
    calls = [other for s in call.unit.statements for other in ref_of(call.history, s).calls(call.last_identifier)]
    alike = [other for other in calls if other.text.startswith(func.text + "(") and len(other.args) == wanted]
    changes = [e for c in alike for e in (*edits.wrap(c.args[0], "[", ""), *edits.wrap(c.args[-1], "", "]"))]
    because = say("Only {first} counts as an input, since the others are not in a list with it.", first=call.args[0])
    yield from offer(COMPELLING, "Put the inputs in one list", changes, call, because)


def _kept_apart(ref: Ref, wanted: int) -> Iterator[Candidate]:
    for call in reversed(calls_behind(ref, *_PACKERS)):
        parts = resolve(call.args[0]).items if len(call.args) == 1 and "axis" not in call.keywords else []
        if len(parts) == wanted and all(part.literal is None for part in parts):
            code = f"tuple({call.args[0].text})" if call.args[0].name else f"({', '.join(p.text for p in parts)})"
            because = say("{call} packs them into one array.", call=call)
            yield from offer(COMPELLING, "Keep the inputs apart", edits.replace(call, code), call, because)


def _declared_apart(ref: Ref, wanted: int) -> Iterator[Candidate]:
    call = resolve(ref)
    declared = call.arg(2, "Tout") if call.last_identifier in ("numpy_function", "py_function") else None
    if declared and not resolve(declared).items:
        changes = edits.replace(declared, f"[{', '.join([declared.text] * wanted)}]")
        because = say("Tout declares one result, and {count} are unpacked.", count=wanted)
        yield from offer(COMPELLING, "Declare each result", changes, declared, because)


def _like_training(case: Case, ref: Ref) -> Iterator[Candidate]:
    """The list that `fit` was given, with each name changed to this split."""
    model = case.run_call.receiver if case.run_call else None
    units = [unit for unit in case.history.cells if ".fit(" in unit.text]
    fits = [c for unit in units for s in unit.statements for c in ref_of(case.history, s).calls("fit")]
    own = [c for c in (*fits, *case.calls("fit")) if model and c.receiver and c.receiver.text == model.text]
    for items in reversed([resolve(x).items for call in own if (x := given(call, "x"))]):
        names = [in_split(item.text, split_of(ref.text)) for item in items]
        if len(names) > 1 and all(map(case.variable, names)) and {*names} >= {r.text for r in ref.items or [ref]}:
            code = f"[{', '.join(names)}]"
            yield from offer(COMPELLING, say("Pass {inputs}", inputs=code), edits.replace(ref, code), ref)


def _made_together(case: Case, ref: Ref, wanted: int) -> Iterator[Candidate]:
    """The arrays that one statement made with this one, which have as many rows and are used nowhere."""
    found, value, call = definition(ref), case.value(ref), case.run_call
    if not found or not value or not value.shape or not call:
        return
    used = {
        name.text for run in following_calls(case, call) if run.last_identifier in RUNS for name in run.walk(ast.Name)
    }
    rows = {r.text: v.shape[0] for r in found.target.parent.items if (v := case.variable(r.text)) and v.shape}
    names = [name for name, count in rows.items() if count == value.shape[0] and name not in used - {ref.text}]
    if len(names) == wanted:
        code, unused = f"({', '.join(names)})", [name for name in names if name != ref.text]
        because = say("It was made together with {unused}, which the call leaves out.", unused=unused)
        yield from offer(LIKELY, say("Pass {inputs}", inputs=code), edits.replace(ref, code), ref, because)


def as_several(case: Case, ref: Ref, wanted: int) -> Iterator[Candidate]:
    """The likeliest first."""
    yield from _declared_apart(ref, wanted)
    yield from _like_training(case, ref)
    yield from _kept_apart(ref, wanted)
    yield from _made_together(case, ref, wanted)
