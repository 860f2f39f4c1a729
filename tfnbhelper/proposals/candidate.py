"""An edit that may mend a mismatch, with the cause that it stands for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from tfnbhelper.model.diagnosis import Edit, Location
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.source.refs import Ref

# How often an edit that holds is also the one that the author meant.
COMPELLING, LIKELY, PLAUSIBLE, POSSIBLE, LAST_RESORT = 0.85, 0.62, 0.48, 0.33, 0.15
NEW_ARCHITECTURE = "The architecture changes."
Author = Literal["an operator", "the first card", "a rule with the recording"]


@dataclass(frozen=True)
class Candidate:
    """`because` is a fact about the code, and `kind` a rule that words this cause better than the mismatch's own."""

    prior: float
    recipe: FixPlan
    origin: Ref | Location | None
    because: str = ""
    kind: str = ""
    author: Author = "an operator"


def offer(
    prior: float,
    title: str,
    edits: Iterable[Edit],
    origin: Ref | None,
    because: str = "",
    consequence: str | None = None,
    kind: str = "",
) -> Iterator[Candidate]:
    """A candidate, if its edits could be worked out. A last resort is always the author's choice."""
    if unique := tuple(dict.fromkeys(edits)):
        recipe = FixPlan(title, unique, consequence, choice=prior <= LAST_RESORT and bool(consequence), prior=prior)
        yield Candidate(prior, recipe, origin, because, kind)
