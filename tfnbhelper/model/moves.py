"""What a fix does, said by whoever proposes it, so that nothing has to guess it from a title or from code."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from tfnbhelper.model.diagnosis import Edit


class Action(Enum):
    SET_SIZE = "set a size"
    DERIVE_SIZE = "take a size from the data, or leave it free"
    SET_ARGUMENT = "set, flip or remove an argument"
    CAST = "give the same values another dtype or container"
    ADD_AXIS = "add an axis of size one"
    DROP_AXIS = "drop an axis of size one"
    SWAP_AXES = "put axes in another order"
    RESHAPE = "join or split axes"
    SELECT = "take the part of a value that holds all its information"
    DISCARD = "take a part of a value, and say what is lost with the rest"
    TRANSFORM = "compute other values from the data, as scaling or resizing does"
    ENCODE = "write labels in another encoding"
    CHANGE_LOSS = "change a loss or a metric"
    INSERT_LAYER = "insert a layer"
    ADD_STEP = "add a step that is missing"
    REMOVE_STEP = "remove a step or a layer"
    MOVE_STEP = "move a step, or run it again"
    USE_SIBLING = "use another variable"
    REPEAT_STEPS = "repeat a sibling's steps"
    REPLACE_CALL = "replace a call, a name or a statement by its equivalent"
    OTHER = "other"


@dataclass(frozen=True)
class Move:
    """`edits` are those of the fix that make this move."""

    action: Action
    edits: tuple[Edit, ...]
