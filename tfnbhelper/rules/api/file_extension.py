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

from tfnbhelper.library.calls import first_argument
from tfnbhelper.migration.rewriters.files import MODEL, OLD_ENDING, WEIGHTS, body_of, ending_of, with_ending
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, cure
from tfnbhelper.rules.old_code import old_code_finding


def find(case: Case) -> Finding | None:
    if found := old_code_finding(case, "file-extension"):
        return found
    if said := case.match_message(r"must end in `(\.weights\.h5|\.keras)`"):
        return Finding(say("Keras 3 saves this only to a name that ends in {ending}.", ending=said[1]), case.site)
    if case.is_live and case.match_message("(?i)no such file|not found|not supported"):
        return _saved_under_another_name(case)
    return None


def _saved_under_another_name(case: Case) -> Finding | None:
    """The code that saves was brought up to date, and the code that loads was not."""
    path = first_argument(case.call("load_weights", "load_model"))
    if not (literal := path and ending_of(path)):
        return None
    old = body_of(literal)
    for ending in (MODEL, WEIGHTS):
        new = OLD_ENDING.sub(ending, old, count=1)
        if new != old and any(new in unit.text for unit in case.history.cells):
            summary = say("The file was saved as {new}, and this line still asks for {old}.", new=new, old=old)
            plan = cure(say("Load {new}", new=new), with_ending(literal, ending))
            return Finding(summary, literal, fixes=[plan])
    return None
