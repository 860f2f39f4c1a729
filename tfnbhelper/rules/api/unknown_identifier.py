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

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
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
_SHORT = {"rmse": "root_mean_squared_error", "huber_loss": "huber", "logcosh": "log_cosh"}


def find(case: Case) -> Finding | None:
    said = case.match_message(
        r"(?:Could not interpret|Unknown) (loss|metric|optimizer"
        r"|activation)(?: function)?(?: identifier)?: ?'?([\w -]{1,60})"
    )
    if not said or case.call("load_model"):
        return None
    role, name = said[1], said[2].strip()
    written = [ref for ref in case.relevant_nodes(ast.Constant) if ref.literal == name]
    own = case.variable(name)
    close = difflib.get_close_matches(_SHORT.get(name.lower(), name.lower()), _KNOWN[role], 1, 0.8)
    summary = say("Keras knows no {role} named {name!r}.", role=role, name=name)
    if own and own.kind == "function":
        repair = fix(
            say("Pass the function {name} itself", name=name), [e for r in written for e in edits.replace(r, name)]
        )
    else:
        repair = fix(
            say("Write {name}", name=close), [e for r in written for new in close for e in edits.set_string(r, new)]
        )
    return Finding(summary, next(iter(written), None), fixes=[repair]) if written or not case.is_live else None
