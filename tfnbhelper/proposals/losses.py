"""The names of losses and metrics, and changing one for its sibling."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from tfnbhelper.evidence.losses import loss_family
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.origins import dotted_name
from tfnbhelper.source.refs import Ref

_PREFIXES = {"sparse": "sparse_categorical_", "categorical": "categorical_", "binary": "binary_"}


def loss_names(root: Ref | None) -> list[Ref]:
    """The strings and imported names behind an expression that name a loss or a metric."""
    return [
        ref
        for ref in (lineage(root) if root else [])
        if isinstance(ref.node, (ast.Constant, ast.Attribute, ast.Name))
        and loss_family(str(ref.literal or ref.last_identifier)) != "other"
        and (isinstance(ref.node, ast.Constant) or dotted_name(ref))
    ]


def sibling(name: str, family: str) -> str | None:
    """`SparseCategoricalAccuracy` for `CategoricalAccuracy`, in the same style."""
    camel = name[:1].isupper() and not name.isupper()
    snake = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower() if camel else name.lower()
    if snake.endswith("softmax_cross_entropy_with_logits"):
        return {"sparse": "sparse_", "categorical": ""}.get(family, "") + snake.removeprefix("sparse_")
    if "top_k" in snake:
        new = "sparse_" * (family == "sparse") + snake.removeprefix("sparse_")
    elif snake.endswith("accuracy"):
        new = _PREFIXES[family] + "accuracy"
    elif snake.endswith("crossentropy") and "focal" not in snake or loss_family(name) == "regression":
        new = _PREFIXES[family] + "crossentropy"
    else:
        return None
    return new.title().replace("_", "") if camel else new


def swap(case: Case, refs: Iterable[Ref], old: str, new: str) -> list[Edit]:
    """Change the losses and metrics of one family for those of another."""
    changes: list[Edit] = []
    for ref in dict.fromkeys(refs):
        name = str(ref.literal or ref.last_identifier)
        other = sibling(name, new) if loss_family(name) == old else None
        if other and isinstance(ref.node, ast.Constant):
            changes += edits.set_string(ref, other)
        elif other and ref.receiver:
            changes += edits.rename(ref, other)
        elif other:
            module = "metrics" if ".metrics." in dotted_name(ref) else "losses"
            changes += edits.replace(ref, f"{case.keras}.{module}.{other}")
    return changes
