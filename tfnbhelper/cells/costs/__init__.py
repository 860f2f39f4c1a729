"""What running a corrected cell would lose, as sentences for the card."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from tfnbhelper._walks import unique
from tfnbhelper.model.message import Message, say


@dataclass(frozen=True)
class Cost:
    """A `grave` one is worth another fix: it loses what cannot simply be computed again."""

    sentence: Message
    grave: bool = False
    of_data: bool = False  # converting the values that are there may spare it
    deleted: tuple[str, ...] = ()  # the files whose deletion it names


def listed(words: Iterable[str]) -> Message:
    """Each of them once."""
    return say("{words}", words=unique(words))
