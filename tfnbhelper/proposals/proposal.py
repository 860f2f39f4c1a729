"""What an operator gives: edits that may meet a requirement, with the cause that they stand for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import Message, say
from tfnbhelper.model.moves import Action, Effect, Move
from tfnbhelper.provenance.data import Data
from tfnbhelper.source.refs import Ref


class Likelihood(IntEnum):
    """How often an edit, if it holds, is the one that the author meant."""

    LAST_RESORT = 0  # it only makes the code run
    POSSIBLE = 1
    PLAUSIBLE = 2  # a sound way, but not the usual one
    LIKELY = 3  # the usual cure
    COMPELLING = 4  # more than the shapes points at this line


LAST_RESORT, POSSIBLE, PLAUSIBLE, LIKELY, COMPELLING = Likelihood
NEW_ARCHITECTURE = say("The architecture changes.")


@dataclass(frozen=True)
class Proposal:
    """`because` is a fact about the code. One without edits is dropped, so an operator need not check for them."""

    likelihood: Likelihood
    action: Action
    title: Message
    edits: Sequence[Edit]
    origin: Ref | None
    because: Message | None = None
    consequence: Message | None = None
    fits: bool = False  # the shapes and values show that it meets the requirement, so it needs no run to be offered
    choice: bool = False
    assumption: str = ""
    follows_batch: bool = False  # the code did fit the first batches
    shown: Sequence[Data] = ()  # further values for the card
    effect: Effect = Effect()
    went_bad_there: bool = False  # the trail shows that the value went bad at the origin, whatever the right fix is

    @property
    def shows_cause(self) -> bool:
        return self.went_bad_there or self.likelihood == COMPELLING

    @property
    def plan(self) -> FixPlan:
        changes = tuple(dict.fromkeys(self.edits))
        is_choice = self.choice or (self.likelihood == LAST_RESORT and bool(self.consequence))
        return FixPlan(
            self.title,
            changes,
            self.consequence,
            choice=is_choice,
            assumption=self.assumption,
            moves=(Move(self.action, changes, self.effect),),
            origin=self.origin.location if self.origin else None,
            shows_cause=self.shows_cause,
        )
