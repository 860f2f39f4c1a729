"""Where the user's code names a loss or a metric."""

from __future__ import annotations

import ast

from tfnbhelper.evidence.losses import loss_family
from tfnbhelper.library.calls import package_of
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.refs import Ref


def spelling(ref: Ref) -> str:
    """Of a string or of an imported name alike."""
    return str(ref.literal or ref.word)


def loss_names(root: Ref | None) -> list[Ref]:
    """The strings and imported names behind an expression that name a loss or a metric."""
    behind = [ref for ref in (lineage(root)) if loss_family(spelling(ref)) != "other"]
    return [ref for ref in behind if isinstance(ref.node, ast.Constant) or (package_of(ref) and not ref.is_call)]
