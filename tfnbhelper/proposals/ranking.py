"""Asks every operator, and orders their proposals by the evidence. The order of the operators counts for nothing."""

from __future__ import annotations

import importlib
import pkgutil
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Literal

from tfnbhelper._guard import skipped_on_error
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.proposals import operators
from tfnbhelper.proposals.proposal import POSSIBLE, Likelihood, Proposal
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.requirements.contents import has_unread_channels
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.source.edits import Conflict, apply, edits_in

Operator = Callable[[Case, Requirement], Iterable[Proposal]]
# Of the code with a plan's edits made. "further": the failing statement ran, but other code then failed.
# "late": no time is left. "unjudged": the worker could not run it, as for want of memory, which refutes nothing.
Screening = Literal["holds", "further", "fails", "late", "unjudged"]
Screen = Callable[[FixPlan], Screening]


@cache
def all_operators() -> list[Operator]:
    names = (f"{operators.__name__}.{entry.name}" for entry in pkgutil.iter_modules(operators.__path__))
    return [importlib.import_module(name).propose for name in names]


def ranked(case: Case, need: Requirement, asked: Iterable[Operator] = ()) -> list[Proposal]:
    """The likeliest first, then those that fit, those that cost nothing, and those that their operator gave first."""
    keyed = []
    for operator in asked or all_operators():
        given_before: Counter[Likelihood] = Counter()
        with skipped_on_error():
            for proposal in (_weighed(case, need, proposal) for proposal in operator(case, need) if proposal.edits):
                given_before[proposal.likelihood] += 1
                evidence = -proposal.likelihood, not proposal.fits, bool(proposal.consequence)
                tie = given_before[proposal.likelihood], list(Action).index(proposal.action), repr(proposal.edits)
                keyed.append(((*evidence, *tie), proposal))
    distinct: dict[frozenset[tuple[str, str]], Proposal] = {}
    for _, proposal in sorted(keyed, key=lambda pair: pair[0]):
        if texts := _edited_texts(case, proposal):
            distinct.setdefault(texts, proposal)
    return list(distinct.values())


def _weighed(case: Case, need: Requirement, proposal: Proposal) -> Proposal:
    """With the evidence that bears on every operator's proposals alike."""
    if need.about != "shape":
        return proposal
    if need.has_worked and proposal.origin in need.wants.written:  # then the new data is the likelier side
        has_new_classes = need.of_labels and (need.has.width or 0) > (need.wants.width or 0)
        return replace(proposal, likelihood=min(proposal.likelihood, POSSIBLE), fits=proposal.fits and has_new_classes)
    if has_unread_channels(case, need):
        meaning = say("This is right only if all {has} channels mean something of their own.", has=need.has.width)
        return replace(proposal, choice=True, consequence=proposal.consequence or meaning)
    return proposal


def _edited_texts(case: Case, proposal: Proposal) -> frozenset[tuple[str, str]]:
    """Empty if the edits change nothing, or claim the same text."""
    changes = proposal.plan.edits
    texts = set()
    for unit in filter(None, {case.history.unit(edit.unit) for edit in changes}):
        try:
            texts |= {(unit.key, apply(unit.text, edits_in(unit, changes)))}
        except Conflict:
            return frozenset()
        texts -= {(unit.key, unit.text)}
    return frozenset(texts)
