"""A network of `keras.applications` does not take images of this size, or with this number of channels.

Each has a smallest size, and its ImageNet weights are made for three channels. With `include_top=True` they fit only
the size that they were trained on. Resize the images or repeat their grey channel, or leave the top out and add your
own.

Advice: Give the network three channels and at least its smallest size, and convert the images to that.

Before:
    VGG16(include_top=False, input_shape=(28, 28, 1))
After:
    VGG16(include_top=False, input_shape=(32, 32, 3))  # with the images converted to match
"""

from __future__ import annotations

from tfnbhelper.library.calls import argument, short_name
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, tensor, when_said
from tfnbhelper.source.origins import resolve


@when_said(
    r"Input size must be at least (\d+x\d+)|The input must have (3) channels"
    r"|include_top=True.{0,60}`input_shape` should be (\(.*?\))",
    in_framework=True,
)
def find(case: Case, said: Said) -> Finding:
    call = case.call("applications.*")
    given = argument(call, "input_shape", "input_tensor")
    value = case.value(given) if case.is_live else None  # a saved cell may have been mended since
    quoted = case.match_message(r"input_shape=\((\d+), (\d+), (\d+)\)")
    shape = tuple(map(int, quoted.groups())) if quoted else value and (value.shape or value.as_shape)
    fields = {
        "network": short_name(call) or say("the network"),
        "needs": said[said.lastindex or 0],
        "shape": shape or say("another shape"),
    }
    summary = say(
        "With its top and its ImageNet weights, {network} takes only {needs}, but is given {shape}.", **fields
    )
    if said[1]:
        summary = say("{network} needs images of at least {needs}, but is given {shape}.", **fields)
    elif said[2]:
        summary = say("The weights of {network} need {needs} channels, but it is given {shape}.", **fields)
    return Finding(summary, resolve(given) if given else case.site, [tensor(say("its input"), shape)])
