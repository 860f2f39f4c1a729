"""Bringing an old keyword argument up to date."""

from __future__ import annotations

from tfnbhelper.diagnosis import Edit
from tfnbhelper.rules.shared.renames import KEYWORDS
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref


def modern_keyword(call: Ref, old: str) -> list[Edit]:
    new = KEYWORDS[old]
    if old == "generator" and not call.args and next(iter(call.keywords)) == old:
        start = call.keywords[old].parent.span[0]
        return [Edit(call.unit.key, start, call.keywords[old].span[0], "")]
    if new and new not in call.keywords:
        return edits.rename_keyword(call, old, new)
    return edits.remove_item(call.keywords[old])
