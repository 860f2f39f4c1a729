"""The finding for a requirement that is not met: the operators give the cause and the fixes, and a kind the words."""

from __future__ import annotations

from dataclasses import replace

from tfnbhelper._walks import first_of
from tfnbhelper.model.message import sentences
from tfnbhelper.proposals.ranking import Screen, ranked
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.requirements.contents import has_unread_channels
from tfnbhelper.provenance.requirements.readers import requirement_of
from tfnbhelper.rules.backends import for_its_backend, suits_backend
from tfnbhelper.rules.finding import Basis, Finding, tensor_of
from tfnbhelper.rules.records import records_differ
from tfnbhelper.rules.registry import Rule, all_rules
from tfnbhelper.witnesses.gate import heard
from tfnbhelper.witnesses.rivals import offered


def mismatch_finding(case: Case, screen: Screen | None = None) -> tuple[Rule, Finding] | None:
    need = requirement_of(case)
    if not need:
        return None
    proposals = []
    if not records_differ(case):  # no one size would mend them
        proposals = offered(
            case, need, [found for found in ranked(case, need) if suits_backend(case, found.plan)], screen
        )
    best = first_of(proposals)
    answers = [(rule, words) for rule in all_rules() if rule.word and (words := rule.word(need, best))]
    if not answers:
        return None
    rule, finding = max(answers, key=lambda answer: answer[1].basis)
    finding = replace(
        finding, basis=Basis.SHAPES, wanted_from_worker="batch" if has_unread_channels(case, need) else None
    )
    if best:
        is_cause = best.shows_cause or heard(best.plan, case).testimony.holds
        # A model that has learned from other data shows that the new data is the odd side, whatever the fix is.
        keeps_origin = not is_cause and need.has_worked and finding.is_cause and finding.origin == need.has.origin
        finding = replace(
            finding,
            summary=sentences(finding.summary, best.because),
            origin=finding.origin if keeps_origin else best.origin,
            is_cause=is_cause or keeps_origin,
            tensors=[*finding.tensors, *(tensor_of(data) for data in best.shown)],
            fixes=[proposal.plan for proposal in proposals],
            only_on_some_data=best.follows_batch,
        )
    suited = for_its_backend(case, finding, rule)
    return (rule, suited) if suited else None
