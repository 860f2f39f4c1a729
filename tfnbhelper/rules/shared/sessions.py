"""Recognises code that was written for TensorFlow 1's graphs and sessions."""

from __future__ import annotations

import ast

from tfnbhelper.rules.case import Case
from tfnbhelper.rules.shared.renames import GRAPH_MODE


def uses_graph_mode(case: Case) -> bool:
    """A lone old name in Keras code, such as a session made only to set GPU options, does not count."""
    said = case.says(r"module 'tensorflow[\w.]*' has no attribute '(\w+)'")
    if not said:
        return False
    words = {
        ref.word for ref in case.everywhere(ast.Attribute) if ref.word in GRAPH_MODE and case.is_from(ref, "tensorflow")
    }
    in_keras = any(call.word == "compile" for call in case.everywhere(ast.Call))
    return bool(words or said[1] in GRAPH_MODE) and not in_keras
