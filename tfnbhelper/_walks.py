"""Small walks over collections and graphs, which keep the order in which things are met."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Reversible, Sequence
from typing import TypeVar

T = TypeVar("T")


def unique(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))


def reachable(starts: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> list[T]:
    """The starts and all that they lead to, nearest first."""
    found = unique(starts)
    seen = set(found)
    for item in found:
        for other in neighbours(item):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


def first_of(items: Iterable[T | None]) -> T | None:
    """The first that is not None."""
    return next((item for item in items if item is not None), None)


def last_of(items: Reversible[T | None]) -> T | None:
    return first_of(reversed(items))


def only_one(items: Sequence[T]) -> T | None:
    """None if there are several, so that nothing is guessed."""
    return items[0] if len(items) == 1 else None


def present(items: Iterable[T | None]) -> list[T]:
    return list(filter(None, items))
