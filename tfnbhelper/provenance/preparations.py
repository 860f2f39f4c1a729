"""The steps that some data went through, in a form in which other data can go through them too."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tfnbhelper._walks import present, unique
from tfnbhelper.library.calls import first_argument, short_name
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.origins import definition, local_scope
from tfnbhelper.source.refs import Ref

_SCALE = (
    *("transform", "fit_transform", "preprocess_input"),
    *("normalize", "convert_image_dtype", "per_image_standardization"),
)


@dataclass(frozen=True)
class Preparation:
    """`template` is the step's code with `{}` for the data. A step that is only a factor has no `operand`."""

    step: Ref
    template: str
    removal: list[Edit]
    operand: Ref | None = None

    def can_repeat_at(self, place: Ref) -> bool:
        """Whether the other names in its code mean the same there."""
        own = set(self.operand.walk() if self.operand else ())
        names = [name for name in self.step.walk(ast.Name) if name not in own and name.function == self.step.function]
        looped = {name.text for name in names if name.is_store}  # by a comprehension
        names = [name for name in names if name.text not in looped]
        return self.template.count("{}") == 1 and not any(
            local_scope(name, name.text) or definition(name) != definition(place, name.text) for name in names
        )


def preparation(step: Ref, operand: Ref) -> Preparation:
    """What the step fitted is used as it is."""
    before, after = step.unit.text[step.start : operand.start], step.unit.text[operand.end : step.end]
    template = before.replace("fit_transform", "transform") + "{}" + after
    return Preparation(step, template, edits.replace(step, operand.text), operand)


def _arithmetic(case: Case, step: Ref) -> Preparation | None:
    """A whole chain of operations on some data, of which one divides."""
    data, divides = step, False
    while isinstance(data.node, ast.BinOp):
        divides |= data.operator is ast.Div
        data = data.at(data.node.left)
    value = case.value(data)
    is_data = data.literal is None and (not value or (value.is_tensor and value.size != 1))
    return preparation(step, data) if divides and is_data and step.parent.child("left") != step else None


def _scaling(case: Case, step: Ref) -> Preparation | None:
    if isinstance(step.node, ast.BinOp):
        return _arithmetic(case, step)
    if isinstance(step.parent.node, ast.AugAssign) and step.parent.operator is ast.Div:
        return Preparation(step, f"{{}} / {edits.operand(step)}", edits.remove_statement(step))
    if factor := step.keywords.get("rescale"):
        return Preparation(factor, f"{{}} * ({factor.text})", edits.remove_item(factor))
    data = first_argument(step)
    return preparation(step, data) if data and short_name(step) in _SCALE and "(" not in step.func.text else None


def scalings(case: Case, ref: Ref) -> list[Preparation]:
    """Oldest first."""
    return present(_scaling(case, step) for step in unique(lineage(ref)))
