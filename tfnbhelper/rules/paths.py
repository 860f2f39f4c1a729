"""The line that holds a path which does not exist, and the name beside it that may have been meant."""

from __future__ import annotations

import ast
import difflib
import os
import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from tfnbhelper._walks import last_of, unique
from tfnbhelper.model.diagnosis import shown_path
from tfnbhelper.model.message import say, sentences
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.pipelines import dataset_ref
from tfnbhelper.rules.finding import Basis, Finding, fix
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage

_PATH = re.compile(
    r"No such file or directory: ['\"](.+?)['\"]|Could not find directory (\S+)|No files matched pattern: ([^\s']+)"
    r"|([^\s;]+); No such file or directory|Failed to Create/Open: (.+?) : "
)
_MOST_NAMES = 5000
_LIKENESS = 0.7


def _first_missing(path: Path) -> Path | None:
    """The outermost part of a path that is not there."""
    return last_of([part for part in (path, *path.parents) if not os.path.exists(part)])


def _name_beside(missing: Path) -> str | None:
    if "*" in missing.name:
        return None
    with suppress(OSError), os.scandir(missing.parent) as entries:
        names = [entry.name for entry in islice(entries, _MOST_NAMES)]
        return next(iter(difflib.get_close_matches(missing.name, names, 1, _LIKENESS)), None)
    return None


def with_missing_path(case: Case, found: Finding) -> Finding:
    said = _PATH.search(case.message) if case.is_live else None
    path = "".join(said.groups("")) if said else ""
    missing = _first_missing(Path(path)) if path and "://" not in path else None
    if not missing:
        return found
    roots = [dataset_ref(case), *(site.expression for site in case.sites)]
    texts = unique(ref for root in roots for ref in lineage(root) if isinstance(ref.node, ast.Constant))
    part = re.compile(rf"(?<![^\\/]){re.escape(missing.name)}(?![^\\/])")
    literal = last_of([ref for ref in texts if isinstance(ref.literal, str) and part.search(ref.literal)])
    summary = say("{path} does not exist.", path=shown_path(str(missing)))
    meant = _name_beside(missing)
    if meant:
        summary = sentences(summary, say("Beside it there is {name}.", name=meant))
    plan = None
    if literal and meant and literal.text[-1] in "'\"" and not isinstance(literal.parent.node, ast.JoinedStr):
        changes = edits.set_string(literal, part.sub(lambda _: meant, str(literal.literal)))
        plan = fix(say("Write {meant}", meant=meant), changes, does=Action.RENAME)
    basis = Basis.MARKS if literal else found.basis
    return replace(found, summary=summary, origin=literal or found.origin, tensors=(), fixes=[plan], basis=basis)
