"""The scale of some data, and the steps that brought it there."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Any

from tfnbhelper.evidence.census import census
from tfnbhelper.evidence.reading import loaded
from tfnbhelper.library.calls import short_name
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.refs import Ref

_PREPARING_CALLS = (
    "transform",
    "fit_transform",
    "preprocess_input",
    "normalize",
    "convert_image_dtype",
    "per_image_standardization",
)
_SAMPLED_ROWS = 2000


@dataclass(frozen=True)
class Scale:
    """`mean` and `spread` are those of each column of a table, and of all values of anything else."""

    low: float
    high: float
    mean: Any
    spread: Any

    @property
    def size(self) -> float:
        return float(((self.mean**2 + self.spread**2) ** 0.5).max())

    def __str__(self) -> str:
        return say("{low:.3g} to {high:.3g}", low=self.low, high=self.high)


def scale_of(values: Any) -> Scale | None:
    found, np = census(values), loaded("numpy")
    if found.low is None or not values.ndim:
        return None
    rows = max(min(_SAMPLED_ROWS, 4_000_000 * len(values) // values.size), 1)
    some = values[:: max(len(values) // rows, 1)].astype("float64")
    finite = np.ma.masked_invalid(some if some.ndim == 2 else some.reshape(-1, 1))
    return Scale(found.low, found.high, finite.mean(0).filled(0), finite.std(0).filled(0))


@dataclass(frozen=True)
class Preparation:
    """One step of scaling. `template` applies it to other data, and `removal` takes it out."""

    step: Ref
    template: str
    removal: list[Edit]


def _is_data(case: Case, ref: Ref) -> bool:
    value = case.value(ref)
    return ref.literal is None and (not value or value.is_tensor and (value.size or 2) > 1)


def _arithmetic(case: Case, step: Ref) -> Preparation | None:
    """A whole chain of operations on some data, of which one divides."""
    data, divides = step, False
    while isinstance(data.node, ast.BinOp):
        divides |= isinstance(data.node.op, ast.Div)
        data = data.at(data.node.left)
    if not divides or step.parent.child("left") == step or not _is_data(case, data):
        return None
    return Preparation(step, step.text.replace(data.text, "{}", 1), edits.replace(step, data.text))


def _preparation(case: Case, step: Ref) -> Preparation | None:
    if isinstance(step.node, ast.BinOp):
        return _arithmetic(case, step)
    if isinstance(step.parent.node, ast.AugAssign) and isinstance(step.parent.node.op, ast.Div):
        return Preparation(step, f"{{}} / {edits.operand(step)}", edits.remove_statement(step))
    if factor := step.keywords.get("rescale"):
        return Preparation(factor, f"{{}} * ({factor.text})", edits.remove_item(factor))
    func = step.child("func")
    if func and short_name(step) in _PREPARING_CALLS and step.args and "(" not in func.text:
        call = func.text.replace("fit_transform", "transform")
        return Preparation(step, call + "({})", edits.replace(step, step.args[0].text))
    return None


def preparing_steps(case: Case, ref: Ref) -> list[Preparation]:
    """Oldest first."""
    return [found for step in dict.fromkeys(lineage(ref)) if (found := _preparation(case, step))]
