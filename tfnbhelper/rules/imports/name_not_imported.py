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
import re

from tfnbhelper._walks import first_of
from tfnbhelper.evidence.system import offers
from tfnbhelper.migration.renames import new_home
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Basis, Finding, Said, cure, when_said
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition
from tfnbhelper.source.refs import Ref

_USUAL = {
    "tf": "import tensorflow as tf",
    "tensorflow": "import tensorflow",
    "keras": "from tensorflow import keras",
}
_MODULE = r"layers|models|optimizers|losses|regularizers|callbacks|initializers"
_CLASS_OR_FUNCTION = r"[A-Z]\w*|to_categorical|pad_sequences|load_model|load_img|img_to_array"


@when_said(r"^name '(\w+)' is not defined")
def find(case: Case, said: Said) -> Finding | None:
    if case.error != "NameError" or not case.top:
        return None
    failing = first_of(ref for ref in case.candidates(ast.Name) if ref.name == said[1])
    if not failing or not _import_for(failing):
        return None
    scope = case.globals_of(failing.unit)
    others = [ref for ref in case.relevant_nodes(ast.Name) if ref.name not in scope and not definition(ref)]
    lines = dict.fromkeys(filter(None, map(_import_for, [failing, *others])))
    changes = edits.insert_before(failing.at(failing.top.node) if failing.unit.file else case.top, "\n".join(lines))
    summary = say("{name} is used, but has not been imported.", name=failing)
    return Finding(summary, failing, fixes=[cure(say("Import it"), changes)], basis=Basis.STATE)


def _import_for(ref: Ref) -> str | None:
    name, holder = ref.text, ref.parent
    if holder.func == ref and re.fullmatch(_CLASS_OR_FUNCTION, name) and (home := new_home("keras.models." + name)):
        return f"from {home.rpartition('.')[0]} import {name}"
    if holder.receiver != ref:
        return None
    if name == "K" and offers("tensorflow.keras.backend." + holder.word):
        return "from tensorflow.keras import backend as K"
    if re.fullmatch(_MODULE, name) and offers(f"tensorflow.keras.{name}.{holder.word}"):
        return "from tensorflow.keras import " + name
    return _USUAL.get(name)
