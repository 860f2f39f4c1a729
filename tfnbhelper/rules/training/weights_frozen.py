"""Layers that have learned nothing yet are frozen, or are left out of the step.

`trainable = False` on a model freezes all that is in it, a new head too.

Advice: Freeze only the pretrained part, and compile after that.

Before:
    model.trainable = False

After:
    base.trainable = False
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfnbhelper.evidence.training import Observation
from tfnbhelper.library.calls import argument, calls_among
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.heads import head_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, fix
from tfnbhelper.rules.training._model import pretrained_bases, suspicion
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref


def _switches(training: Training) -> list[Ref]:
    """Each False that is given to `trainable`."""
    stores = [ref for ref in training.relevant_nodes(ast.Attribute) if ref.is_store and ref.word == "trainable"]
    unlearned = [call for call in training.making if not argument(call, "weights", "embeddings_initializer")]
    given = [store.parent.value for store in stores] + [argument(call, "trainable") for call in unlearned]
    return [ref for ref in given if ref and resolve(ref).literal is False and ref.top.order <= training.statement.order]


def _left_out(training: Training, seen: Observation) -> Iterator[Finding]:
    for call, model in training.model_calls.items():
        if model.trainable_weights and not seen.differentiates(model):
            sources, name = training.step.args[1], call.func
            places = [ref for ref in sources.scope.walk(ast.expr) if ref.text == sources.text and not ref.is_store]
            changes = edits.fill(places, f"{{}} + {name.text}.trainable_variables")
            summary = say("The weights of {model} are not among those that the step changes.", model=name)
            yield suspicion(
                summary, sources, fix(say("Train {model} too", model=name), changes, does=Action.SET_ARGUMENT)
            )


def _frozen_for_another_model(steps: list[Ref], critic: Ref, switch: Ref) -> Finding:
    """The critic of a GAN. Keras 3 reads `trainable` at the first step, and not at `compile`."""
    changes = edits.insert_before(steps[0], f"{critic.text}.trainable = True")
    changes += edits.insert_after(steps[-1], f"{critic.text}.trainable = False")
    unfrozen = fix(say("Unfreeze {model} for its own steps", model=critic), changes, does=Action.ADD_STEP)
    summary = say("{statement} freezes it for its own steps too.", statement=switch.statement)
    return Finding(summary, switch, fixes=[unfrozen])


def _frozen(training: Training, switches: list[Ref], is_pretrained: bool) -> Finding:
    last, model = switches[-1], training.step.receiver
    if is_pretrained and model and head_of(training) and not last.function:
        changes = edits.insert_after(last.scope, f"{model.text}.layers[-1].trainable = True")
    else:
        changes = edits.replace(switches, "True")
    summary = say("{statement} freezes weights that have yet to learn.", statement=last.enclosing(ast.Call, ast.stmt))
    thawed = fix(say("Let them learn"), changes, does=Action.SET_ARGUMENT)
    return Finding(summary, last, fixes=[thawed], is_suspicion=not training.curve.has_nothing_to_train)


def examine(training: Training) -> Iterator[Finding]:
    switches = _switches(training)
    futile = training.futile_steps
    seen = training.seen
    trained = {call.owner.text for call in calls_among(training.later_calls, ".train_on_batch")}
    if switches and futile and futile[0].receiver and len(trained) > 1:
        yield _frozen_for_another_model(futile, futile[0].receiver, switches[-1])
        return
    loads = training.all_calls("load_model", "load_weights", "set_weights", "KerasLayer")
    if not (loads or pretrained_bases(training) or training.earlier_trainings):
        if switches:
            yield _frozen(training, switches, is_pretrained=False)
        if seen and not seen.is_adversarial:
            yield from _left_out(training, seen)
    elif switches and training.curve.has_nothing_to_train:
        yield _frozen(training, switches[-1:], is_pretrained=True)
