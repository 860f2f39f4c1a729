"""A sentence with its template and fields."""

import pickle
import weakref

import numpy as np

from tfnbhelper.model.message import Message, capitalized, joined, say, sentences, uncapitalized


class Code:
    label, shape = "x_train", (2, 3)


def test_fields_are_shown_as_text():
    said = say("{x} is {x.shape}, {{{n:,}}} {whole}, {zero}", x=Code(), n=np.int64(1234), whole=3.0, zero=0)
    assert said == "x_train is (2, 3), {1,234} 3, 0"
    assert say("{names}", names=[0, Code(), "{c}"]) == "0, x_train and {c}"


def test_it_keeps_no_object_alive_and_pickles():
    code = Code()
    alive, said = weakref.ref(code), say("{x} has {n:.1f} {what}.", x=code, n=1.25, what=say("rows"), unused=lambda: 0)
    del code
    assert alive() is None
    copy = pickle.loads(pickle.dumps(capitalized(said)))
    inner = copy.fields["phrase"]
    assert copy == "X_train has 1.2 rows." and inner.template == said.template
    assert type(inner.fields["what"]) is Message and type(inner.fields["x"]) is str


def test_parts_are_joined_without_those_that_are_missing():
    assert sentences(say("One."), None, "", say("Two.")) == "One. Two."
    assert joined("; ", [say("Cast it"), uncapitalized(say("Add an axis"))]) == "Cast it; add an axis"
    assert not sentences(None) and len(pickle.loads(pickle.dumps(say("{all}", all=list(range(3000)))))) > 3000


def test_a_field_that_ends_a_sentence_gets_one_full_stop():
    assert [say("Why: {why}.", why=why) for why in ("no", "no.")] == ["Why: no."] * 2
    assert say("{name}.history", name="f(...") == "f(....history"
