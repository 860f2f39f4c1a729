"""Words for what a trial would have done to the user's files."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from tfnbhelper.model.message import say
from tfnbhelper.trial.confinement.changes import Changes, with_folders

_MOST_NAMED = 40
_CHECKPOINT_DATA = re.compile(r"\.data-\d+-of-\d+$")


def _shown(path: str, folder: str) -> str:
    if Path(path).is_relative_to(tempfile.gettempdir()):
        return say("a temporary folder")
    if Path(path).is_relative_to(folder):
        path = os.path.relpath(path, folder)
    return say("the current folder") if path == os.curdir else path.removesuffix(".index")


def _groups(paths: Iterable[str]) -> list[list[str]]:
    """Each path alone, or if those are too many, all that lie in one folder together."""
    # A checkpoint goes by its index.
    parts = {path: Path(path).parts for path in sorted(paths) if not _CHECKPOINT_DATA.search(path)}
    groups: dict[tuple[str, ...], list[str]] = {}
    for depth in range(max(map(len, parts.values()), default=0), 0, -1):
        groups = {}
        for path in parts:
            groups.setdefault(parts[path][:depth], []).append(path)
        if len(groups) <= _MOST_NAMED:
            break
    return list(groups.values())


def _label(paths: list[str], folder: str) -> str:
    place = _shown(os.path.commonpath(paths), folder)
    return say("{count:,} entries of {place}", count=len(paths), place=place) if paths[1:] else place


def file_effects(changes: Changes, folder: str) -> dict[str, list[str]]:
    """For each verb, its objects. A folder that is deleted stands for all that is in it."""
    overwritten = [path for path in changes.overwritten if changes.deleted.isdisjoint(with_folders(path))]
    deleted = [path for path in changes.deleted if changes.deleted.isdisjoint(with_folders(os.path.dirname(path)))]
    moves: list[str] = []
    for sources in _groups(changes.moved):
        target = os.path.commonpath([changes.moved[source] for source in sources])
        moves.append(say("{source} to {target}", source=_label(sources, folder), target=_shown(target, folder)))
    effects = {
        "overwrite": [_label(group, folder) for group in _groups(overwritten)],
        "move": moves,
        "delete": [_label(group, folder) for group in _groups(deleted)],
    }
    return {verb: objects for verb, objects in effects.items() if objects}
