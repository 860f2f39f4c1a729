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

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.heads import head_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits
from tfnbhelper.source.origins import dotted_name, resolve
from tfnbhelper.source.refs import Ref

PRIORITY = 1


def _switches(training: Training) -> list[Ref]:
    """Each False that is given to `trainable`."""
    stored = [
        r.child("value")
        for r in training.relevant_nodes(ast.Assign)
        if r.children("targets")[0].last_identifier == "trainable"
    ]
    passed = [c.arg(None, "trainable") for c in training.making if not c.arg(None, "weights", "embeddings_initializer")]
    return [
        ref
        for ref in (*stored, *passed)
        if ref and resolve(ref).literal is False and ref.top.order <= training.statement.order
    ]


def _is_pretrained(training: Training) -> bool:
    bases = [call for call in training.making if "applications" in dotted_name(call)]
    has_weights = any(not (w := call.arg(1, "weights")) or resolve(w).text != "None" for call in bases)
    loads = training.all_calls("load_model", "load_weights", "set_weights", "KerasLayer")
    return bool(has_weights or loads or training.earlier_trainings)


def _left_out(training: Training) -> Iterator[Finding]:
    seen, sources = training.seen, training.step.arg(1, "sources")
    for call in training.model_calls if seen and sources and not seen.is_adversarial else ():
        model, name = training.model_at(call.child("func")), call.child("func")
        if seen and sources and name and model and model.trainable_weights and not seen.differentiates(model):
            same = [r for r in sources.scope.walk(type(sources.node)) if r.text == sources.text and not r.is_store]
            places = [resolve(sources)] if sources.name and resolve(sources) != sources else same
            changes = [edit for ref in places for edit in edits.fill(ref, f"{{}} + {name.text}.trainable_variables")]
            summary = say("The weights of {model} are not among those that the step changes.", model=name)
            yield Finding(summary, places[0], fixes=[fix(f"Train {name.text} too", changes)], is_suspicion=True)


def _frozen_for_another_model(training: Training, switch: Ref) -> Finding:
    """The critic of a GAN. Keras 3 reads `trainable` at the first step, and not at `compile`."""
    steps, name = training.futile_steps, training.futile_steps[0].receiver
    assert name
    changes = edits.insert_before(steps[0], f"{name.text}.trainable = True")
    changes += edits.insert_after(steps[-1], f"{name.text}.trainable = False")
    summary = say("{statement} freezes it for its own steps too.", statement=switch.statement)
    return Finding(summary, switch, fixes=[fix(f"Unfreeze {name.text} for its own steps", changes)])


def examine(training: Training) -> Iterator[Finding]:
    if (
        training.futile_steps
        and _switches(training)
        and len({c.text.partition("(")[0] for c in training.later_calls if c.last_identifier == "train_on_batch"}) > 1
    ):
        yield _frozen_for_another_model(training, _switches(training)[-1])
        return
    switches, has_nothing = _switches(training), training.curve.has_nothing_to_train
    is_pretrained = _is_pretrained(training)
    if switches and (has_nothing or not is_pretrained):
        thawed = switches[-1:] if is_pretrained else switches
        changes = [edit for ref in thawed for edit in edits.replace(ref, "True")]
        head = head_of(training)
        if is_pretrained and head and training.step.receiver and not thawed[0].function:
            last = f"{training.step.receiver.text}.layers[-1].trainable = True"
            changes = edits.insert_after(thawed[0].at(thawed[0].top.node), last)
        summary = say(
            "{statement} freezes weights that have yet to learn.",
            statement=thawed[-1].enclosing(ast.Call) or thawed[-1].statement,
        )
        yield Finding(summary, thawed[-1], fixes=[fix("Let them learn", changes)], is_suspicion=not has_nothing)
    yield from () if is_pretrained else _left_out(training)
