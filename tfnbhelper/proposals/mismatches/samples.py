"""Arrays that must have a row for each sample, and differ in their number of rows."""

from __future__ import annotations

from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data, Role, given, run_data
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref


def counts_samples(case: Case) -> bool:
    slicing = case.match_message(r"Dimensions \d+ and \d+ are not compatible") and case.call("from_tensor_slices")
    one_batch = case.run and case.run.method.endswith("_on_batch") and case.match_message("(?i)shape|dimension")
    return bool(slicing or one_batch or case.match_message(r"Data cardinality is ambiguous|same number of samples"))


def _arrays(case: Case, ref: Ref | None, role: Role) -> list[Data]:
    """An argument, or each of the arrays that it lists."""
    refs = (resolve(ref).items or resolve(ref).children("values") or [ref]) if ref else []
    return [Data(part, value, value, role) for part in refs if (value := case.value(part)) and value.shape]


def _groups(case: Case) -> list[list[Data]]:
    if (slicing := case.call("from_tensor_slices")) and len(pair := resolve(slicing.arg(0) or slicing).items) > 1:
        return [_arrays(case, pair[0], "x") + _arrays(case, pair[1], "y")]
    groups = [[data for data in (run_data(case, "x"), run_data(case, "y")) if data and data.shape]]
    for validation in (False, True) if case.run_call else ():
        assert case.run_call
        x, y = given(case.run_call, "x", validation), given(case.run_call, "y", validation)
        groups.append(_arrays(case, x, "x") + (_arrays(case, y, "y") if y != x else []))
    return groups


def differing_samples(case: Case) -> tuple[Data, Data] | None:
    """The first array of the call, and one with another number of rows."""
    for first, *others in filter(None, _groups(case) if counts_samples(case) else []):
        if odd := next((data for data in others if (data.shape or ())[:1] != (first.shape or ())[:1]), None):
            return first, odd
    return None
