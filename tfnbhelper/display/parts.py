"""The pieces of a card that its text and HTML forms share."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from tfnbhelper.display.language import JOINTS, Translate
from tfnbhelper.model.diagnosis import TRYING, UNKNOWN, Diagnosis, Fix, Location, TensorInfo
from tfnbhelper.model.views import Table

MOST_TENSORS = 8
PROVISIONAL = "The code is being replayed, which may still give a better cause and fix."
IF_NOTHING_COMES = "%tfnb shows the result"
UNHEARD = "the result did not reach this page; %tfnb shows it while the kernel runs"
COPIED = "Copied. Paste it into a new cell."
SELECTED = "The cell is selected. Copy it with Ctrl+C."
# The plugin has these too, for cards that were saved without them.
BUTTON_WORDS = {
    "inserted": "Inserted below. Run it when you are ready.",
    "changed": "Changed {cells}. {next} Undo Cell Operation (Z) takes it back.",
    "rerun": "Run {cells} again, in that order.",
    "restart": "Restart the kernel and run all cells.",
    "edited": "Nothing was changed, because {cells} was edited or removed after it ran.",
    "gone": "Inserted below, but the kernel that held its values is gone.",
    "instead": "Use Fix in place instead, then run the notebook from the top.",
    "above": "The kernel is new, so run the cells above first.",
    "locked": "Nothing was changed, because {cells} is locked against editing.",
    "closed": "Closed, because fix {number} is in place. Take that back to use this one.",
    "rival": "Nothing was changed, because the cell of fix {number} is in the notebook. Delete that first.",
    "reverted": "Its change to {cells} was taken back.",
    "remains": "Its change is still in {cells}. Take it out before you go on.",
    "stray": "Delete the cell that was inserted for it.",
}
_MOST_DIFF_LINES = 8
_KEPT_TOGETHER = re.compile(r"\([\d, None?]*\)( ×\d+)?| line \d")


@dataclass(frozen=True)
class ShapeRow:
    """`sizes` has one text for each column, empty where the tensor has no axis. None is an unknown rank."""

    info: TensorInfo
    sizes: list[str] | None

    @property
    def about(self) -> str:
        return ", ".join(filter(None, [self.info.dtype, self.info.detail]))


def shape_rows(tensors: Sequence[TensorInfo]) -> list[ShapeRow]:
    width = max((len(t.shape or ()) + len(t.gaps) for t in tensors), default=0)
    rows = []
    for info in tensors:
        sizes = [str(size) for size in info.shape or ()]
        for gap in sorted(info.gaps):
            sizes.insert(gap, "")
        rows.append(ShapeRow(info, None if info.shape is None else sizes + [""] * (width - len(sizes))))
    return rows


def places(diagnosis: Diagnosis) -> list[tuple[str, Location]]:
    origin, failed = diagnosis.origin, diagnosis.failed_at
    first = "Made" if diagnosis.kind == UNKNOWN else "Cause"
    labelled = [(first, origin)] if origin == failed else [(first, origin), ("Failed", failed)]
    return [(label, place) for label, place in labelled if place]


def place_text(place: Location, _: Translate = str) -> str:
    """A file's name is not for the catalogue, so the number is put in afterwards."""
    return f"{place.unit} " + _("line N").replace("N", str(place.line))


def joined(mark: str, text: str, label: str = "") -> str:
    """Beside Chinese words, a mark of punctuation is a wide one."""
    return label + (mark if (label or text).isascii() else JOINTS[mark]) + text


def diff_lines(fix: Fix) -> list[tuple[str, str]]:
    """The lines that a fix takes out (-) and puts in (+), under the name (@) of any file."""
    found: list[tuple[str, str]] = []
    for rewrite in fix.rewrites:
        before, after = rewrite.before.split("\n"), rewrite.after.split("\n")
        found += [("@", rewrite.file)] if rewrite.file else []
        for tag, i, i_end, j, j_end in SequenceMatcher(None, before, after).get_opcodes():
            changed = [("-", line) for line in before[i:i_end]] + [("+", line) for line in after[j:j_end]]
            changed = [(sign, line) for sign, line in changed if line.strip() and tag != "equal"]
            indent = min((len(line) - len(line.lstrip()) for _, line in changed), default=0)
            found += [(sign, line[indent:]) for sign, line in changed]
    hidden = len(found) - _MOST_DIFF_LINES
    if hidden > 1 and not any(rewrite.file for rewrite in fix.rewrites):
        return [*found[:_MOST_DIFF_LINES], ("@", f"and {hidden} more lines")]
    return found


def also(other: Diagnosis, _: Translate = str) -> str:
    return joined(": ", _(other.summary), label=f"{_('Also, apart from this')} ({other.kind})")


def verdict(fix: Fix, _: Translate = str) -> str:
    if fix.trial_note == TRYING:
        return _(TRYING)
    word = {"passed": "tried", "untried": "not tried", "withdrawn": "withdrawn"}[fix.trial]
    return joined(": ", _(fix.trial_note), label=_(word)) if fix.trial_note else _(word)


def outdated(diagnosis: Diagnosis) -> str:
    advice = "If the error is still there, run the failing cell again for a new fix."
    return f"This diagnosis is outdated: {diagnosis.outdated}. {advice}" if diagnosis.outdated else ""


def filled_columns(table: Table) -> list[int]:
    return [index for index in range(len(table.columns)) if any(row.cells[index] for row in table.rows)]


def in_place_cost(diagnosis: Diagnosis, fix: Fix) -> str:
    """Fix in place runs whole cells again, which may cost more than the corrected cell does."""
    if diagnosis.outdated:
        return "Fix in place only edits the cells. Running them again replaces what they made, trained or not."
    if not fix.in_place_consequence or fix.in_place_consequence in (fix.consequence or ""):
        return ""
    return f"Running the cells again after Fix in place: {fix.in_place_consequence}"


def in_place(fix: Fix) -> str:
    """What the plugin needs for Fix in place, as JSON; empty where the fix is not all in cells."""
    if not fix.rewrites or any(rewrite.file for rewrite in fix.rewrites):
        return ""
    cells = [{"id": r.cell_id, "number": r.cell, "before": r.before, "after": r.after} for r in fix.rewrites]
    return json.dumps({"id": fix.id, "cells": cells, "rerun": fix.rerun, "rerun_ids": fix.rerun_ids})


def unbroken(text: str) -> str:
    """No line breaks inside a shape or a place."""
    return _KEPT_TOGETHER.sub(lambda kept: kept[0].replace(" ", "\u00a0"), text) if " " in text else text
