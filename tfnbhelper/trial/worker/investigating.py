"""Looks again at a failure with what only the worker may do: read the data, record the replay and screen edits."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace

from tfnbhelper import pipeline
from tfnbhelper.cells.revision import CannotBuild
from tfnbhelper.evidence.messages import gist, message_of
from tfnbhelper.model.diagnosis import UNKNOWN, Diagnosis
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.proposals import search
from tfnbhelper.proposals.candidate import Candidate
from tfnbhelper.proposals.finding import Finding
from tfnbhelper.proposals.mismatch import Mismatch
from tfnbhelper.proposals.mismatches.reading import mismatch_of
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.backends import suits_backend
from tfnbhelper.rules.registry import rule_named
from tfnbhelper.trial.job import Result
from tfnbhelper.trial.replay_plan import ReplayPlan, is_quick
from tfnbhelper.trial.worker import records
from tfnbhelper.trial.worker.bounds import BOUNDS, Depth
from tfnbhelper.trial.worker.recorder import RECORDER
from tfnbhelper.trial.worker.replaying import Replayer
from tfnbhelper.trial.worker.screening import Screen

_MOST_FIXES = 4
_NOTHING_NEW = Result("untried", "")


def _numbers(message: str) -> list[str]:
    return re.findall(r"(?<![\w:])\d+", gist(message))


class Investigation:
    def __init__(self, replayer: Replayer) -> None:
        self._replayer, self._job = replayer, replayer.job

    def _recorded(self, from_source: bool, converts: bool, depth: Depth) -> Case | None:
        """A recording counts only if it ends in the kernel's failure."""
        replayer = self._replayer
        replayer.session.empty(forget_modules=True)
        replayer.cut.clear()
        replayer.guards.overlay.blocked = ""
        RECORDER.begin(replayer.past, converts)
        try:
            with BOUNDS.at_depth(depth):
                error = replayer.fail_again(() if from_source else self._job.parcels)
        finally:
            RECORDER.end()
        if not isinstance(error, BaseException):
            return None
        drew_other_data = _numbers(message_of(error)) != _numbers(self._job.diagnosis.error_message)
        if from_source and drew_other_data and not BOUNDS.ran_eagerly:
            return None
        for name in self._job.parcels.keys() - replayer.session.namespace.keys():
            replayer.set(name)
        return replayer.case(error, replayer.past, replayer.failing)

    def _watch(self) -> Case | None:
        replayer = self._replayer
        whole = ReplayPlan(replayer.past, replayer.failing, self._job.state.names, ()).including([replayer.failing])
        quick = is_quick(replayer.past, whole.statements - {replayer.failing})
        for from_source, converts in [(True, False)] * quick + [(False, False), (False, True)]:
            if replayer.share_of_time_used < 0.3 and (case := self._recorded(from_source, converts, "graph")):
                in_running_graph = case.op and case.op.live is not None and not case.op.in_dataset
                if in_running_graph and not mismatch_of(case):  # its frames are gone, and eager code keeps them
                    return self._recorded(from_source, converts, "eager") or self._recorded(
                        from_source, converts, "graph"
                    )
                return case
        return None

    def result(self) -> Result:
        if self._job.searches:
            case = self._watch()
        else:
            error = self._replayer.fail_again(self._job.parcels)
            case = (
                self._replayer.case(error, self._replayer.past, self._replayer.failing)
                if isinstance(error, BaseException)
                else None
            )
        if not case:
            return _NOTHING_NEW
        if self._job.wanted == "batch":
            case.evidence.batch = records.first_batches(case)
        elif self._job.wanted:
            case.evidence.records = records.scan(case, self._job.limits.seconds / 4)
        if case.evidence.records or case.evidence.batch:
            rule, finding = pipeline.recognise(case) or (None, None)
            if finding and (case.evidence.records or not any(r and r.choice for r in finding.fixes)):
                recipes = [pipeline.completed(case, recipe) for recipe in finding.fixes if recipe]
                return self._settled(pipeline.describe(case, rule, finding), recipes, "it does not fit the data")
        return self._search(case) if self._job.searches else _NOTHING_NEW

    def _search(self, case: Case) -> Result:
        first, mismatch = self._job.diagnosis, mismatch_of(case)
        rule, finding = pipeline.recognise(case) or (None, None)
        seen = pipeline.describe(case, rule, finding) if rule and finding else None
        offered = search.known_candidates(Finding("", first.origin, fixes=self._job.recipes), "the first card")
        known = search.known_candidates(finding, "a rule with the recording") if rule and finding else []
        tried = search.candidates(case, mismatch) if mismatch else []
        by_rules = [candidate for candidate in (*known, *offered) if candidate.recipe.prior is None]
        # The screen empties the namespace, so all that reads it comes first.
        ranked = search.distinct(case, [self._completed(case, c) for c in (*by_rules, *tried, *known, *offered)])
        ranked = [candidate for candidate in ranked if suits_backend(case, candidate.recipe)]
        sources = pipeline.sources(case)
        screen = Screen(self._replayer)
        holding, failing = search.survivors(ranked, screen)
        failing = [candidate for candidate in failing if candidate.recipe.edits not in screen.too_large]
        best = holding[0] if holding else None
        recognised = [c for c in ranked if c.author != "an operator"]
        shown = {candidate.recipe.edits for candidate in offered}
        found = first if first.kind != UNKNOWN or not seen else seen
        if best and mismatch and best not in recognised:
            found = self._with_real_rows(self._explained(case, mismatch, best, found, not by_rules and bool(offered)))
        elif seen and known and (not best or best.author != "the first card"):
            found = replace(first, origin=seen.origin) if seen.kind == first.kind and self._replayer.cut else seen
        refuted = [c for c in failing if best or c.recipe.prior is not None]
        others = [c for c in ranked if (c in recognised or c.recipe.edits in shown) and c not in (*holding, *refuted)]
        if not best and not others and offered and all(c.recipe.prior for c in offered):
            found = replace(found, origin=None)  # its only evidence was an edit that does not hold
        recipes = [candidate.recipe for candidate in (*holding, *others)][:_MOST_FIXES]
        return self._settled(replace(found, sources=sources or first.sources), recipes, "the error stays")

    @staticmethod
    def _explained(case: Case, mismatch: Mismatch, best: Candidate, worded: Diagnosis, is_guess: bool) -> Diagnosis:
        cause = Finding(mismatch.sentence, best.origin, mismatch.tensors())
        found = pipeline.describe(case, rule_named(best.kind or mismatch.kind), cause)
        knows_more = mismatch.wants.shape is None or is_guess
        if knows_more and worded.tensors and worded.kind != UNKNOWN and best.kind in ("", worded.kind):
            found = replace(worded, origin=found.origin)  # the rule knows more of this consumer
        return replace(found, summary=f"{found.summary} {best.because}".strip())

    @staticmethod
    def _completed(case: Case, candidate: Candidate) -> Candidate:
        if candidate.author == "the first card":
            return candidate
        return replace(candidate, recipe=pipeline.completed(case, candidate.recipe))

    def _with_real_rows(self, found: Diagnosis) -> Diagnosis:
        """The worker saw only a sample of large data."""
        real = dict(self._replayer.cut.values())
        summary = re.sub(r"(?<=\()\d+(?=,)", lambda size: str(real.get(int(size[0]), size[0])), found.summary)
        tensors = [
            replace(t, shape=(real.get(t.shape[0] or 0, t.shape[0]), *t.shape[1:])) if t.shape else t
            for t in found.tensors
        ]
        return replace(found, summary=summary, tensors=tuple(tensors))

    def _settled(self, found: Diagnosis, recipes: list[FixPlan], refutation: str) -> Result:
        built = []
        for recipe in recipes:
            with suppress(CannotBuild):
                built.append((recipe, self._replayer.build(recipe)))
        built = pipeline.cheapest_first(built)
        first = self._job.diagnosis
        found = replace(
            found, error_type=first.error_type, error_message=first.error_message, failed_at=first.failed_at
        )
        found = replace(found, fixes=tuple(cell.fix for _, cell in built))
        return Result("untried", refutation, rediagnosed=(found, [recipe for recipe, _ in built]))
