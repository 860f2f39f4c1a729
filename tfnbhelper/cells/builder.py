"""Writes the corrected cell for a set of edits."""

from __future__ import annotations

import ast
import hashlib
import os
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from tfnbhelper.cells.costs import Cost
from tfnbhelper.cells.heading import heading, note
from tfnbhelper.cells.keeping import keeping_lines
from tfnbhelper.cells.planning import Plan, Planner, revised
from tfnbhelper.cells.reloading import reload_lines, rerun_line
from tfnbhelper.cells.revision import Revision
from tfnbhelper.cells.selection import Selection
from tfnbhelper.cells.state import KernelState
from tfnbhelper.model.diagnosis import Fix
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.source.edits import landed
from tfnbhelper.source.effects import DEFINITIONS, IMPORTS
from tfnbhelper.source.files import patch_id
from tfnbhelper.source.history import History
from tfnbhelper.source.refs import ref_on_line
from tfnbhelper.source.units import SourceText, Statement


@dataclass
class Cell:
    """`statements` are the cell's last ones as the edited history has them, with None for those that it lacks."""

    fix: Fix
    plan: Plan
    statements: list[Statement | None]


class _Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.statements: list[Statement | None] = []

    def add(self, code: str, statement: Statement | None) -> None:
        self.lines.append(code)
        self.statements += [statement] if statement else [None] * len(SourceText(code).statements)

    def add_own(self, lines: list[str]) -> None:
        if lines:
            self.add("\n".join(lines), None)


def build(history: History, failing: Statement, state: KernelState, recipe: FixPlan, number: int = 1) -> Cell:
    source = revised(history, recipe.edits)
    planner = Planner(source, failing, state, recipe)
    plan = planner.cheapest()
    selection, revision = plan.selection, plan.selection.revision
    cell = revision.statements(revision.cells[failing.unit.index])
    chosen = sorted({*selection.chosen, *(s for s in cell if _harmless(s, selection))})
    body = _body(plan, source, recipe, chosen)

    # A cell that works on what earlier lines made cannot take their place.
    builds_on = plan.adoption or revision.edits != source.edits or any(fate.how != "lost" for fate in plan.fates)
    to_keep = failing.unit.statements[: failing.order[1]] if builds_on else sorted({*cell} - {*chosen})
    continues = _continues(failing.unit, to_keep, selection.tail)
    files = [old.file for old in source.edited if old.file]
    own = [recipe.consequence, *(f"Changes {os.path.basename(file)}." for file in files)]
    consequence = _joined(own, plan.costs)
    fix_id = hashlib.sha256(ascii((failing.order, body.lines)).encode()).hexdigest()[:8]
    first = [failing.unit.header.strip()] if failing.unit.header else []
    first += [f"%tfnb apply {patch_id(source.rewrites)}"] if files else []
    lead = continues or f"Corrects {_name(failing.unit)}."
    rerun, rerun_costs = planner.whole_cells()
    fix = Fix(
        number,
        recipe.title,
        "\n".join([*first, heading(lead, fix_id, consequence) + "\n".join(body.lines)]),
        consequence,
        continues=continues,
        rewrites=source.rewrites if recipe.in_place else (),
        rerun=rerun,
        rerun_ids=tuple(next((u.cell_id for u in history.cells if u.cell == number), None) for number in rerun),
        choice=recipe.choice,
        id=fix_id,
        edit_consequence=_joined(own, []),
        in_place_consequence=_joined([], rerun_costs),
    )
    return Cell(fix, plan, body.statements)


def _joined(sentences: Iterable[str | None], costs: list[Cost]) -> str | None:
    return " ".join(filter(None, [*sentences, *(cost.sentence for cost in costs)])) or None


def _body(plan: Plan, source: Revision, recipe: FixPlan, chosen: list[Statement]) -> _Writer:
    revision, writer = plan.selection.revision, _Writer()
    has_tf = plan.selection.state.names.kind("tf") in ("module", "")
    first, after = keeping_lines(plan.selection, plan.fates, "tf" if has_tf else "tensorflow")
    if plan.adoption:
        after.setdefault(plan.adoption.after, []).extend(plan.adoption.lines)
    if any("zeros(" in line for lines in after.values() for line in lines):
        first.insert(0, "import tensorflow as tf" if has_tf else "import tensorflow")
    notes = _note_lines(revision, recipe)
    writer.add_own(first + [""] * bool(first))
    writer.add_own(reload_lines(revision))
    writer.add_own([] if any(notes.get(s.unit) for s in chosen) else [note(recipe.title)])
    writer.add_own([recipe.prelude] if recipe.prelude else [])
    edited = {(s.position, s.code): s for s in source.changed}
    for earlier, statement in zip([None, *chosen], chosen, strict=False):
        if earlier and (_set_apart(earlier, statement) or earlier in after):
            writer.lines.append("")
        in_source = edited.get((statement.position, statement.code)) if statement in revision.changed else statement
        if line := rerun_line(revision, statement):
            writer.add(line, None)
        else:
            writer.add(_text(statement, notes.get(statement.unit, {})), in_source)
        writer.add_own(["", *after[statement]] if statement in after else [])
    return writer


def _name(failing: SourceText) -> str:
    return failing.name if failing.cell else "the failing cell"


def _harmless(statement: Statement, selection: Selection) -> bool:
    """Imports and constants of the failing cell are repeated, so that the new cell can replace it."""
    node, history = statement.node, selection.revision
    if isinstance(node, ast.Assign):
        if (
            statement.magic
            or not isinstance(node.value, ast.Constant)
            or statement.effects.writes - statement.effects.binds
        ):
            return False
    elif not isinstance(node, IMPORTS):
        return False
    return all(_still_holds(statement, name, selection) for name in history.binds(statement))


def _still_holds(binder: Statement, name: str, selection: Selection) -> bool:
    later = selection.flow.users_between(name, binder.order, selection.start)
    return not any(
        name in s.effects.binds | selection.flow.bound_through_calls(s)
        for s in later
        if not isinstance(s.node, IMPORTS)
    )


def _continues(unit: SourceText, left_out: list[Statement], tail: list[Statement]) -> str:
    if not left_out:
        return ""
    runs: list[list[int]] = []
    for statement in left_out:
        if runs and statement.order[1] == runs[-1][2] + 1:
            runs[-1][1:] = statement.last_line, statement.order[1]
        else:
            runs.append([statement.line, statement.last_line, statement.order[1]])
    spans = [str(a) if a == b else f"{a} {'and' if b == a + 1 else 'to'} {b}" for a, b, _ in runs]
    noun = "line" if len(runs) == 1 and runs[0][0] == runs[0][1] else "lines"
    resumed = unit.statements[min(tail[0].order[1], len(unit.statements) - 1)].line if tail else 1
    return f"Continues {_name(unit)} from line {resumed}; keep {noun} {', '.join(spans)}."


def _note_lines(revision: Revision, recipe: FixPlan) -> dict[SourceText, dict[int, str]]:
    """For each edited cell, the comment to put above each changed statement."""
    notes: dict[SourceText, dict[int, str]] = {}
    for old, new in revision.edited.items():
        last_line = -2
        for edit in landed([e for e in revision.edits if e.unit == old.key]):
            place = edit.start + len(edit.text) - len(edit.text.lstrip())
            if ref := ref_on_line(revision, new, new.line_at(place)):
                line = new.line_at(ref.start)
                if line > last_line + 1 or (edit.note and edit.note not in notes[new].values()):
                    notes.setdefault(new, {})[line] = edit.note or recipe.title
                last_line = line
    return notes


def _text(statement: Statement, notes: dict[int, str]) -> str:
    """A statement as it was typed, with the comments above and beside it."""
    unit, first = statement.unit, statement.line
    beside = re.match(r"[ \t]*#.*", unit.text[statement.end : unit.line_start(statement.last_line + 1)])
    rows = (statement.code + (beside.group() if beside else "")).split("\n")
    for line in sorted(notes, reverse=True):
        if first <= line <= statement.last_line:
            row = rows[line - first]
            rows.insert(line - first, row[: len(row) - len(row.lstrip())] + note(notes[line]))
    place = bisect_right(unit.statements, statement.start, key=lambda s: s.end)
    floor = unit.statements[place - 1].last_line if place else 0
    while first - 1 > floor and unit.lines[first - 2].startswith("#"):
        first -= 1
        if not unit.lines[first - 1].startswith(("# tfnb:", "# Continues ", "# %%")):
            rows.insert(0, unit.lines[first - 1])
    return "\n".join(rows)


def _set_apart(earlier: Statement, statement: Statement) -> bool:
    blank_above = statement.line > 1 and not statement.unit.lines[statement.line - 2].strip()
    definition = isinstance(earlier.node, DEFINITIONS)
    return blank_above or definition or earlier.unit.index != statement.unit.index
