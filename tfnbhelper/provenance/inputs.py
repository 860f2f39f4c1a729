"""The data that the failing model is given."""

from __future__ import annotations

from tfnbhelper._walks import first_of
from tfnbhelper.library.calls import first_argument
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import RUNS, Data, following_calls, given, part_of, run_data
from tfnbhelper.provenance.layers import applying_call


def model_input(case: Case) -> Data | None:
    """The data that the model is given, or will be given further on in the cell."""
    if case.run:
        return run_data(case, "x")
    outer = first_of(call for call in case.layer_calls if call.inputs and call.inputs[0].kind != "symbolic")
    if outer and (site := applying_call(case, outer)):
        return Data(first_argument(site), outer.given, outer.given)
    for site in reversed(case.sites):
        for call in following_calls(case, site, *RUNS):
            if ref := given(call, "x"):
                whole = case.value(ref)
                return Data(ref, whole, part_of(whole, "x"))
    return None
