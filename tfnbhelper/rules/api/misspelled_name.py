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

from tfnbhelper._walks import unique
from tfnbhelper.evidence.system import names_in, offers, parameters_of
from tfnbhelper.library.calls import is_call, name_of
from tfnbhelper.library.names import plain, positional_parameters
from tfnbhelper.migration.renames import GRAPH_MODE, in_version_1, new_home
from tfnbhelper.migration.rewriters import old_words
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, cure, fix
from tfnbhelper.source import edits
from tfnbhelper.source.origins import imported_name
from tfnbhelper.source.refs import Ref
from tfnbhelper.witnesses.cheats import is_another_measure

_REFUSED = (
    r"(?:unexpected keyword argument '|Argument\(s\) not recognized: \{'|Keyword argument not understood:(?:', ')? ?"
    r"|Unrecognized keyword arguments[^{]*\{'|Invalid keyword argument\(s\) in `compile\(\)`: \(?\{')(\w+)"
)
_LIKENESS = 0.82


def find(case: Case) -> Finding | None:
    if said := case.match_message(_REFUSED):
        return _keyword(case, said[1])
    said = case.match_message(r"^(?:cannot import name|(?:module )?'[\w.]+'(?: object)? has no attribute) '(\w+)'")
    return _member(case, said[1]) if said else None


def _keyword(case: Case, word: str) -> Finding | None:
    for call in case.in_statement(ast.Call):
        if word not in call.keywords:
            continue
        known = parameters_of(_full_name(case, call.func))
        if is_call(call, "layers.*"):
            known += ["input_shape", "input_dim"]
        if (meant := _nearest(word, known)) and meant not in call.keywords:
            same = [other for other in case.all_calls() if word in other.keywords and name_of(other) == name_of(call)]
            changes = edits.rename_keyword((call, *same), word, meant)
            return _finding(call.word, word, meant, call.keywords[word], changes)
    return None


def _member(case: Case, word: str) -> Finding | None:
    for ref in case.in_statement(ast.Attribute, ast.alias):
        dotted = _full_name(case, ref)
        owner, _, last = dotted.rpartition(".")
        meant = last == word and _nearest(word, names_in(owner))
        if meant and not (word in GRAPH_MODE or offers(in_version_1(dotted)) or new_home(dotted)):  # it was never right
            if is_another_measure(word, meant) and (found := _in_keras(case, ref, word)):
                return found
            same = [other for other in case.relevant_nodes(ast.Attribute, ast.Name) if other.text == ref.text]
            code = re.sub(rf"\b{word}\b", meant, ref.text)
            changes = edits.replace((ref, *same), code)
            return _finding(ref.receiver or owner, word, meant, ref, changes)
    return None


def _full_name(case: Case, ref: Ref) -> str:
    """A model may lack an attribute of the user's own, so only its methods count."""
    is_method = ref.is_called and case.kind(ref.receiver) == "model"
    return "tensorflow.keras.Sequential." + ref.word if is_method else imported_name(ref)


def _nearest(word: str, names: list[str]) -> str | None:
    if word in names or word in old_words():
        return None
    by_plain = {plain(name): name for name in sorted(names, key=lambda name: name[0] == word[0])}
    close = difflib.get_close_matches(plain(word), by_plain, 1, _LIKENESS)
    return by_plain[close[0]] if close else None


def _finding(owner: Ref | str, word: str, meant: str, origin: Ref, changes: list[Edit]) -> Finding:
    summary = say("{owner} has no {word}; the nearest name is {meant}.", owner=owner, word=word, meant=meant)
    title = say("Write {meant}", meant=meant)
    changes = unique(changes)
    if plain(word) == plain(meant):
        return Finding(summary, origin, fixes=[cure(title, changes)])
    newer = say("If {word} is from a newer version, upgrade instead.", word=word)
    return Finding(summary, origin, fixes=[fix(title, changes, newer, does=Action.RENAME)])


def _in_keras(case: Case, ref: Ref, word: str) -> Finding | None:
    """Keras 3 has NumPy's functions, of which TensorFlow lacks many."""
    name = word.removeprefix("reduce_")
    if not ref.is_called or not offers(f"keras.ops.{name}") or not positional_parameters(f"numpy.{name}"):
        return None
    summary = say("{owner} has no {word}, but keras.ops has {name}.", owner=ref.receiver, word=word, name=name)
    changes = edits.replace(ref, f"{case.keras}.ops.{name}")
    return Finding(summary, ref, fixes=[fix(say("Write {meant}", meant="keras.ops." + name), changes)])
