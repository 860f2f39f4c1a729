"""Keras 3 wants a particular ending on the file that it saves to.

Weights go to a name that ends in `.weights.h5`, and whole models to one that ends in `.keras`. A folder in
TensorFlow's SavedModel format is written by `model.export`, and cannot be read by `load_model`.

Advice: End the name in .keras for a whole model, or in .weights.h5 for weights alone.

Before:
    ModelCheckpoint("best.ckpt", save_weights_only=True)

After:
    ModelCheckpoint("best.weights.h5", save_weights_only=True)
"""

from __future__ import annotations

from tfnbhelper.migration.rewriters.files import MODEL, OLD_ENDING, WEIGHTS, body_of, ending_of, with_ending
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.old_code import old_code_finding


def _saved_under_another_name(case: Case) -> Finding | None:
    """The code that saves was brought up to date, and the code that loads was not."""
    call = (
        case.call("load_weights", "load_model")
        if case.match_message("(?i)no such file|not found|not supported")
        else None
    )
    literal = ending_of(path) if call and (path := call.arg(0, "filepath")) else None
    for ending in (MODEL, WEIGHTS) if literal and case.is_live else ():
        assert literal
        new = OLD_ENDING.sub(ending, body_of(literal), count=1)
        if new != body_of(literal) and any(new in unit.text for unit in case.history.cells):
            summary = say(
                "The file was saved as {new}, and this line still asks for {old}.", new=new, old=body_of(literal)
            )
            return Finding(summary, literal, fixes=[fix(say("Load {new}", new=new), with_ending(literal, ending))])
    return None


def find(case: Case) -> Finding | None:
    if found := old_code_finding(case, "file-extension") or _saved_under_another_name(case):
        return found
    if said := case.match_message(r"must end in `(\.weights\.h5|\.keras)`"):
        return Finding(say("Keras 3 saves this only to a name that ends in {ending}.", ending=said[1]), case.site)
    return None
