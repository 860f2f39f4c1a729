"""The saved weights belong to a model of another shape.

Weights can be loaded only into the architecture that they came from: the same layers, with the same sizes.
Build the model as it was then. To reuse only the layers that fit, as in transfer learning, skip the others.

Advice: Build the model as it was when the weights were saved, or load with skip_mismatch=True. An .h5 file in the
format of Keras 2 also needs by_name=True.

Before:
    build_model(units=32).load_weights("units_64.weights.h5")

After:
    build_model(units=64).load_weights("units_64.weights.h5")
"""

from __future__ import annotations

import re

from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import compare
from tfnbhelper.proposals.finding import Finding, choice, fix, tensor
from tfnbhelper.proposals.sizes import correct
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import constructor
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.refs import Ref

_SAID = (
    r"(?:variable[. ]shape[= ]|Weight expects shape |weight shape )(\(.*?\)).{0,80}?"
    r"(?:value[. ]shape[= ]|with shape |weight shape )(\(.*?\))",
    r"Layer count mismatch when loading weights|expected \d+ variables, but received|with a weight list of length",
)


def _load_what_fits(case: Case, call: Ref | None) -> FixPlan | None:
    """The reader that failed tells the file's format. That of a checkpoint cannot skip anything."""
    if not call or call.last_identifier != "load_weights":
        return None
    readers = {frame.module.rpartition(".")[2] for frame in case.evidence.frames}
    title, skip = "Load only the layers that fit", edits.set_argument(call, "skip_mismatch", "True")
    if "saving_lib" in readers:
        return choice(title, skip, "The other layers keep random weights, and must be trained.")
    if readers & {"hdf5_format", "legacy_h5_format"}:
        cost = "Only layers with their saved names are loaded. The others keep random weights, and must be trained."
        return choice(title, edits.set_argument(call, "by_name", "True") + skip, cost)
    return None


def find(case: Case) -> Finding | None:
    shaped = re.search(_SAID[0], case.message, re.S)
    call = case.call("load_weights", "set_weights", "restore")
    if not (shaped or case.match_message(_SAID[1])) or (case.site and not call):
        return None
    fixes = [_load_what_fits(case, call)]
    if not shaped:
        return Finding("The saved weights come from a model with other layers than this one.", call, fixes=fixes)
    own, saved = (next(iter(shapes_in(text)), ()) for text in shaped.groups())
    summary = say("A weight of this model is {own}, but the saved one is {saved}.", own=own, saved=saved)
    shown = compare(tensor("the model's weight", own), tensor("the saved weight", saved))
    model = case.model_at(call.receiver) if call else None
    layer = next((x for x in (model.layers if model else []) if any(w.shape == own for w in x.weights)), None)
    made = constructor(case, layer, model, calls_behind(call.receiver)) if layer and call else None
    axis = 0 if made and made.last_identifier == "Embedding" and own[:1] != saved[:1] else -1
    size = made.arg(0, "units", "filters", "input_dim") if made and len(own) == len(saved) else None
    if size and case.integer(size) == own[axis] != saved[axis]:
        resized = correct(case, size, saved[axis] or 0)
        fixes.insert(
            0,
            fix(
                say("Build it with the saved size, {size}", size=saved[axis]),
                resized.edits,
                "The architecture changes.",
            ),
        )
        return Finding(summary, resized.origin, shown, fixes)
    return Finding(summary, made or call, shown, fixes)
