"""Runs old code as its author meant it: where a tensor lacks a method or refuses an index, its array has them."""

from __future__ import annotations

import ast
from typing import Any

from tfnbhelper.trial.worker.libraries import np, tf
from tfnbhelper.trial.worker.recorder import passed_through

_ATTRIBUTE, _ITEM = "_tfnbhelper_attribute", "_tfnbhelper_item"


def _attribute(name: str, owner: Any) -> Any:
    if tf.is_tensor(owner) and not hasattr(owner, name):
        owner = np.asarray(owner)
    return getattr(owner, name)


def _item(owner: Any, index: Any) -> Any:
    try:
        return owner[index]
    except TypeError:
        return np.asarray(owner)[
            tf.nest.map_structure(lambda part: np.asarray(part) if tf.is_tensor(part) else part, index)
        ]


HELPERS = {_ATTRIBUTE: _attribute, _ITEM: _item}


class WithNumpyMeaning(ast.NodeTransformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        return passed_through(_ATTRIBUTE, node.value, ast.Constant(node.attr)) if type(node.ctx) is ast.Load else node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        return passed_through(_ITEM, node.slice, node.value) if type(node.ctx) is ast.Load else node
