"""A generator yields something other than its signature declares.

`from_generator` checks every element against `output_signature`. A size that varies, such as that of the short
last batch or of a sequence, must be None there.

Advice: Make the signature state the shapes and dtypes that the generator really yields.

Before:
    tf.TensorSpec((32, 28, 28), tf.float32)

After:
    tf.TensorSpec((None, 28, 28), tf.float32)
"""

from __future__ import annotations

from tfnbhelper._walks import first_of, last_of
from tfnbhelper.evidence.messages import shape_in
from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.model.shapes import compare
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.pipelines import pipeline_calls
from tfnbhelper.provenance.sizes import shape_items
from tfnbhelper.rules.finding import Finding, Said, cure, fix, tensor, when_said
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind


@when_said(
    r"`generator` yielded an element (?:of shape (\(.*?\)) where an element of shape (\(.*?\)) was expected"
    r"|that did not match the expected structure|that could not be converted)"
)
def find(case: Case, said: Said) -> Finding:
    generator = last_of(pipeline_calls(case, "from_generator"))
    if not said[1]:
        summary = say("The generator yields elements of another structure or dtype than its signature declares.")
        return Finding(summary, generator)
    has, wants = map(shape_in, said.groups())
    summary = say("The generator yields {has}, but its signature declares {wants}.", has=has, wants=wants)
    shown = compare(tensor(say("yielded"), has), tensor(say("declared"), wants))
    specs = calls_behind(argument(generator, "output_signature"), "TensorSpec")
    sizes = {ref: tuple(map(case.integer, shape_items(ref))) for spec in specs if (ref := argument(spec, "shape"))}
    failing = first_of(ref for ref in sizes if sizes[ref] == wants)
    plan = None
    if failing and has and wants and has[1:] == wants[1:]:
        firsts = [shape_items(ref)[0] for ref in sizes if sizes[ref][:1] == wants[:1]]
        changes = edits.replace(firsts, "None")
        plan = cure(say("Let the first size vary"), changes)
    elif failing and has == wants[1:]:
        plan = fix(say("Declare {shape}", shape=has), edits.replace(failing, str(has)), does=Action.SET_SIZE)
    return Finding(summary, failing or generator, shown, [plan])
