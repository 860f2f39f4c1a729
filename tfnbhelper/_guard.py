"""Keeps our own bugs from costing the user anything, and from passing unnoticed."""

from __future__ import annotations

import logging
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tfnbhelper.model.message import say

LOG = logging.getLogger("tfnbhelper")
LOG.addHandler(logging.NullHandler())
OUT_OF_TIME = say("ran out of time")
_troubles: ContextVar[list[str] | None] = ContextVar("troubles", default=None)
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class OutOfTime(Exception):
    """A diagnosis has used up its time."""


def strict() -> bool:
    """Whether internal errors are raised, as the tests ask."""
    return bool(os.environ.get("TFNBHELPER_STRICT"))


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """For all reasoning in the block, on this thread."""
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def time_left() -> float:
    return _deadline.get() - time.monotonic()


def check_time() -> None:
    """Called by the look-ups that everything else is built on."""
    if time.monotonic() > _deadline.get():
        raise OutOfTime


@contextmanager
def noting_troubles() -> Iterator[list[str]]:
    """Collects why blocks were given up, each as words that follow "tfnbhelper"."""
    troubles: list[str] = []
    token = _troubles.set(troubles)
    try:
        yield troubles
    finally:
        _troubles.reset(token)


@contextmanager
def skipped_on_error() -> Iterator[None]:
    """Give up on the block if it fails: the rest of the card is still worth showing."""
    try:
        yield
    except Exception as error:
        is_late = isinstance(error, OutOfTime)
        if strict() and not is_late:
            raise
        trouble = OUT_OF_TIME if is_late else say("met a bug of its own ({error})", error=type(error).__name__)
        LOG.warning("tfnbhelper %s", trouble, exc_info=not is_late)
        if (troubles := _troubles.get()) is not None:
            troubles.append(trouble)
