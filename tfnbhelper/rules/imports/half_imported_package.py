"""Autoreload met a package whose import had broken off halfway.

When `import pkg` fails, Python forgets `pkg` but keeps the submodules that it had already loaded. Autoreload
cannot reload a module without its parent, so the old code of that module keeps running. Importing again does
not help. Mend the first error, then drop the package from `sys.modules` and import it. TensorFlow itself
cannot be imported twice: that takes a restart of the kernel.

Advice: Restart the kernel, or remove the package from sys.modules and import it again.

Before:
    import pkg

After:
    for name in [name for name in sys.modules if name.split(".")[0] == "pkg"]:
        del sys.modules[name]
    import pkg
"""

from __future__ import annotations

from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding
from tfnbhelper.provenance.case import Case
from tfnbhelper.source.effects import IMPORTS, effects_of
from tfnbhelper.source.modules import imported_modules
from tfnbhelper.source.refs import ref_of

_FORGET = """\
import sys
for _name in [name for name in sys.modules if name.split(".")[0] == "{package}"]:
    del sys.modules[_name]"""


def find(case: Case) -> Finding | None:
    said = case.match_message(r"parent '([\w.]+)' not in sys.modules")
    if not said:
        return None
    package = said[1].partition(".")[0]
    module = case.evidence.reload_of or f"a module of {said[1]}"
    imports = [
        ref
        for unit in case.history.cells
        if package in unit.text
        for statement in unit.statements
        for ref in ref_of(case.history, statement).walk(*IMPORTS)
        if any(name.partition(".")[0] == package for name in imported_modules(ref.node))
    ]
    failed = next((ref for ref in imports if ref.unit.error and ref.top.started and not ref.top.finished), None)
    sentence = (
        "An earlier import of {package} broke off halfway, so autoreload cannot refresh {module}, and its old code is "
        "still running."
    )
    sentence += " That import failed with {error}" if failed else ""
    summary = say(sentence, package=package, module=module, error=failed.unit.error if failed else "")
    origin = failed or next(iter(imports), None)
    if package in ("tensorflow", "keras", "numpy"):
        return Finding(summary + " Restart the kernel.", origin)
    names = tuple(name for ref in imports for name in effects_of(ref.node).binds)
    cost = say("Objects made from the old {package} keep its old code.", package=package)
    recipe = FixPlan(say("Import {package} afresh", package=package), (), cost, names, _FORGET.format(package=package))
    return Finding(summary, origin, fixes=[recipe])
