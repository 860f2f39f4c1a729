"""For the error that a traced function created variables on a later call."""

from __future__ import annotations

from tfnbhelper.library.calls import is_class, is_of_framework, short_name
from tfnbhelper.provenance.case import Case
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

LATE_VARIABLES = r"only supports singleton tf.Variables|[Cc]reat(e|ing) variables on (a )?non-first call"


def created_inside(case: Case) -> Ref | None:
    """The constructor call, inside the traced code, of the variable, layer or optimizer at fault."""
    site = case.site
    for call in case.calls(site=site and site.statement):
        for made in filter(None, (call, resolve(call.func), call.receiver and resolve(call.receiver))):
            constructs = made.is_call and is_class(made) and short_name(made) not in ("GradientTape", "TensorArray")
            if constructs and made.function and any(made.function == s.function for s in case.sites if s.function):
                if made.function == (site and site.function) and is_of_framework(made):
                    return made
    return None
