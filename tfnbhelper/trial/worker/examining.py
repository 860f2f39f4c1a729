"""Finds why a training went wrong, by experiment: it is repeated on one seed, without and with each edit."""

from __future__ import annotations

import ast
import math
import sys
from contextlib import suppress
from dataclasses import dataclass, replace

from tfnbhelper import pipeline, training_checks
from tfnbhelper.cells.costs import listed
from tfnbhelper.cells.planning import revised
from tfnbhelper.cells.revision import CannotBuild, Revision
from tfnbhelper.evidence.training import Observation
from tfnbhelper.model.diagnosis import Diagnosis
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.symptoms import comparison, helps, is_cured, plain_failure, symptom
from tfnbhelper.source.dataflow import Dataflow
from tfnbhelper.source.history import History
from tfnbhelper.source.units import Statement
from tfnbhelper.trial.confinement.vetting import unvetted
from tfnbhelper.trial.earlier import reached_by_edits
from tfnbhelper.trial.job import Result
from tfnbhelper.trial.replay_plan import ReplayPlan, is_quick
from tfnbhelper.trial.worker.bounds import BOUNDS
from tfnbhelper.trial.worker.observing import OBSERVER, Enough
from tfnbhelper.trial.worker.recorder import RECORDER
from tfnbhelper.trial.worker.replaying import Replayer, in_brief

_SHARE_FOR_A_RUN = 1 / 15
_SHARE_OF_TIME = 0.8
_AS_GOOD = 0.15
_WORTH_SHOWING = 0.05
_MOST_FIXES = 3
_MOST_COMBINED = 4


@dataclass(frozen=True)
class _Cause:
    diagnosis: Diagnosis
    recipes: list[FixPlan]
    is_suspicion: bool
    resumes_at: Statement


@dataclass(frozen=True)
class _Experiment:
    causes: tuple[_Cause, ...]
    recipe: FixPlan
    seen: Observation

    @property
    def skill(self) -> float:
        return self.seen.skill or 0


class Examination:
    def __init__(self, replayer: Replayer) -> None:
        self._replayer, self._job = replayer, replayer.job
        self._planned = Training(replayer.past, {}, replayer.failing)
        self._later = [replayer.past.cells[cell].statements[index] for cell, index in self._job.later]
        self._is_quick = is_quick(replayer.past, self._plan(replayer.past, set()).statements - {replayer.failing})
        self._before: Observation | None = None
        self._outcomes: dict[FixPlan, Observation | None] = {}
        self._failed_later: set[tuple[int, ...]] = set()
        self._obstacle, self._longest_run, self._ran, self._left_out = "", 0.0, 0, 0

    def _plan(self, source: History, by_value: set[str]) -> ReplayPlan:
        last = (self._later or [self._replayer.failing])[-1]
        places = {statement.order[:2] for statement in (self._replayer.failing, *self._later)}
        wanted = [s for unit in source.cells for s in source.statements(unit) if s.order[:2] in places]
        return ReplayPlan(source, last, self._job.state.names, by_value).including(wanted)

    def _by_value(self, source: History, again: tuple[str, ...]) -> set[str]:
        if self._is_quick:
            return {name for name in self._job.parcels if not source.binder(name)}
        made_later = {name for s in (self._replayer.failing, *self._later) for name in s.effects.writes}
        changed = reached_by_edits(source, self._replayer.failing.order)[1] if isinstance(source, Revision) else set()
        return self._job.parcels.keys() - changed - made_later - set(again)

    def _run(self, source: History, again: tuple[str, ...] = ()) -> Observation | None:
        replayer, before = self._replayer, self._before
        plan = self._plan(source, self._by_value(source, again))
        if not self._job.may_run_anything and before and unvetted(source, plan.statements):
            return None
        replayer.session.empty()
        sys.modules["tensorflow"].keras.utils.set_random_seed(0)
        seconds = self._job.limits.seconds * _SHARE_FOR_A_RUN
        steps = before.steps if before and before.is_cut_short else math.inf
        is_repeated = bool(self._planned.step.enclosing(ast.For, ast.While) or hasattr(replayer.failing.node, "body"))
        OBSERVER.begin(seconds * (2 if steps < math.inf else 1), steps, self._job.curve.is_not_finite, is_repeated)
        with replayer.guards.overlay.apart():
            has_run = all(self._take(step, source) for step in plan.steps())
            seen = OBSERVER.end(before.task if before else None)
        return seen if has_run else None

    def _take(self, step: Statement | str, source: History) -> bool:
        replayer, place = self._replayer, self._replayer.failing.order[:2]
        if isinstance(step, str):
            replayer.set(step)
            return True
        BOUNDS.begin(0, grace=0 if step.effects.trains else 0.2)
        if step.order[:2] == place and Dataflow(source).trains(step):
            with OBSERVER.training(self._planned.is_loop):
                error = replayer.run(step, source)
        else:
            error = replayer.run(step, source)
        if not error or isinstance(error, Enough) or not step.finished:
            return True
        if step.order[:2] > place and not self._before:  # it may need all the epochs, or finite predictions
            self._failed_later.add(step.order[:2])
        self._obstacle = replayer.obstacle(error) or f"its replay stopped with {in_brief(error)}"
        return step.order[:2] in self._failed_later

    def _observe(self) -> Observation | None:
        """The first run is recorded. Code that needs AutoGraph can be recorded only in part."""
        for converts in (False, True):
            RECORDER.begin(self._replayer.past, converts)
            try:
                seen = self._run(self._replayer.past)
            finally:
                RECORDER.end()
            if seen or self._replayer.share_of_time_used > 0.3:
                return seen
        return None

    def result(self) -> Result:
        replayer = self._replayer
        if not (before := self._observe()):
            return Result("untried", self._obstacle or "its replay took no step")
        self._before, self._longest_run = before, replayer.share_of_time_used / 2
        training = Training(replayer.past, replayer.session.namespace, replayer.failing, before, self._job.curve)
        wrong, failed = (
            symptom(training),
            training_checks.failed_training(training) if plain_failure(training) else None,
        )
        # An experiment empties the namespace, so all that reads it comes first.
        causes = [
            _Cause(
                pipeline.describe(training, rule, finding),
                [pipeline.completed(training, recipe) for recipe in finding.fixes if recipe],
                finding.is_suspicion,
                finding.rerun_from.top if finding.rerun_from else replayer.failing,
            )
            for rule, finding in training_checks.causes(training)
            if wrong or not finding.is_suspicion
        ]
        facts = [cause for cause in causes if not cause.is_suspicion]
        proved = self._proved(causes) if wrong else []
        if proved:
            return self._card(proved, facts, wrong)
        if facts:
            found = replace(
                facts[0].diagnosis, summary=f"{failed.summary if failed else ''} {facts[0].diagnosis.summary}".strip()
            )
            return self._settled(found, self._with_gain(facts[0]), facts[0], facts[1:])
        if failed:
            found = replace(failed, summary=f"{failed.summary} {self._experiments_in_words()}".strip())
            return Result("untried", "", rediagnosed=(found, []))
        return Result("untried", "", examined=self._in_words(before, wrong))

    def _with_gain(self, fact: _Cause) -> list[FixPlan]:
        """A fault that is certain needs no proof, but a gain is worth showing."""
        assert self._before
        trains_again = bool(fact.recipes and fact.recipes[0].again and self._before.scores)
        tried = self._experiment((fact,), fact.recipes[0]) if trains_again else None
        if not tried or tried.skill < (self._before.skill or 0) + _WORTH_SHOWING:
            return fact.recipes
        return [replace(tried.recipe, proof=comparison(self._before, tried.seen)), *fact.recipes[1:]]

    def _experiment(self, causes: tuple[_Cause, ...], recipe: FixPlan) -> _Experiment | None:
        replayer, began = self._replayer, self._replayer.share_of_time_used
        if seen := self._outcomes.get(recipe):
            return _Experiment(causes, recipe, seen)
        if began + self._longest_run > _SHARE_OF_TIME:
            self._left_out += 1
            return None
        with suppress(CannotBuild):
            source = revised(self._job.history(), recipe.edits)
            with replayer.guards.overlay.apart(), replayer.session.files_rewritten(source.rewrites):
                seen = self._run(source, recipe.again)
            self._ran, self._longest_run = self._ran + 1, max(self._longest_run, replayer.share_of_time_used - began)
            self._outcomes[recipe] = seen
            return _Experiment(causes, recipe, seen) if seen else None
        return None

    def _proved(self, causes: list[_Cause]) -> list[_Experiment]:
        """The edits that help, best first. Causes come in the order of their likelihood, and a cure ends the search."""
        assert self._before
        tried: list[_Experiment] = []
        for cause in causes:
            for recipe in cause.recipes:
                if experiment := self._experiment((cause,), recipe):
                    tried.append(experiment)
                    if helps(self._before, experiment.seen) and is_cured(experiment.seen):
                        return self._ranked(tried)
        return self._ranked([*tried, *self._combined(tried)])

    def _ranked(self, tried: list[_Experiment]) -> list[_Experiment]:
        assert self._before
        helping = [experiment for experiment in tried if helps(self._before, experiment.seen)]
        best = max((experiment.skill for experiment in helping), default=0)
        return sorted(helping, key=lambda experiment: experiment.skill < best - _AS_GOOD)

    def _combined(self, tried: list[_Experiment]) -> list[_Experiment]:
        """One fault may hide another, so the likeliest edit is tried together with each of the others."""
        assert self._before
        ranked = self._ranked(tried)
        best_of_each = {id(e.causes[0]): e for e in sorted(tried, key=lambda e: e.skill)}
        singles = [e for e in tried if e is best_of_each[id(e.causes[0])]]
        lead = next(iter([e for e in singles if not e.causes[0].is_suspicion] or ranked or singles), None)
        found = []
        for other in [e for e in singles if e is not lead][:_MOST_COMBINED] if lead else ():
            assert lead
            both = self._experiment((*lead.causes, *other.causes), _joined(lead.recipe, other.recipe))
            if (
                both
                and helps(lead.seen, both.seen)
                and (helps(other.seen, both.seen) or not other.causes[0].is_suspicion)
            ):
                found.append(lead := both)
                if is_cured(both.seen):
                    break
        return found

    def _card(self, proved: list[_Experiment], facts: list[_Cause], wrong: str) -> Result:
        assert self._before
        causes = proved[0].causes
        summary = " ".join([wrong, *(cause.diagnosis.summary for cause in causes)])
        recipes = [
            replace(experiment.recipe, proof=comparison(self._before, experiment.seen))
            for experiment in proved[:_MOST_FIXES]
            if experiment.causes[0].resumes_at is causes[0].resumes_at
        ]
        others = [fact for fact in facts if not any(fact is cause for cause in causes)]
        first = min(causes, key=lambda cause: cause.resumes_at.order)
        return self._settled(replace(causes[0].diagnosis, summary=summary), recipes, first, others)

    def _settled(self, found: Diagnosis, recipes: list[FixPlan], cause: _Cause, others: list[_Cause]) -> Result:
        self._replayer.failing = cause.resumes_at
        built = []
        for recipe in recipes:
            with suppress(CannotBuild):
                built.append((recipe, self._replayer.build(recipe).fix))
        related = tuple(replace(other.diagnosis, failed_at=None) for other in others)
        found = replace(found, fixes=tuple(fix for _, fix in built), related=related, failed_at=None)
        rediagnosed = found, [recipe for recipe, _ in built]
        return Result(
            "untried", "another edit helps more", rediagnosed=rediagnosed, resumes_at=cause.resumes_at.order[:2]
        )

    def _experiments_in_words(self) -> str:
        ran = (
            f"None of the {self._ran} edits that were tried helps."
            if self._ran > 1
            else "The one edit that was tried does not help."
        )
        return " ".join(
            [ran] * bool(self._ran) + [f"There was no time to try {self._left_out} more."] * bool(self._left_out)
        )

    def _in_words(self, seen: Observation, wrong: str) -> str:
        scores = [f"{split} {score.name} {score.shown:.2f}" for split, score in seen.scores.items()]
        reached = listed(scores) if scores else f"a loss of {seen.last_loss:.3g}; its outputs could not be scored"
        extent = "the first " * seen.is_cut_short + f"{seen.steps} step" + "s" * (seen.steps > 1)
        return " ".join(
            filter(None, [f"was repeated for {extent}, to {reached}.", wrong, self._experiments_in_words()])
        )


def _joined(first: FixPlan, second: FixPlan) -> FixPlan:
    return FixPlan(
        f"{first.title}, and {second.title[0].lower()}{second.title[1:]}",
        tuple(dict.fromkeys([*first.edits, *second.edits])),
        " ".join(dict.fromkeys(filter(None, [first.consequence, second.consequence]))) or None,
        tuple(dict.fromkeys([*first.again, *second.again])),
        choice=first.choice or second.choice,
    )
