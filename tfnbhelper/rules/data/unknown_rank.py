"""A tensor of unknown rank reaches code that needs to know its shape.

`decode_image` may return a still image or an animation, and `py_function` and `from_generator` may return
anything, so in a graph their results have no shape. Say what it is.

Advice: State the tensor's shape with tf.ensure_shape, right after the step that makes it.

Before:
    image = tf.io.decode_image(data, channels=3)

After:
    image = tf.io.decode_image(data, channels=3, expand_animations=False)
"""

from __future__ import annotations

from tfnbhelper.library.calls import argument, first_argument, is_call, short_name
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.pipelines import pipeline_calls
from tfnbhelper.rules.finding import Finding, Said, cure, when_said
from tfnbhelper.rules.unknown import involved
from tfnbhelper.source import edits


@when_said(
    r"contains no shape|unknown rank|not defined on an unknown TensorShape|[Ss]hape ?[=:]? ?<unknown>"
    r"|rank is undefined|unknown shape|Unknown rank"
)
def find(case: Case, said: Said) -> Finding | None:
    sources = pipeline_calls(case, "decode_image", "py_function", "numpy_function", "from_generator", "parse_tensor")
    sources = [call for call in sources if not argument(call, "expand_animations", "output_signature", "output_shapes")]
    if not sources:
        return None
    source, plan = sources[-1], None
    summary = say(
        "In a graph the result of {source} has no known rank, but the code after it needs one.",
        source=short_name(source),
    )
    if is_call(source, "decode_image"):
        changes = edits.set_argument(source, "expand_animations", "False")
        plan = cure(say("Decode still images only"), changes)
    elif image := first_argument(case.call("resize", "resize_with_pad")):
        changes = edits.wrap(image, f"{case.tf}.ensure_shape(", ", [None, None, None])")
        plan = cure(say("State the shapes"), changes)
    return Finding(summary, source, involved(case)[:2], [plan])
