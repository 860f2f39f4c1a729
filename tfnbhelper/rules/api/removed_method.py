"""A method or attribute of older Keras is gone.

`fit`, `evaluate` and `predict` take generators themselves. `predict_classes` was an `argmax` over the
predictions or, for a single sigmoid output, a comparison with 0.5. To keep much Keras 2 code as it is,
install `tf-keras` and set `TF_USE_LEGACY_KERAS=1` before importing TensorFlow.

Before:
    model.fit_generator(batches, epochs=3)

After:
    model.fit(batches, epochs=3)
"""

from __future__ import annotations

import ast
import re

from tfnbhelper.diagnosis import Edit
from tfnbhelper.evidence.models import Model
from tfnbhelper.rules.case import Case
from tfnbhelper.rules.finding import Finding, fix, say
from tfnbhelper.rules.shared.keywords import modern_keyword
from tfnbhelper.rules.shared.renames import ATTRIBUTES, KEYWORDS
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.refs import Ref


def _predict_classes(case: Case, ref: Ref) -> list[Edit]:
    owner = case.value(ref.receiver)
    outputs = Model(owner.live).outputs if owner and owner.kind == "model" else []
    dense = calls_behind(ref.receiver, "Dense")
    width = (outputs[0].shape or (None,))[-1] if outputs else case.integer(dense[-1].arg(0, "units")) if dense else None
    if not width or not ref.parent.is_call:
        return []
    code = '({} > 0.5).astype("int32")' if width == 1 else "{}.argmax(axis=-1)"
    return edits.rename(ref, "predict") + edits.fill(ref.parent, code)


def _modern(case: Case, ref: Ref, owner: str) -> list[Edit]:
    call = ref.parent
    if ref.word == "predict_classes":
        return _predict_classes(case, ref)
    if ref.word == "next" and call.is_call and ref.receiver:
        return edits.replace(call, f"next({ref.receiver.text})")
    if ref.word == "make_one_shot_iterator" and call.is_call and ref.receiver:
        return edits.replace(call, f"iter({ref.receiver.text})")
    if ref.word == "as_list" and call.is_call and ref.receiver:
        return edits.replace(call, f"list({ref.receiver.text})")
    if ref.word == "get_shape" and call.is_call and ref.receiver:
        return edits.replace(call, f"{case.tf}.TensorShape({ref.receiver.text}.shape)")
    if ref.word == "value" and ref.receiver:
        return edits.replace(ref, ref.receiver.text)
    new = ATTRIBUTES.get((owner, ref.word))
    changes = edits.rename(ref, new) if new else []
    if new and ref.word.endswith("_generator"):
        changes += [edit for keyword in call.keywords if keyword in KEYWORDS for edit in modern_keyword(call, keyword)]
    return changes


def _owner(case: Case, class_name: str, word: str, ref: Ref | None) -> str | None:
    """The library class that once had this attribute, if the object is one."""
    subject = case.evidence.subject or case.value(ref.receiver if ref else None)
    if word in ("as_list", "value"):
        return "shape" if ref and class_name in ("tuple", "int") and "shape" in ref.text else None
    known = {old: cls for cls, old in ATTRIBUTES} | {"predict_classes": "Model", "get_shape": "KerasTensor"}
    known |= {"next": "Iterator", "make_one_shot_iterator": "DatasetV2"}
    if word not in known:
        return None
    if subject and subject.live is not None:
        return known[word] if subject.is_a(known[word], f"Base{known[word]}") else None
    return known[word] if re.search("Sequential|Functional|Model|KerasTensor|Dataset|Iterator", class_name) else None


def find(case: Case) -> Finding | None:
    said = case.says(r"'(\w+)' object has no attribute '(\w+)'")
    if not said:
        return None
    word = said[2]
    failing = next(
        (r for r in case.candidates(ast.Attribute, site=case.site and case.site.statement) if r.word == word), None
    )
    owner = _owner(case, said[1], word, failing)
    if not owner:
        return None
    new = ATTRIBUTES.get((owner, word))
    sentence = "{word} was removed; {new} does its work now." if new else "{word} was removed from this version."
    if word == "predict_classes":
        sentence = "predict_classes was removed; the classes now come from the output of predict."
    siblings = {old for cls, old in ATTRIBUTES if cls == owner == "Model"} | {word, "predict_classes"}
    same = [
        r
        for r in case.everywhere(ast.Attribute)
        if r.word in siblings and (owner == "Model" or _same_kind(case, r, failing))
    ]
    models = [r for r in same if owner != "Model" or (v := case.value(r.receiver)) is None or v.kind == "model"]
    changes = [edit for ref in dict.fromkeys([*filter(None, [failing]), *models]) for edit in _modern(case, ref, owner)]
    return Finding(say(sentence, word=word, new=new), failing or case.site, fixes=[fix("Use today's API", changes)])


def _same_kind(case: Case, ref: Ref, failing: Ref | None) -> bool:
    mine, theirs = case.value(ref.receiver), case.value(failing and failing.receiver)
    return bool(failing and (ref.text == failing.text or (mine and theirs and mine.kind == theirs.kind != "other")))
