"""What running a corrected cell would lose, as sentences for the card."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    """A `grave` one is worth another fix: it loses what cannot simply be computed again."""

    sentence: str
    grave: bool = False
    of_data: bool = False  # converting the values that are there may spare it


def listed(words: Iterable[str]) -> str:
    *most, last = dict.fromkeys(words)
    return f"{', '.join(most)} and {last}" if most else last
