"""The names of losses and metrics, and changing one for its sibling."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from tfnbhelper.evidence.losses import loss_family
from tfnbhelper.library.calls import argument, is_call, is_named
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.loss_names import loss_names, spelling
from tfnbhelper.provenance.requirements.requirement import Requirement, Side
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref

_PREFIXES = {"sparse": "sparse_categorical_", "categorical": "categorical_", "binary": "binary_"}


def sibling(name: str, family: str) -> str | None:
    """`SparseCategoricalAccuracy` for `CategoricalAccuracy`, in the same style."""
    camel = name[:1].isupper() and not name.isupper()
    snake = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower() if camel else name.lower()
    plain = ("sparse_" if family == "sparse" else "") + snake.removeprefix("sparse_")
    if snake.endswith("softmax_cross_entropy_with_logits"):
        return plain
    if "top_k" in snake:
        new = plain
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
        name = spelling(ref)
        other = sibling(name, new) if loss_family(name) == old else None
        if other and isinstance(ref.node, ast.Constant):
            changes += edits.set_string(ref, other)
        elif other and ref.receiver:
            changes += edits.rename(ref, other)
        elif other:
            module = "metrics" if is_named(ref, "metrics.*") else "losses"
            changes += edits.replace(ref, f"{case.keras}.{module}.{other}")
    return changes


def where_named(need: Requirement) -> list[Ref]:
    """The failing loss or metric."""
    root = need.site and need.site.child("func")
    if is_call(need.site, "compile"):
        root = argument(need.site, "metrics" if need.consumer == "metric" else "loss")
    return [ref for ref in loss_names(root) if loss_family(spelling(ref)) == need.family]


def swap_loss(case: Case, need: Requirement, family: str) -> list[Edit]:
    """With the metrics that go with it."""
    changes = swap(case, where_named(need), need.family, family)
    if not changes or need.family == "regression":
        return changes
    metrics = loss_names(argument(need.site, "metrics"))
    if not is_call(need.site, "compile"):
        metrics = [call.func for call in case.all_calls("*Accuracy", "*Crossentropy")]
    return changes + swap(case, metrics, need.family, family)


def set_activation(output: Side, name: str) -> list[Edit]:
    """Scores without an activation stay so."""
    old, named = output.activation
    return [] if old in (name, "linear") else edits.replace(named, f'"{name}"')
