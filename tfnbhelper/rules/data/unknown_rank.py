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

from tfnbhelper.evidence.datasets import element_of
from tfnbhelper.evidence.losses import loss_family
from tfnbhelper.model.diagnosis import Shape
from tfnbhelper.model.message import say
from tfnbhelper.proposals.changes import change_data
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_data
from tfnbhelper.provenance.pipelines import pipeline_calls
from tfnbhelper.rules.unknown import involved
from tfnbhelper.source import edits

_SAID = (
    r"contains no shape|unknown rank|not defined on an unknown TensorShape|[Ss]hape ?[=:]? ?<unknown>"
    r"|rank is undefined|unknown shape|Unknown rank"
)


def _known_shapes(case: Case) -> list[Shape | None]:
    """The shapes of a batch of inputs and labels, as far as the model tells them."""
    model = case.run.model if case.run else None
    if not model or len(model.inputs) != 1 or len(model.outputs) != 1 or len(model.losses) != 1:
        return []
    output, family = model.outputs[0].shape or (), loss_family(model.losses[0])
    return [model.inputs[0].shape, output[:-1] if family == "sparse" else output]


def find(case: Case) -> Finding | None:
    if not case.match_message(_SAID):
        return None
    sources = pipeline_calls(case, "decode_image", "py_function", "numpy_function", "from_generator", "parse_tensor")
    sources = [c for c in sources if not c.arg(None, "expand_animations", "output_signature", "output_shapes")]
    if not sources:
        return None
    source = sources[-1]
    summary = say(
        "In a graph the result of {source} has no known rank, but the code after it needs one.",
        source=source.last_identifier,
    )
    if source.last_identifier == "decode_image":
        return Finding(
            summary,
            source,
            involved(case)[:2],
            [fix("Decode still images only", edits.set_argument(source, "expand_animations", "False"))],
        )
    data, changes = run_data(case, "x"), []
    shapes = _known_shapes(case)
    if data and data.whole and data.is_dataset and shapes and len(element_of(data.whole).items) == 2:
        x, y = (list(shape or ()) for shape in shapes)
        labels = f"{case.tf}.reshape(y, [-1, 1])" if y == [None, 1] else f"{case.tf}.ensure_shape(y, {y})"
        changes = change_data(case, data, f"{{}}.map(lambda x, y: ({case.tf}.ensure_shape(x, {x}), {labels}))")
    elif resize := case.call("resize", "resize_with_pad"):
        changes = edits.wrap(resize.args[0], f"{case.tf}.ensure_shape(", ", [None, None, None])") if resize.args else []
    return Finding(summary, source, involved(case)[:2], [fix("State the shapes", changes)])
