"""One attempt: bring the failure about again, run the corrected cell in that state, and give a verdict."""

from __future__ import annotations

import math
import re
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfnbhelper import pipeline
from tfnbhelper.cells.builder import Cell
from tfnbhelper.cells.combining import combine
from tfnbhelper.cells.costs import listed
from tfnbhelper.cells.keeping import may_alter_network
from tfnbhelper.cells.planning import revised
from tfnbhelper.cells.revision import CannotBuild
from tfnbhelper.evidence.messages import gist, message_of
from tfnbhelper.evidence.values import Value
from tfnbhelper.model.diagnosis import UNKNOWN, Fix
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.source.history import History
from tfnbhelper.source.reach import reach
from tfnbhelper.source.units import Statement
from tfnbhelper.trial.confinement.guards import Guards
from tfnbhelper.trial.confinement.redirects import patch
from tfnbhelper.trial.earlier import is_superseded, reached_by_edits
from tfnbhelper.trial.job import Attempt, Result
from tfnbhelper.trial.replay_plan import ReplayPlan
from tfnbhelper.trial.worker.bounds import BOUNDS
from tfnbhelper.trial.worker.comparing import Timing, compared, timed
from tfnbhelper.trial.worker.devices import DEVICES
from tfnbhelper.trial.worker.examining import Examination
from tfnbhelper.trial.worker.file_effects import file_effects
from tfnbhelper.trial.worker.following import follow
from tfnbhelper.trial.worker.investigating import Investigation
from tfnbhelper.trial.worker.losses import Losses
from tfnbhelper.trial.worker.meaning import MEANING
from tfnbhelper.trial.worker.observing import OBSERVER
from tfnbhelper.trial.worker.recorder import RECORDER
from tfnbhelper.trial.worker.rehearsing import rehearse, run_alone
from tfnbhelper.trial.worker.replaying import Replayer, in_brief, signature_of
from tfnbhelper.trial.worker.session import Session
from tfnbhelper.trial.worker.watching import Watcher

_MOST_FURTHER_FIXES = 2
_ERRANDS = {"rehearsal": rehearse, "alone": run_alone, "flow": follow}
_prepared: list[Any] = []


def _filter_own_frames() -> None:
    """Keras keeps a traceback's deepest frame only if it keeps no other, and our patches must not take its place."""
    own = str(Path(__file__).parents[1])
    for name, module in list(sys.modules.items()):
        if name.endswith(".traceback_utils"):
            patch(module, "include_frame", lambda original, file: not file.startswith(own) and original(file))


def judge(attempt: Attempt, guards: Guards) -> Result:
    if tf := sys.modules.get("tensorflow"):
        if not _prepared:
            _prepared.append(tf)
            BOUNDS.install(tf)
            MEANING.install(tf)
            DEVICES.install()
            RECORDER.install(tf)
            OBSERVER.install(tf)
            _filter_own_frames()
            tf.config.set_visible_devices([], "GPU")
        else:
            tf.keras.backend.clear_session()
    DEVICES.xla, BOUNDS.needs_graph, BOUNDS.ran_eagerly = attempt.job.xla, attempt.job.needs_graph, False
    session = Session(guards, attempt.job.folder, attempt.job.path)
    try:
        replayer = Replayer(attempt, session, guards)
        if attempt.fix:
            return _Trial(replayer, attempt.fix).judge()
        if errand := _ERRANDS.get(attempt.job.wanted or ""):
            return errand(replayer)
        return (Examination if attempt.job.wanted == "training" else Investigation)(replayer).result()
    finally:
        session.close()


def is_pristine() -> bool:
    """Whether the user's code left TensorFlow's global switches alone, so that the worker can be used again."""
    tf = sys.modules.get("tensorflow")
    if not tf:
        return True
    eager = tf.executing_eagerly() and not tf.config.functions_run_eagerly()
    backend = tf.keras.backend
    usual = (backend.floatx(), tf.keras.mixed_precision.global_policy().name, backend.image_data_format())
    return bool(eager) and usual == ("float32", "float32", "channels_last") and not hasattr(tf.Tensor, "astype")


class _Trial:
    def __init__(self, replayer: Replayer, fix: Fix) -> None:
        self._replayer, self._fix = replayer, fix
        self._attempt, self._job = replayer.attempt, replayer.job
        self._session, self._guards = replayer.session, replayer.guards
        self._past, self._history, self._failing, self._cell = (
            replayer.past,
            replayer.history,
            replayer.failing,
            replayer.cell,
        )

    def judge(self) -> Result:
        # A failure in a model's first trace does damage that one in a later trace does not.
        was_traced = bool(self._job.state.failed_models - self._job.state.never_stepped)
        error = self._replayer.fail_again(self._job.parcels, was_traced)
        if isinstance(error, Result):
            return error
        if not self._job.compares:
            return self._try(self._fix, signature_of(error))
        before = self._timed(self._failing)
        result = self._try(self._fix, signature_of(error))
        if result.verdict != "passed":
            return result
        return compared(before, self._timed(self._cell.statements[-self._left_after_failing() - 1]))

    def _left_after_failing(self) -> int:
        return len(self._failing.unit.statements) - self._failing.order[1] - 1

    def _timed(self, statement: Statement) -> Timing:
        return timed(lambda: self._replayer.run(statement), self._session.namespace, statement.effects.binds)

    def _built(self, number: int, recipe: FixPlan) -> Fix | None:
        try:
            return self._replayer.build(recipe, number).fix
        except CannotBuild:
            return None

    def _try(self, fix: Fix, original: str) -> Result:
        recipe, namespace = self._attempt.recipe, self._session.namespace
        built = self._replayer.build(recipe) if recipe else None
        self._session.rewrites = fix.rewrites
        may_drop = bool(recipe and recipe.consequence)
        self._session.watched[self._cell] = Watcher(self._history, self._cell, may_drop, self._past)
        losses = Losses(namespace, built.plan, fix.consequence, set(self._replayer.cut)) if built else None
        tail = self._cell.statements[-len(built.plan.selection.tail) :] if built else []
        # A fix that failed on the sample must get through all of the data, not just its start.
        BOUNDS.begin(math.inf if self._attempt.whole else BOUNDS.ticks + 1)
        MEANING.begin()
        self._guards.overlay.observe()
        before, error = dict(namespace), None
        for statement in self._cell.statements:
            if losses and [statement] == tail[:1]:
                losses.reached_failing_line()
            if error := self._replayer.run(statement):
                break
        changes = self._guards.overlay.changes
        changes.overwritten -= {rewrite.file for rewrite in fix.rewrites}
        seen = losses.sentences(file_effects(changes, self._job.folder)) if losses else ""
        result = self._stopped(fix, built, original, statement, error) if error else self._completed(before, built)
        return replace(result, losses=seen)

    def _stopped(
        self, fix: Fix, built: Cell | None, original: str, statement: Statement, error: BaseException
    ) -> Result:
        recipe = self._attempt.recipe
        if obstacle := self._replayer.obstacle(error):
            return Result("untried", obstacle)
        if self._replayer.cut and self._replayer.has_whole:
            return self._replayer.untried("it failed on part of the data")
        note = f"it failed with {in_brief(error)}"
        sizes = {str(size) for rows in self._replayer.cut.values() for size in rows}
        if sizes & set(re.findall(r"\d+", gist(message_of(error)))):
            return Result("untried", "it needs the whole of the data")
        if not built or not recipe:
            return Result("withdrawn", note)
        left = len(self._cell.statements) - statement.order[1] - 1
        beyond = left < self._left_after_failing()
        self._cell.stopped_at = statement.start
        outcome = pipeline.judge(
            self._replayer.case(error, History(self._history.cells, starred=self._job.starred), statement)
        )
        if not outcome or outcome.diagnosis.kind == UNKNOWN:
            further = f"it gets past the error, then stops with {in_brief(error)}"
            return Result("untried", further) if beyond else Result("withdrawn", note)
        found = outcome.diagnosis
        written = {line.strip() for r in fix.rewrites for line in set(r.after.split("\n")) - set(r.before.split("\n"))}
        same = signature_of(error) == original
        blames_fix = bool(found.origin and found.origin.code in written)
        own_doing = blames_fix and (found.kind == self._job.diagnosis.kind or outcome.only_on_some_data)
        if not beyond and (own_doing or (same and found.origin == self._job.diagnosis.origin)):
            return Result("withdrawn", note)
        longer = []
        for second in outcome.recipes[:_MOST_FURTHER_FIXES]:
            with suppress(CannotBuild):
                both = combine(self._past, recipe, built, self._cell, second)
                longer += [(made, both)] if (made := self._built(fix.number, both)) else []
        doubtful = not beyond and (same or blames_fix)
        return Result(
            "withdrawn" if doubtful else "untried",
            note if doubtful else f"it meets another fault: {found.summary}",
            longer,
        )

    def _completed(self, before: dict[str, Any], built: Cell | None) -> Result:
        namespace = self._session.namespace
        new = {name: Value.of(obj) for name, obj in namespace.items() if before.get(name) is not obj}
        losses = [value for name, value in new.items() if re.search("loss|cost", name, re.I)]
        models = [obj for obj in namespace.values() if Value.of(obj).kind == "model"]
        weights = [Value.of(w) for model in models for w in model.trainable_weights[-2:]]
        numbers = [Value.of([v.live]) if v.kind == "number" else v for v in (*losses, *weights)]
        MEANING.finish(takes_steps=any(reach(self._history, s).trains for s in self._cell.statements))
        if MEANING.objection:
            return Result("withdrawn", MEANING.objection)
        if not math.isfinite(BOUNDS.loss or 0) or any(
            value.statistics.numbers.not_finite for value in numbers if value.statistics
        ):
            return Result("withdrawn", "the loss is not finite")
        if MEANING.on_one_sample and built and may_alter_network(built.plan.selection):
            return Result("untried", "it runs, but fits the model to a single sample")
        if MEANING.doubt:
            return Result("untried", MEANING.doubt)
        note = "the cell ran"
        if BOUNDS.steps:
            note = f"{BOUNDS.steps} steps ran" if BOUNDS.steps > 1 else "1 step ran"
        elif BOUNDS.cut_short:
            note = f"{BOUNDS.passes} passes of its loops ran"
        note += "" if BOUNDS.loss is None else f", loss {BOUNDS.loss:.3g}"
        kept, rows = max(self._replayer.cut.values(), key=lambda pair: pair[1], default=(0, 0))
        note += ", eagerly on 2 rows" if BOUNDS.few_rows else f", on {kept:,} of {rows:,} rows" if rows else ""
        checked = list(MEANING.checked)
        if built and not self._job.compares:
            broken, has_run = self._earlier_code(built)
            if broken:
                return broken
            checked += ["the earlier code still runs"] * has_run
        return Result("passed", note + (f"; checked that {listed(checked)}" if checked else ""))

    def _earlier_code(self, built: Cell) -> tuple[Result | None, bool]:
        """How the edits break what ran before, if they do, and whether any such code was seen to run."""
        assert self._attempt.recipe
        job, source = self._job, revised(self._past, self._attempt.recipe.edits)
        due, changed = reached_by_edits(source, built.plan.selection.start)
        ran = {(s.order[:2], s.code) for s in built.plan.selection.chosen}
        due = [s for s in due if (s.order[:2], s.code) not in ran]
        if not due or self._replayer.share_of_time_used > 1 / 3:
            return None, False

        def replay(history: History, statements: list[Statement]) -> tuple[Statement, BaseException] | None:
            self._session.empty()
            plan = ReplayPlan(history, self._failing, job.state.names, job.parcels.keys() - changed)
            return self._replayer.replay(plan.including(statements))

        if not (stopped := replay(source, due)):
            return None, True
        statement, error = stopped
        as_it_was = source.replaced(statement) or statement
        if self._replayer.obstacle(error) or as_it_was in source.changed or replay(self._past, [as_it_was]):
            return None, False  # it cannot run here without the edits either
        place = as_it_was.unit.location(as_it_was.line)
        if is_superseded(self._past, as_it_was, self._failing.order, job.state.names):
            return Result("untried", f"it runs, but {place}, whose model has since been replaced, then fails"), False
        return Result("withdrawn", f"{place}, which ran before, then fails with {in_brief(error)}"), False
