"""Keras does not know a loss, metric, optimizer or activation by that name.

The names are fixed strings, in lower case with underscores. A name of your own must be passed as the function
itself, without quotes.

Advice: Correct the name, or pass an object that is made by the same Keras as the model.

Before:
    model.compile("adam", loss="categorical_cross_entropy")

After:
    model.compile("adam", loss="categorical_crossentropy")
"""

from __future__ import annotations

import ast
import difflib

from tfnbhelper.library.names import plain
from tfnbhelper.migration.rewriters.training import IDENTIFIERS
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, cure, fix, when_said
from tfnbhelper.source import edits

_LOSSES = (
    *("binary_crossentropy", "categorical_crossentropy", "sparse_categorical_crossentropy", "mse", "mae", "mape"),
    *("mean_squared_error", "mean_absolute_error", "huber", "hinge", "log_cosh", "kl_divergence", "cosine_similarity"),
)
_KNOWN = {
    "loss": _LOSSES,
    "metric": (*_LOSSES, "accuracy", "precision", "recall", "auc", "root_mean_squared_error"),
    "optimizer": ("adam", "adamw", "sgd", "rmsprop", "adagrad", "adadelta", "nadam", "adamax"),
    "activation": ("relu", "leaky_relu", "sigmoid", "softmax", "tanh", "linear", "elu", "selu", "gelu", "swish"),
}
_OTHER_NAMES = IDENTIFIERS | {"rmse": "root_mean_squared_error"}


@when_said(
    r"(?:Could not interpret|Unknown) (loss|metric|optimizer|activation)"
    r"(?: function)?(?: identifier)?: ?'?([\w -]{1,60})"
)
def find(case: Case, said: Said) -> Finding | None:
    if case.call("load_model"):
        return None
    role = said[1]
    name = said[2].strip()
    summary = say("Keras knows no {role} named {name!r}.", role=role, name=name)
    written = [ref for ref in case.relevant_nodes(ast.Constant) if ref.literal == name]
    if not written:
        return None if case.is_live else Finding(summary, None)
    if (own := case.variable(name)) and own.kind == "function":
        plan = cure(say("Pass the function {name} itself", name=name), edits.replace(written, name))
        return Finding(summary, written[0], fixes=[plan])
    usual = _OTHER_NAMES.get(name.lower(), name.lower())
    close = difflib.get_close_matches(usual, _KNOWN[role], 1, 0.8)
    changes = edits.set_string(written, close[0]) if close else []
    plan = fix(
        say("Write {name}", name=close),
        changes,
        does=Action.CURE if close and plain(close[0]) == plain(usual) else Action.RENAME,
    )
    return Finding(summary, written[0], fixes=[plan])
