"""Keeps our own bugs from costing the user anything."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfTime(Exception):
    """A diagnosis has used up its time."""


def strict() -> bool:
    """Whether internal errors are raised, as the tests ask."""
    return bool(os.environ.get("TFNBHELPER_STRICT"))


@contextmanager
def optional() -> Iterator[None]:
    """Give up on the block if it fails: the rest of the card is still worth showing."""
    try:
        yield
    except OutOfTime:
        pass
    except Exception:
        if strict():
            raise
