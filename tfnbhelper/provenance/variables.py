"""For the error that a traced function created variables on a later call."""

from __future__ import annotations

import ast

from tfnbhelper.library.calls import calls_among, is_call, is_class, is_of_framework
from tfnbhelper.provenance.case import Case
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

LATE_VARIABLES = r"only supports singleton tf.Variables|[Cc]reat(e|ing) variables on (a )?non-first call"


def created_inside(case: Case) -> Ref | None:
    """The constructor call, inside the traced code, of the variable, layer or optimizer at fault."""
    function = case.site and case.site.function
    if not function or not any(site.function == function for site in case.sites):
        return None
    for call in case.in_statement(ast.Call):
        for made in calls_among(map(resolve, (call, call.func, call.owner))):
            constructs = is_class(made) and not is_call(made, "GradientTape", "TensorArray")
            if constructs and made.function == function and is_of_framework(made):
                return made
    return None
