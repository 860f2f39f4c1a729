"""A keyword, layer or method is spelled a little differently from the one that TensorFlow or Keras has.

Names are matched exactly, with their case. A name that is right for a newer version can look like a slip too.

Advice: Correct the spelling, with its case.

Before:
    model.fit(x, y, epoch=5)
After:
    model.fit(x, y, epochs=5)
"""

from __future__ import annotations

import ast
import difflib
import re

from tfnbhelper.evidence.system import names_in, offers, parameters_of
from tfnbhelper.migration.renames import GRAPH_MODE, new_home
from tfnbhelper.migration.rewriters import old_words
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, choice, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.origins import dotted_name
from tfnbhelper.source.refs import Ref

_MODEL = "tensorflow.keras.Sequential"
_REFUSED = (
    r"unexpected keyword argument '(\w+)'"
    r"|Argument\(s\) not recognized: \{'(\w+)'|Keyword argument not understood:(?:', ')? ?(\w+)"
    r"|Unrecognized keyword arguments[^{]*\{'(\w+)'|Invalid keyword argument\(s\) in `compile\(\)`: \(?\{'(\w+)'"
)
_LIKENESS = 0.82


def _nearest(word: str, names: list[str]) -> str | None:
    by_plain = {name.lower().replace("_", ""): name for name in sorted(names, key=lambda n: n[0] == word[0])}
    close = difflib.get_close_matches(word.lower().replace("_", ""), by_plain, 1, _LIKENESS)
    return by_plain[close[0]] if close and word not in names else None


def _finding(owner: Ref | str, word: str, meant: str, origin: Ref, changes: list[Edit]) -> Finding:
    summary = say("{owner} has no {word}; the nearest name is {meant}.", owner=owner, word=word, meant=meant)
    title = say("Write {meant}", meant=meant)
    # AdamW beside Adam, or EfficientNetV2B0 beside EfficientNetB0, may be a name of a newer version.
    longer = meant.lower() in word.lower() and word.lower().removesuffix("s") != meant.lower().removesuffix("s")
    if longer or re.findall(r"\d", word) != re.findall(r"\d", meant):
        cost = say("This takes {word} for a slip. If it is from a newer version, upgrade instead.", word=word)
        return Finding(summary, origin, fixes=[choice(title, changes, cost)])
    return Finding(summary, origin, fixes=[fix(title, changes)])


def _owner_name(case: Case, owner: Ref | None) -> str:
    return _MODEL if case.kind(owner) == "model" else dotted_name(owner) if owner and not owner.is_call else ""


def _keyword(case: Case, word: str) -> Finding | None:
    for call in (call for call in case.in_statement(ast.Call) if word in call.keywords and word not in old_words()):
        known = parameters_of(dotted_name(call) or f"{_owner_name(case, call.receiver)}.{call.last_identifier}")
        meant = _nearest(word, [*known, "input_shape", "input_dim"] if ".layers." in dotted_name(call) else known)
        if meant and meant not in call.keywords:
            same = [
                c
                for c in case.relevant_nodes(ast.Call)
                if word in c.keywords and c.last_identifier == call.last_identifier
            ]
            changes = [edit for c in dict.fromkeys([call, *same]) for edit in edits.rename_keyword(c, word, meant)]
            return _finding(call.last_identifier, word, meant, call.keywords[word], changes)
    return None


def _was_once_right(dotted: str, word: str) -> bool:
    in_v1 = dotted.startswith("tensorflow.") and offers(dotted.replace(".", ".compat.v1.", 1))
    return bool(word in GRAPH_MODE or in_v1 or new_home(dotted) or word in old_words())


def _attribute(case: Case, word: str) -> Finding | None:
    for ref in (ref for ref in case.in_statement(ast.Attribute) if ref.last_identifier == word and ref.receiver):
        owner, value = _owner_name(case, ref.receiver), case.value(ref.receiver)
        if owner == _MODEL and (
            not ref.parent.is_call or not value or not case.match_message(f"'{value.type_name}' object")
        ):
            continue
        if (meant := _nearest(word, names_in(owner))) and not _was_once_right(f"{owner}.{word}", word):
            same = [other for other in case.relevant_nodes(ast.Attribute) if other.text == ref.text]
            changes = [edit for other in dict.fromkeys([ref, *same]) for edit in edits.rename(other, meant)]
            return _finding(ref.receiver or owner, word, meant, ref, changes)
    return None


def _imported(case: Case, word: str) -> Finding | None:
    statement = case.site.statement if case.site else None
    if not statement or not isinstance(statement.node, ast.ImportFrom) or not (module := statement.node.module):
        return None
    meant = _nearest(word, names_in(module))
    if not meant or _was_once_right(f"{module}.{word}", word):
        return None
    alias = next((ref for ref in statement.children("names") if ref.text == word), None)
    uses = [ref for ref in case.relevant_nodes(ast.Name) if ref.name == word]
    changes = [edit for ref in (alias, *uses) if alias and ref for edit in edits.replace(ref, meant)]
    return _finding(module, word, meant, statement, changes)


def find(case: Case) -> Finding | None:
    if said := case.match_message(_REFUSED):
        return _keyword(case, next(filter(None, said.groups())))
    if said := case.match_message(r"^cannot import name '(\w+)' from"):
        return _imported(case, said[1])
    said = case.match_message(r"^(?:module )?'[\w.]+'(?: object)? has no attribute '(\w+)'")
    return _attribute(case, said[1]) if said else None
