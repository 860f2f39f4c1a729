"""What must follow a fix in a file: reloading its module, or running its script again."""

from __future__ import annotations

import re

from tfnbhelper._walks import present, reachable, unique
from tfnbhelper.cells.revision import Revision
from tfnbhelper.source.edits import edits_in
from tfnbhelper.source.effects import IMPORTS
from tfnbhelper.source.history import asked_once, shares_namespace
from tfnbhelper.source.modules import imported_modules, module_name, modules_behind, modules_to_reload
from tfnbhelper.source.sections import section_run_by
from tfnbhelper.source.units import SourceText, Statement, bound_in, statements_in, written_in


def _cell_imports(revision: Revision) -> list[Statement]:
    statements = statements_in(revision.original.cells_with("import "))
    return [s for s in statements if isinstance(s.node, IMPORTS) and s.finished]


@asked_once
def _stale_modules(revision: Revision) -> list[str]:
    return modules_to_reload(revision.original, [old.file for old in revision.edited if old.file])


def _changed_names(revision: Revision, unit: SourceText) -> list[str]:
    statements = revision.statements(revision.edited[unit])

    def made_from(name: str) -> set[str]:
        return bound_in(s for s in statements if name in s.effects.reads | s.effects.late)

    return reachable(written_in(revision.changed.intersection(statements)), made_from)


def import_statements(revision: Revision) -> list[Statement]:
    """The statements of cells that brought in what the fix changes in files."""
    files = [old for old in revision.edited if old.file]
    if not files:
        return []
    stale = set(_stale_modules(revision))
    latest = {s.code: s for s in _cell_imports(revision) if imported_modules(s.node) & stale}
    scripts = unique([*files, *_scripts_using(revision, stale)])
    return [*latest.values(), *(run for script in scripts for run in _runs_of(revision, script))]


def _scripts_using(revision: Revision, modules: set[str]) -> list[SourceText]:
    scripts = unique(present(map(revision.script_of, statements_in(revision.original.cells_with("run")))))
    return [script for script in scripts if modules & dict(modules_behind([script], revision.module)).keys()]


def _runs_of(revision: Revision, script: SourceText) -> list[Statement]:
    """Its latest run. If it was run in sections, the latest of each from the first edit on."""
    first_edit = min((edit.start for edit in edits_in(script, revision.edits)), default=0)
    latest: dict[object, Statement] = {}
    for run in statements_in(revision.original.cells_with("run")):
        if revision.script_of(run) is script:
            section = section_run_by(run, script)
            if not section:
                latest.clear()
            if not section or section[1] > first_edit:
                latest[section] = run
    return list(latest.values())


def is_affected_by_edit(revision: Revision, statement: Statement, name: str) -> bool:
    """False where a statement uses only parts of an edited module that the fix leaves alone."""
    binder = revision.binder(name, statement.order)
    if not binder or not isinstance(binder.node, IMPORTS):
        return True
    units = [revision.module(module) for module in imported_modules(binder.node)]
    edited = [unit for unit in units if unit and unit in revision.edited]
    if not edited or name not in statement.effects.reads:
        return True
    words = set(re.findall(r"\w+", statement.code)) | {a.name for a in binder.node.names if a.asname == name}
    return any(words.intersection(_changed_names(revision, unit)) for unit in edited)


def reloaded_modules(revision: Revision) -> list[SourceText]:
    return present(map(revision.module, _stale_modules(revision)))


def importers(revision: Revision, module: SourceText) -> list[Statement]:
    return [s for s in _cell_imports(revision) if module_name(module) in imported_modules(s.node)]


def rerun_line(revision: Revision, statement: Statement) -> str | None:
    """In place of Spyder's commands, which run the text in its editor and so would miss the fix on disk."""
    script = revision.script_of(statement) if re.match("%?run(file|cell)", statement.code) else None
    if not script or script not in revision.edited:
        return None
    mended = revision.edited[script]
    if section := section_run_by(statement, mended):
        return mended.text[slice(*section)].strip("\n")
    arguments = re.search(r"""(?:--args |args=)(?:"([^"]*)"|'([^']*)'|(\S+))""", statement.code)
    command = "%run -i" if shares_namespace(statement) else "%run"
    path = script.key.replace("\\", "/")
    return " ".join([f'{command} "{path}"', *filter(None, arguments.groups() if arguments else ())])
