"""The inputs and the labels have different numbers of samples.

The first axis of every array counts the samples, and must be the same for all. The usual causes are a
reshape that merged samples with features, labels from another split, `train_test_split` unpacked in the wrong
order, and samples on the last axis.

Advice: Give each array one row for each sample. Check the order of train_test_split's results, and add a batch axis
to a single sample.

Before:
    x_train, y_train, x_test, y_test = train_test_split(x, y)

After:
    x_train, x_test, y_train, y_test = train_test_split(x, y)
"""

from __future__ import annotations

import ast
import re
from dataclasses import replace

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import count, mark
from tfnbhelper.proposals.changes import Change, change_data, transpose
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.mismatches.reading import mismatch_of
from tfnbhelper.proposals.mismatches.samples import counts_samples, differing_samples
from tfnbhelper.proposals.operators import siblings
from tfnbhelper.proposals.search import first_guess
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind, lineage
from tfnbhelper.source.origins import aliases, definition


def _split_order(x: Data, y: Data) -> Finding | None:
    a, b = (definition(aliases(d.ref)[-1]) if d.ref else None for d in (x, y))
    if not a or not b or not a.value or a.value != b.value or a.value.last_identifier != "train_test_split":
        return None
    names = a.target.parent.items
    if (
        len(names) != 4
        or abs(names.index(a.target) - names.index(b.target)) == 2
        or names.index(b.target) - names.index(a.target) != 1
    ):
        return None
    summary = say(
        "train_test_split returns both parts of its first array first, so {y} holds inputs, not labels.", y=y.label
    )
    changes = edits.replace(names[1], names[2].text) + edits.replace(names[2], names[1].text)
    return Finding(summary, a.target, fixes=[fix("Unpack in the order that it returns", changes)])


def _regrouped(case: Case, wrong: Data, right: Data) -> Finding | None:
    if not wrong.ref or not wrong.shape or not right.shape or not (rows := right.shape[0]):
        return None
    size, call = count(wrong.shape) or 0, next(reversed(calls_behind(wrong.ref, "reshape", "flatten", "ravel")), None)
    if len(wrong.shape) > 1 and wrong.shape[-1] == rows and not call:
        order = (len(wrong.shape) - 1, *range(len(wrong.shape) - 1))
        summary = say(
            "{data} has its {rows} samples on the last axis, but they must be on the first.",
            data=wrong.label,
            rows=rows,
        )
        return Finding(
            summary,
            wrong.origin,
            fixes=[fix("Put the samples first", change_data(case, wrong, transpose(order)))],
        )
    if not call or size % rows:
        return None
    inputs = case.run.model.inputs if case.run and wrong.role == "x" else []
    sample = (inputs[0].shape or ())[1:] if inputs else ()
    sample = sample if count(sample) == size // rows else (size // rows,)
    summary = say(
        "{call} turns {rows} samples into {now}, so they no longer match {right}.",
        call=call,
        rows=rows,
        now=wrong.shape[0],
        right=right.label,
    )
    undo = Change(f"{{np}}.reshape({{}}, {(-1, *sample)})", f"{{tf}}.reshape({{}}, {(-1, *sample)})")
    return Finding(
        summary,
        call,
        fixes=[fix(say("Give each sample its {size} values again", size=size // rows), change_data(case, wrong, undo))],
    )


def _masked_one_hot(case: Case, labels: Data) -> Finding | None:
    for ref in reversed(lineage(labels.ref)) if labels.ref else []:
        source, mask = ref.child("value"), ref.child("slice")
        value = case.value(source) if mask and isinstance(mask.node, (ast.Compare, ast.BinOp)) else None
        found = definition(source) if source else None
        if (
            source
            and mask
            and found
            and value
            and value.statistics
            and value.statistics.one_hot
            and mask.mentions(source.text)
        ):
            summary = say(
                "{name} had been replaced by one-hot rows, so {pick} picks single entries instead of samples.",
                name=source,
                pick=ref,
            )
            changes = [
                e
                for use in ref.walk(ast.Name)
                if use.name == source.name
                for e in edits.wrap(use, "", ".argmax(axis=1)")
            ]
            return Finding(summary, found.target, fixes=[fix("Select by the class ids", changes)])
    return None


def find(case: Case) -> Finding | None:
    pair, mismatch = differing_samples(case), mismatch_of(case)
    if not pair or not mismatch:
        sizes = list(dict.fromkeys(re.findall(r"\d+", case.message.partition("sizes")[2])))[:4]
        summary = say("The arrays have different numbers of samples: {sizes}.", sizes=sizes)
        return Finding(summary, None) if sizes and counts_samples(case) else None
    x, y = pair
    long, short = sorted(pair, key=lambda data: -((data.shape or (0,))[0] or 0))
    slip = first_guess(case, mismatch, siblings.use_other_split)
    found = _split_order(x, y) or (slip if slip.fixes else None) or _masked_one_hot(case, y)
    found = found or _regrouped(case, long, short) or _regrouped(case, short, long)
    made = max(filter(None, (x.origin, y.origin)), key=lambda ref: (ref.top.order, ref.span), default=None)
    shown = [
        mark(tensor(x.label, x.value), 0, remark="the numbers of samples differ"),
        mark(tensor(y.label, y.value), 0),
    ]
    return replace(found or Finding(mismatch.sentence, made), tensors=shown)
