"""Puts a layer into a model or takes one out, however the model is written."""

from __future__ import annotations

import ast

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref


def layer_named(case: Case, beside: Ref, word: str) -> str:
    """How to write a layer's class next to another layer's constructor."""
    if beside.receiver:
        return f"{beside.receiver.text}.{word}"
    known = case.globals_of(beside.unit).get(word) is not None
    return word if known else f"{case.keras}.layers.{word}"


def insert_layer(case: Case, before: Ref, code: str) -> list[Edit]:
    """Put a layer in front of the one that `before` constructs, however the model is written."""
    holder = before.parent
    if holder.items:
        own_line = not before.unit.lines[before.location.line - 1][: vars(before.node)["col_offset"]].strip()
        indent = " " * vars(before.node)["col_offset"]
        return edits.wrap(before, code + (f",\n{indent}" if own_line else ", "), "")
    if holder.is_call and holder.last_identifier == "add" and holder.receiver:
        return edits.insert_before(holder, f"{holder.receiver.text}.add({code})")
    if holder.is_call and holder.child("func") == before and holder.args:
        return edits.wrap(holder.args[0], f"{code}(", ")")
    target = next(iter(holder.children("targets")), None)
    owner = before.enclosing(ast.ClassDef)
    uses = [c for c in (owner.calls() if owner else []) if target and c.text.startswith(target.text + "(") and c.args]
    if len(uses) != 1:
        return []
    name = "self." + code.rpartition(".")[2].partition("(")[0].lower()
    return edits.insert_before(holder, f"{name} = {code}") + edits.wrap(uses[0].args[0], f"{name}(", ")")


def append_layer(after: Ref, code: str) -> list[Edit]:
    """Put a layer behind the one that `after` constructs."""
    holder = after.parent
    if holder.items:
        return edits.wrap(after, "", f", {code}")
    if holder.is_call and holder.last_identifier == "add" and holder.receiver:
        return edits.insert_after(holder, f"{holder.receiver.text}.add({code})")
    return edits.wrap(holder, f"{code}(", ")") if holder.is_call and holder.child("func") == after else []


def remove_layer(made: Ref) -> list[Edit]:
    holder = made.parent
    if holder.items:
        return edits.remove_item(made)
    if holder.is_call and holder.last_identifier == "add":
        return edits.remove_statement(holder)
    if holder.is_call and holder.child("func") == made and holder.args:
        same = [target.text for target in holder.parent.children("targets")] == [holder.args[0].text]
        return edits.remove_statement(holder) if same else edits.replace(holder, holder.args[0].text)
    return []
