"""From a training that raised nothing to its Diagnosis. It knows no shell."""

from __future__ import annotations

from copy import copy
from dataclasses import replace

from tfnbhelper._guard import skipped_on_error
from tfnbhelper.cells.damage import kernel_state
from tfnbhelper.model.diagnosis import Diagnosis
from tfnbhelper.model.message import sentences
from tfnbhelper.pipeline import Outcome, conclude, describe
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.registry import Rule, all_rules, rule_named
from tfnbhelper.rules.symptoms import plain_failure
from tfnbhelper.source.dataflow import Dataflow
from tfnbhelper.source.reach import reach
from tfnbhelper.source.refs import Ref
from tfnbhelper.source.units import bound_in

TRAINING_FAILED = "training-failed"
_HOLD_WEIGHTS = ("model", "layer", "variable", "symbolic", "optimizer")
_LOADS = {"load_model", "load_weights"}


def causes(training: Training) -> list[tuple[Rule, Finding]]:
    """Likeliest first: facts before suspicions, then by level, and then in the order of the flow.

    Where the fault went into the weights, its fixes start from new ones.
    """
    found: list[tuple[Rule, Finding]] = []
    for rule in all_rules():
        if not rule.examine:
            continue
        with skipped_on_error():
            for finding in rule.examine(training):
                anew = _made_anew(training) if _went_into_weights(finding) else []
                fixes = [replace(plan, again=(*plan.again, *anew)) for plan in finding.fixes if plan]
                found.append((rule, replace(finding, fixes=fixes)))
    # A rule's findings keep its own order, so the first stands for them all.
    places = {rule: _place_in_flow(training, finding.origin) for rule, finding in reversed(found)}
    return sorted(found, key=lambda pair: (pair[1].is_suspicion, pair[1].level, places[pair[0]], pair[0].kind))


def _place_in_flow(training: Training, origin: object) -> tuple[object, ...]:
    """The data comes before the model, its loss and its optimizer, and each in the order of the code."""
    if not isinstance(origin, Ref):
        return ()
    return origin in training.behind, origin.top.order, origin.span


def _made_anew(training: Training) -> list[str]:
    """The names whose weights the training spoiled. Parts that were trained or loaded before it are left alone."""
    history, statement = training.history, training.statement
    loading = [s for s in training.sources if reach(history, s).words & _LOADS]
    learned = {name for s in training.earlier_trainings + loading for name in s.effects.reads | s.effects.binds}
    used = Dataflow(history).reads(statement, late=True)
    names = used | (bound_in(training.sources) - learned)
    return [
        name
        for name in sorted(names - statement.effects.binds)
        if training.kind_named(name) in _HOLD_WEIGHTS
        and (name in used or training.variables[name].attribute("trainable").live is not False)
        and history.binder(name, statement.order)
    ]


def _went_into_weights(finding: Finding) -> bool:
    return finding.spoils_weights and not finding.rerun_from


def failed_training(training: Training) -> Diagnosis:
    """The symptom alone. Without one it is a stand-in, which the worker may replace."""
    wrong = plain_failure(training)
    found = describe(training, rule_named(TRAINING_FAILED) if wrong else None, Finding(sentences(wrong), None))
    return replace(found, failed_at=training.step.location)


def _card(training: Training, rule: Rule, finding: Finding) -> Outcome:
    case = copy(training)
    if finding.rerun_from:
        case.failing = finding.rerun_from.top
    if finding.spoils_weights:
        finding = replace(finding, summary=sentences(plain_failure(training), finding.summary))
    outcome = conclude(case, rule, finding)
    return replace(outcome, diagnosis=replace(outcome.diagnosis, failed_at=None))


def known_causes(training: Training) -> list[Outcome]:
    """Those that the kernel can be sure of by itself."""
    return [_card(training, rule, finding) for rule, finding in causes(training) if not finding.is_suspicion]


def first_card(training: Training) -> Outcome:
    """For a plain failure: the first certain fault that went into the weights, or else the symptom alone."""
    for rule, finding in causes(training):
        if not finding.is_suspicion and _went_into_weights(finding):
            return examination(training, _card(training, rule, finding))
    return examination(training)


def examination(training: Training, known: Outcome | None = None) -> Outcome:
    """The card with which the worker's repetition of a training starts."""
    outcome = known or Outcome(failed_training(training), training)
    return outcome if outcome.plans else replace(outcome, state=kernel_state(training))
