"""The words and the fix for code in the kernel that is out of step with its file."""

from __future__ import annotations

from tfnbhelper._walks import unique
from tfnbhelper.evidence.functions import given_to_autograph
from tfnbhelper.model.diagnosis import Edit, shown_path
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action, Move
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.reloads import Drift, bears_on_failure, drifts
from tfnbhelper.rules.finding import Basis, Finding

KIND = "module-out-of-step"


def _summary(drift: Drift) -> str:
    fields = {"name": drift.name, "file": shown_path(drift.place.unit.key), "source": drift.source}
    if drift.sort == "old code":
        return say(
            "{name} in {file} was edited after the import, and the kernel still has the module as it was.", **fields
        )
    if drift.sort == "old value":
        return say("{file} still has the {name} that it took from {source} before that module was reloaded.", **fields)
    return say(
        "Autoreload did this: it reloaded only a part of {file}, and left {name} with wrong line numbers, so that "
        "TensorFlow cannot read its source.",
        **fields,
    )


def out_of_step(case: Case, drift: Drift) -> Finding:
    """An edit that changes no text has its module reloaded, and what was made from its statement made again."""
    is_renumbered = drift.sort == "renumbered"
    due = [other for other in drifts(case) if is_renumbered or other.sort != "renumbered"]
    edits = tuple(unique(Edit(other.place.unit.key, other.place.start, other.place.start, "") for other in due))
    plan = FixPlan(
        say("Reload {files} in full", files=unique(shown_path(edit.unit) for edit in edits)),
        edits,
        prelude="%autoreload 2 --full" if is_renumbered else "",
        moves=(Move(Action.CURE, edits),),
        keeps_objects=all(other.sort == "renumbered" for other in due),
    )
    return Finding(_summary(drift), drift.place, fixes=[plan], basis=Basis.STATE)


def if_only_in_the_kernel(case: Case) -> Finding | None:
    """What is to blame if the same code runs in the worker, which reads every file afresh."""
    read = given_to_autograph(case.evidence.frames)  # nothing else minds a function's line numbers
    suspects = [drift for drift in drifts(case) if drift.sort != "renumbered" or drift.code in read]
    ranked = sorted(suspects, key=lambda drift: not bears_on_failure(case, drift))
    return out_of_step(case, ranked[0]) if ranked else None
