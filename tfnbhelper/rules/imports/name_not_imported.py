"""A name from TensorFlow or Keras is used without having been imported.

The import is missing, or its cell has not run since the kernel started.

Advice: Import it, or run the cell with the imports again.

Before:
    model.add(Dropout(0.2))

After:
    from tensorflow.keras.layers import Dropout
    model.add(Dropout(0.2))
"""

from __future__ import annotations

import ast

from tfnbhelper.evidence.system import offers
from tfnbhelper.migration.renames import new_home
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition
from tfnbhelper.source.refs import Ref

_USUAL = {
    "tf": "import tensorflow as tf",
    "tensorflow": "import tensorflow",
    "keras": "from tensorflow import keras",
}
_MODULES = ("layers", "models", "optimizers", "losses", "regularizers", "callbacks", "initializers")


def _import_for(ref: Ref) -> str | None:
    name, holder = ref.text, ref.parent
    if holder.receiver == ref:
        if name in _USUAL:
            return _USUAL[name]
        module = "backend" if name == "K" else name if name in _MODULES else None
        known = module and offers(f"tensorflow.keras.{module}.{holder.last_identifier}")
        return f"from tensorflow.keras import {module}" + " as K" * (name == "K") if known else None
    telling = name[0].isupper() or name in ("to_categorical", "pad_sequences", "load_model", "load_img", "img_to_array")
    home = new_home(f"keras.models.{name}") if telling and holder.child("func") == ref else None
    return f"from {home.rpartition('.')[0]} import {name}" if home else None


def find(case: Case) -> Finding | None:
    said = case.match_message(r"^name '(\w+)' is not defined") if case.error == "NameError" else None
    failing = next((ref for ref in case.candidates(ast.Name) if said and ref.name == said[1]), None)
    line = _import_for(failing) if failing else None
    if not failing or not line or not case.top:
        return None
    scope = case.globals_of(failing.unit)
    others = [r for r in case.relevant_nodes(ast.Name) if r.name not in scope and not definition(r) and not r.is_store]
    lines = dict.fromkeys([line, *filter(None, map(_import_for, others))])
    anchor = failing.at(failing.top.node) if failing.unit.file else case.top
    summary = say("{name} is used, but has not been imported.", name=failing)
    return Finding(summary, failing, fixes=[fix("Import it", edits.insert_before(anchor, "\n".join(lines)))])
