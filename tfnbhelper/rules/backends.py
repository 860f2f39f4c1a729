"""Keeps TensorFlow's calls off the card of an error that came from JAX or PyTorch, or from Keras on one of them."""

from __future__ import annotations

import re
from dataclasses import replace

from tfnbhelper.evidence.system import keras_backend
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.registry import Rule

_OTHER_BACKEND = re.compile(r"(?:jax|torch|keras\.src\.backend\.(?:jax|torch|numpy|openvino))\b")


def _ran_elsewhere(case: Case) -> bool:
    """Beside another backend, a notebook may still use TensorFlow itself, as for its datasets."""
    libraries = [frame for frame in case.evidence.frames if not frame.user]
    if case.match_message("(?i)tensorflow") or any(frame.package in ("tensorflow", "tf_keras") for frame in libraries):
        return False
    if case.is_live and keras_backend() != "tensorflow":
        return True
    modules = [case.evidence.subject_package, *(frame.module for frame in libraries)]
    return any(_OTHER_BACKEND.match(module) for module in modules)


def _is_out_of_place(case: Case, text: str) -> bool:
    """tf.keras and tf.data serve every backend."""
    return _ran_elsewhere(case) and bool(re.search(rf"\b(?:tf|{case.tf})\.(?!keras|data)\w|TensorFlow", text))


def suits_backend(case: Case, fix: FixPlan) -> bool:
    return not _is_out_of_place(case, " ".join(edit.text for edit in fix.edits))


def for_its_backend(case: Case, finding: Finding, rule: Rule) -> Finding | None:
    """Without the fixes that call TensorFlow, and nothing at all if its words are about TensorFlow."""
    if _is_out_of_place(case, f"{finding.summary} {rule.explanation} {finding.advice or rule.advice}"):
        return None
    return replace(finding, fixes=[fix for fix in finding.fixes if not fix or suits_backend(case, fix)])
