"""An operation gets tensors of two dtypes, or of one that it cannot take.

Unlike NumPy, TensorFlow never converts between dtypes by itself. NumPy makes float64 and int64, decoded images
are uint8, and weights are float32, so one side needs `tf.cast`.

Advice: Cast with tf.cast, so that the operands have one dtype which the operation takes: float32 for arithmetic.

Before:
    image = tf.io.decode_png(data) / 255.0

After:
    image = tf.cast(tf.io.decode_png(data), tf.float32) / 255.0
"""

from __future__ import annotations

import ast

from tfnbhelper.evidence.messages import gist
from tfnbhelper.evidence.models import default_float, describe
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.changes import cast, change_data
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.inputs import model_input
from tfnbhelper.provenance.operands import Operand, operands_of, operation_site, parts
from tfnbhelper.source import edits
from tfnbhelper.source.origins import local_scope, resolve
from tfnbhelper.source.refs import Ref, ref_of

_MIXED = (
    r"was expected to be a \w+ tensor but is a \w+ tensor|that does not match type|must have the same dtype"
    r"|have types \[.*don't all match"
    r"|Cannot convert .{1,40} to EagerTensor of dtype|Expected \w+ passed to parameter"
    r"|Tensor conversion requested dtype|Expected u?int\d+, but got"
)
_REFUSED = (
    r"Value for attr '(\w+)' of (\w+) is not in the list of allowed values"
    r"|parameter '(\w+)' has DataType (\w+) not in list of allowed|Could not find device for node"
)
_ARITHMETIC = ("sum", "mean", "square", "abs", "reduce_sum", "reduce_mean", "multiply")
_LONGEST_CHAIN = 8
_PREFERRED = ("float32", "float64", "float16", "bfloat16", "int64", "int32")


def _cast(case: Case, ref: Ref, dtype: str) -> list[Edit]:
    """A local that is used again is cast once, for all its uses."""
    code = f"{case.tf}.cast({{}}, {case.tf}.{dtype})"
    scope = local_scope(ref, ref.text) if ref.name else None
    later = (
        [r for r in scope.walk(ast.Name) if r.name == ref.name and r.span > ref.span and not r.is_store]
        if scope
        else []
    )
    arithmetic = later and all(
        isinstance(r.parent.node, ast.BinOp) or r.parent.last_identifier in _ARITHMETIC for r in later
    )
    if ref.is_store or (arithmetic and not isinstance(scope and scope.node, ast.Lambda)):
        return edits.insert_before(ref, f"{ref.text} = {code.format(ref.text)}")
    return edits.fill(ref, code)


def _in_layer(case: Case) -> Finding | None:
    call = case.evidence.layer_calls[-1] if case.evidence.layer_calls else None
    data = model_input(case)
    if (
        not call
        or not data
        or not data.value
        or not (data.value.dtype or "").startswith(("int", "uint"))
        or call.layer.is_a("Embedding")
    ):
        return None
    if [value.dtype for value in call.inputs] != [data.value.dtype]:
        return None
    summary = say(
        "{data} is {dtype}, but {layer} needs floats.",
        data=data.label,
        dtype=data.value.dtype,
        layer=describe(call.layer),
    )
    return Finding(
        summary,
        data.origin,
        [tensor(data.label, data.value)],
        [fix("Cast it to float32", change_data(case, data, cast("float32")))],
    )


def _maker_of_dtype(case: Case, made: Ref, dtype: str | None) -> Ref | None:
    """The operation that first gave this dtype, if the code shows it."""
    for _ in range(_LONGEST_CHAIN):
        if not made.is_call and not isinstance(made.node, ast.BinOp):
            return None
        given = [*parts(made), *filter(None, [made.receiver])]
        carried = [ref for ref in given if (value := case.value(ref)) and value.is_tensor and value.dtype == dtype]
        if not carried:
            return made
        made = resolve(carried[0])
    return None


def _in_its_cell(made: Ref) -> list[Ref]:
    return [
        call
        for statement in made.unit.statements
        for call in ref_of(made.history, statement).calls(made.last_identifier)
    ]


def find(case: Case) -> Finding | None:
    refused = case.match_message(_REFUSED)
    if not refused and not case.match_message(_MIXED):
        return None
    if case.op and case.op.frames and not case.op.direct:
        return _in_layer(case)
    site = operation_site(case) or next(iter(case.candidates(ast.BinOp, ast.Call)[-1:]), None)
    given = [o for o in operands_of(case) if o.value.dtype and o.ref]
    if not given and site:
        given = [
            Operand(v, ref, ref.label) for ref in parts(site) if (v := case.value(ref)) and v.is_tensor and v.dtype
        ]
    if not given and site and site.args and case.op and len(case.op.operands) == 1:  # such as a reduction
        given = [Operand(value, site.args[0], site.args[0].label) for value in case.op.operands if value.dtype]
    if not given:
        return Finding(
            say("The operands' dtypes do not go together: {gist}", gist=gist(case.message)), site or case.site
        )
    dtypes = {o.value.dtype or "" for o in given}
    shown = [tensor(o.label, o.value) for o in given]
    if refused and (refused[1] or refused[3]) in ("Tindices", "TI", "Tlabels", "indices", "labels"):
        wanted, wrong = "int32", [o for o in given if (o.value.dtype or "").startswith("float")][-1:]
    else:
        weights = [
            o.value.dtype for o in given if o.value.kind == "variable" and (o.value.dtype or "").startswith("float")
        ]
        best = next(
            (d for d in (*[default_float()] * (default_float() != "float32"), *weights, *_PREFERRED) if d in dtypes),
            "float32",
        )
        wanted = (
            "float32" if len(dtypes) == 1 or (refused and not (best or "").startswith("float")) else best or "float32"
        )
        wrong = [o for o in given if o.value.dtype != wanted]
    if not wrong or "string" in dtypes:
        return None
    right = next((o for o in given if o not in wrong), None)
    sentence = (
        "{wrong} is {dtype} and {right} is {wanted}, and TensorFlow does not convert between them."
        if right and right.value.dtype == wanted
        else "{wrong} is {dtype}, but this operation needs {wanted}."
    )
    summary = say(
        sentence, wrong=wrong[0].label, dtype=wrong[0].value.dtype, right=right and right.label, wanted=wanted
    )
    changes = [edit for o in wrong if o.ref for edit in _cast(case, o.ref, wanted)]
    casting = fix(say("Cast {wrong} to {wanted}", wrong=wrong[0].label, wanted=wanted), changes)
    made = resolve(wrong[0].ref) if wrong[0].ref else None
    if made and made.last_identifier == "Variable" and made.args:
        alike = [call for call in _in_its_cell(made) if call.args and not call.arg(None, "dtype")]
        plain = [call for call in alike if type(call.args[0].literal) in (int, float)]
        typed = [edit for call in plain for edit in edits.add_argument(call, f"dtype={case.tf}.{wanted}")]
        if made in plain and (wrong[0].value.dtype or "").startswith("float"):
            return Finding(summary, made, shown, [fix(say("Make it {wanted}", wanted=wanted), typed), casting])
    begun = _maker_of_dtype(case, made, wrong[0].value.dtype) if made else None
    return Finding(summary, begun or site or case.site, shown, [casting])
