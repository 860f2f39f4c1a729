"""What the values themselves say about which side of a requirement is wrong."""

from __future__ import annotations

import re

from tfnbhelper.evidence.statistics import Statistics
from tfnbhelper.evidence.values import Value
from tfnbhelper.model.shapes import batched, fits, without_last_ones
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data
from tfnbhelper.provenance.requirements.requirement import Requirement, Side


def has_surplus(need: Requirement) -> bool:
    """Whether the data differs only in having more channels or columns than the model."""
    has, wants = need.has.sizes, need.wants.sizes
    is_of_data = need.consumer == "model" or (need.consumer == "loss" and need.flaw == "width")
    return (
        is_of_data
        and len(has) == len(wants) > 1
        and fits(has[1:-1], wants[1:-1])
        and 0 < (wants[-1] or 0) < (has[-1] or 0)
    )


def readable_values(case: Case, data: Data) -> Value | None:
    """A loader's are known once the worker has read a batch."""
    return case.evidence.batch.get(data.role) or data.held


def has_unread_channels(case: Case, need: Requirement) -> bool:
    """Images with more channels than the model takes, which may be mere copies."""
    is_of_images = need.has.rank == 4 and need.has.width in (3, 4) and need.wants.width in (1, 3)
    if not need.has.data or not is_of_images or not has_surplus(need):
        return False
    values = readable_values(case, need.has.data)
    return not (values and values.statistics)


def holds_ids_of(ids: Side, scores: Side) -> bool:
    """Whether one side may name a column of the other for each row."""
    numbers = ids.data.numbers if ids.data else None
    if not numbers or not numbers.whole or not fits(without_last_ones(ids.sizes), batched(scores.sizes[:-1])):
        return False
    return 0 <= (numbers.low or 0) < (numbers.high or 0) < (scores.width or 0)


def are_digits(numbers: Statistics) -> bool:
    """Whether the texts among some values are all numbers."""
    return bool(numbers.texts) and all(re.fullmatch(r"\s*[-+]?[\d.]+(e[-+]?\d+)?\s*", text) for text in numbers.texts)
