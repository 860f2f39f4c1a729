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

from tfnbhelper._walks import first_of
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say, sentences
from tfnbhelper.model.moves import Action, Move
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Basis, Finding, Said, when_said
from tfnbhelper.source.effects import IMPORTS, effects_of
from tfnbhelper.source.modules import imported_modules
from tfnbhelper.source.refs import ref_of

_FORGET = """\
import sys
for _name in [name for name in sys.modules if name.split(".")[0] == "{package}"]:
    del sys.modules[_name]"""


@when_said(r"parent '((\w+)[\w.]*)' not in sys.modules")
def find(case: Case, said: Said) -> Finding:
    package = said[2]
    summary = say(
        "An earlier import of {package} broke off halfway, so autoreload cannot refresh {module}, and its old code is "
        "still running.",
        package=package,
        module=case.evidence.reload_of or say("a module of {package}", package=said[1]),
    )
    imports = [
        ref
        for statement in case.history.statements_naming(package)
        for ref in ref_of(case.history, statement).walk(*IMPORTS)
        if any(name.partition(".")[0] == package for name in imported_modules(ref.node))
    ]
    failed = first_of(ref for ref in imports if ref.unit.error and ref.top.started and not ref.top.finished)
    if failed:
        summary = sentences(summary, say("That import failed with {error}", error=failed.unit.error))
    origin = failed or first_of(imports)
    if package in ("tensorflow", "keras", "numpy"):
        return Finding(sentences(summary, say("Restart the kernel.")), origin, basis=Basis.STATE)
    afresh = FixPlan(
        say("Import {package} afresh", package=package),
        consequence=say("Objects made from the old {package} keep its old code.", package=package),
        again=tuple(name for ref in imports for name in effects_of(ref.node).binds),
        prelude=_FORGET.format(package=package),
        moves=(Move(Action.CURE, ()),),
    )
    return Finding(summary, origin, fixes=[afresh], basis=Basis.STATE)
