"""What code does beyond binding names, as its text shows: random draws, changes in place, files and pairs."""

import ast

import pytest

from tfnbhelper.cells.heading import fix_id_in, heading, with_consequence
from tfnbhelper.source.draws import random_draws
from tfnbhelper.source.history import History
from tfnbhelper.source.mutation import changed_indirectly
from tfnbhelper.source.reach import reach
from tfnbhelper.source.units import SourceText
from tfnbhelper.source.writes import ANYTHING, spelled_path, writes_of
from tfnbhelper.trial.worker.meaning_checks import mixes_axes

IMPORTS = "import os, numpy as np\nfrom sklearn.model_selection import train_test_split\nx = y = model = None"


def last_of(code):
    history = History([SourceText(IMPORTS), SourceText(code, 1)])
    return history, history.cells[1].statements[-1]


@pytest.mark.parametrize(
    ("code", "draws"),
    [
        ("a, b = train_test_split(x)", True),
        ("a, b = train_test_split(x, random_state=0)", False),
        ("a, b = train_test_split(x, shuffle=False)", False),
        ("np.random.seed(0)\na = np.random.rand(3)", True),
        ("def draw():\n    np.random.seed(0)\n    return np.random.rand(3)\na = draw()", False),
        ("rng = np.random.default_rng(0)\na = rng.permutation(3)", True),
        ("a = np.random.default_rng(0).permutation(3)", False),
        ("a = x.sample(frac=1)", True),
        ("from sklearn.cluster import KMeans\ngroups = KMeans(2)\ngroups.fit(x)", True),
        ("from sklearn.cluster import KMeans\ngroups = KMeans(2, random_state=0).fit(x)", False),
        ("from sklearn.preprocessing import StandardScaler\nx = StandardScaler().fit_transform(x)", False),
    ],
)
def test_draws(code, draws):
    assert bool(random_draws(reach(*last_of(code)))) == draws


@pytest.mark.parametrize(
    ("code", "changed"),
    [
        ("def scale(rows):\n    rows /= 255\nscale(x)", {"x"}),
        ("def scale(rows):\n    rows = rows / 255\n    rows -= 1\nscale(x)", set()),
        ("def inner(a):\n    a[0] = 0\ndef outer(b, c):\n    inner(c)\nouter(x, y)", {"y"}),
        ("for part in (x, y):\n    part -= 1", {"x", "y"}),
        ("np.clip(y, 0, 1, out=x)", {"x"}),
        ("np.divide(y, 2, x)", {"x"}),
        ("for key, (rows, labels) in x.items():\n    rows /= 2", {"x"}),
        ("for rows in [pair[0] for pair in x]:\n    rows /= 2", {"x"}),
        ("for rows in [part * 2 for part in x]:\n    rows /= 2", set()),
        ("scaler = Scaler(copy=False)\nscaled = scaler.transform(x)", {"x"}),
        ("def drop(table):\n    del table['a']\ndrop(x)", {"x"}),
        ("def scale():\n    rows = x\n    rows /= 2\nscale()", {"x"}),
        ("class A:\n    def note(self):\n        y.append(1)\nA().note()", {"y"}),
        ("class A:\n    def __init__(self, rows):\n        rows -= 1\na = A(x)", {"x"}),
        ("def head(a):\n    return a[:9]\ndef scale(b):\n    part = head(b)\n    part /= 2\nscale(x)", {"x"}),
        ("def half(a):\n    a = a / 2\n    return a\ndef scale(b):\n    c = half(b)\n    c /= 2\nscale(x)", set()),
    ],
)
def test_changes_in_place(code, changed):
    assert changed_indirectly(*last_of(code)) == changed


@pytest.mark.parametrize(
    ("code", "writes"),
    [
        ("name = 'best'\nmodel.save(f'{name}.keras')", [("overwrites", "best.keras")]),
        ("keep = ModelCheckpoint('at{epoch}.h5')\nmodel.fit(x, callbacks=[keep])", [("overwrites", "at*.h5")]),
        ("def log(path):\n    open(path, 'a').write('')\nlog('runs.txt')", [("adds to", "runs.txt")]),
        ("os.remove('old.h5')", [("deletes", "old.h5")]),
        ("open('notes.txt').read()", []),
    ],
)
def test_files(code, writes):
    found = writes_of(reach(*last_of(code)))
    assert [(w.verb, spelled_path(w.path, lambda name: None).replace(ANYTHING, "*")) for w in found] == writes


@pytest.mark.parametrize(
    ("before", "after", "mixed"),
    [((9, 28, 28), (9, 784), False), ((1, 11), (11, 1), False), ((9, 3, 8), (9, 8, 3), True), ((6, 4), (4, 6), True)],
)
def test_reshapes(before, after, mixed):
    assert mixes_axes(before, after) == mixed


def test_a_consequence_stays_a_comment_and_keeps_the_id():
    code = heading("Corrects In[3].", "0123abcd", None) + "# the user's own\nrun()"
    changed = with_consequence(code, "Overwrites a\nimport os\\g<0>. " + "More words. " * 30)
    assert ast.unparse(ast.parse(changed)) == "run()" and "# the user's own" in changed
    assert fix_id_in(changed) == "0123abcd" and with_consequence(changed, None) == code
