"""Seeded property tests of the edits, the builder and the hook."""

import ast
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tfnbhelper import pipeline
from tfnbhelper.cells.builder import build
from tfnbhelper.cells.revision import CannotBuild
from tfnbhelper.cells.state import KernelState
from tfnbhelper.evidence.values import Value
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.provenance.arguments import in_words
from tfnbhelper.source import edits
from tfnbhelper.source.history import History
from tfnbhelper.source.refs import ref_of
from tfnbhelper.source.units import SourceText

SEEDED = settings(
    derandomize=True, max_examples=200, deadline=5000, database=None, suppress_health_check=list(HealthCheck)
)
STATEMENTS = [
    "a = f(1)  # 注释",
    "名 = '🐱'; b = g(a, k=(2))",
    "a = a / 255",
    "c = [\n    h(a),  # one\n    b,\n]",
    "%time d = f(a)",
    "@deco\ndef f(v):\n    '''doc'''\n    return g(v) + b",
    "for i in f(a):\n    c.append(g(i))",
    "if a: b = f(b)",
    "!ls",
    "import os",
    'text = """\n%not a magic\n""" + f(a)',
    "with g(a) as e:\n\tf(e)",
    "b = 1 + \\\n    f(2)",
]


@SEEDED
@given(st.data())
def test_an_edit_leaves_everything_outside_its_spans(data):
    text = data.draw(st.text(max_size=60))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=8)))
    changes = [
        Edit("u", start, end, data.draw(st.text(max_size=5))) for start, end in zip(cuts[::2], cuts[1::2], strict=False)
    ]
    restored = edits.apply(text, changes)
    for old, new in reversed(list(zip(edits.in_order(changes), edits.landed(changes), strict=True))):
        assert restored[new.start : new.end] == old.text
        restored = restored[: new.start] + text[old.start : old.end] + restored[new.end :]
    assert restored == text


@SEEDED
@given(st.data())
def test_every_corrected_cell_parses_and_has_its_edit(data):
    texts = data.draw(
        st.lists(st.lists(st.sampled_from(STATEMENTS), min_size=1, max_size=4).map("\n".join), min_size=1, max_size=4)
    )
    history = History(
        [SourceText(text, index, index + 1) for index, text in enumerate(["a = b = c = 0", *texts, "z = f(a, b, c)"])]
    )
    failing = history.cells[-1].statements[0]
    failing.unit.stopped_at = 0
    call = data.draw(
        st.sampled_from([c for unit in history.cells for s in unit.statements for c in ref_of(history, s).calls()])
    )
    change = data.draw(
        st.sampled_from(
            [
                edits.wrap(call, "mended(", ")"),
                edits.set_argument(call, "mended", "1"),
                edits.insert_before(call, "mended = 1"),
                edits.rename(call, "mended"),
            ]
        )
    )
    try:
        cell = build(history, failing, KernelState(), FixPlan("A\ntitle", tuple(change)))
    except CannotBuild:
        return
    assert "mended" in cell.fix.code and ast.unparse(SourceText(cell.fix.code).statements[-1].node).startswith("z = ")


class Hostile:
    def __getattribute__(self, name):
        os._exit(70)  # nothing could swallow this


class HostileError(ValueError):
    def __str__(self):
        os._exit(71)


OBJECTS = st.recursive(
    st.one_of(
        st.none(),
        st.integers(),
        st.floats(),
        st.text(),
        st.sampled_from([np.ones((2, 0)), np.array(["a"]), np.ones(()), type, os]),
        st.just(Hostile).map(lambda cls: [cls()]),
    ),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3), st.tuples(inner, inner), st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=6,
)
MESSAGES = [
    "Incompatible shapes: [2] vs. [3] [Op:Sub]",
    "Input to reshape is a tensor with 0 values, but the requested shape has 0",
    "Received a label value of 3 which is outside the valid range of [0, 0)",
    "target.shape=(), output.shape=(2,)",
    "Invalid dtype: object",
    "expected ndim=3, found ndim=2. Full shape received: ()",
    "No gradients provided for any variable",
    "'NoneType' object has no attribute 'fit'",
    "Data cardinality is ambiguous",
    "Matrix size-incompatible: In[0]: [6], In[1]: [] [Op:MatMul]",
]


@pytest.fixture(scope="module")
def failing_script(tmp_path_factory):
    """A user's file whose call fails inside a stand-in for a Keras frame, which holds the same objects."""
    path = tmp_path_factory.mktemp("user") / "work.py"
    path.write_text("def work(model, x, y, error, fit):\n    return fit(model, x, y, error) - x.reshape(y[0])\n")
    library = {"__name__": "keras.src.trainer"}
    exec("def fit(self, x, y, error):\n    raise error", library)
    exec(compile(path.read_text(), str(path), "exec"), user := {})
    return lambda *objects: user["work"](*objects, library["fit"])


@SEEDED
@given(
    objects=st.tuples(OBJECTS, OBJECTS, OBJECTS),
    kind=st.sampled_from([ValueError, KeyError, AttributeError, HostileError]),
    words=st.one_of(st.sampled_from(MESSAGES), OBJECTS),
)
def test_any_exception_with_any_objects_gets_a_diagnosis(failing_script, objects, kind, words):
    try:
        failing_script(*objects, kind(words))
    except Exception as error:
        outcome = pipeline.diagnose([pipeline.Failure(error)], [], {}, seconds=3)
    assert outcome.diagnosis.failed_at.line == 2


@pytest.mark.parametrize("numbers", [[0.5, 2.7], [float("inf"), 1], (float("nan"),)])
def test_floats_are_not_read_as_a_shape(numbers):
    value = Value.of(numbers)
    assert value.as_shape is None
    assert in_words(value) == f"a {type(numbers).__name__} of {len(numbers)}"
