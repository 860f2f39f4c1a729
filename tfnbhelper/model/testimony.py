"""What speaks for a fix or against it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from tfnbhelper.model.message import say, sentences


class Stance(IntEnum):
    AGAINST = 0  # the fix is withdrawn
    SILENT = 1  # the fix is a choice
    AWAITED = 2  # a choice, until its trial has taken the witness
    FOR = 3


@dataclass(frozen=True)
class Testimony:
    """`sentence` is the objection, the assumption or the witness. Fixes of one `meaning` compute the same."""

    stance: Stance
    sentence: str = ""
    meaning: object = None

    @property
    def holds(self) -> bool:
        return self.stance is Stance.FOR


def speaks_for(witness: str, meaning: object = None) -> Testimony:
    return Testimony(Stance.FOR, witness, meaning)


def assumes(assumption: str) -> Testimony:
    return Testimony(Stance.SILENT, assumption)


def speaks_against(objection: str) -> Testimony:
    return Testimony(Stance.AGAINST, objection)


def weakest(testimonies: Iterable[Testimony]) -> Testimony:
    """A fix with several moves needs a witness for each."""
    heard = list(testimonies)
    stance = min(testimony.stance for testimony in heard)
    alike = [testimony for testimony in heard if testimony.stance is stance]
    return Testimony(stance, sentences(*dict.fromkeys(testimony.sentence for testimony in alike)), alike[0].meaning)


UNWITNESSED = assumes(say("Nothing shows that this is what you meant, so check it."))
