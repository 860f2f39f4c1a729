"""What code does beyond making values. It is taken to act unless it is known not to."""

import ast

import pytest

from tfnbhelper.source.acts import acts_of, came_before
from tfnbhelper.source.history import History
from tfnbhelper.source.reach import reach
from tfnbhelper.source.refs import ref_of
from tfnbhelper.source.units import SourceText
from tfnbhelper.source.writes import ANYTHING, spelled_path, writes_of

IMPORTS = "import os, json, keras, requests, subprocess, numpy as np, pandas as pd, somelib\nfrom pathlib import Path"


def last_of(code):
    history = History([SourceText(IMPORTS, 0, 1), SourceText(code, 1, 2)])
    return history, history.cells[1].statements[-1]


def named(code):
    return [act.label for act, _ in acts_of(reach(*last_of(code))) if not act.is_change]


@pytest.mark.parametrize(
    ("code", "label"),
    [
        ("!rm -rf runs", "`!rm -rf runs` (In[2] line 1)"),
        ("def train():\n    !rm -rf runs\ntrain()", "`!rm -rf runs` (In[2] line 2)"),
        ("for n in (1, 2):\n    listed = !ls\n", "`listed = !ls` (In[2] line 2)"),
        ("def train():\n    %rm old.h5\ntrain()", "`%rm old.h5` (In[2] line 2)"),
        ("def train():\n    os.system('rm a')\ntrain()", "`os.system('rm a')` (In[2] line 2)"),
        ("done = subprocess.run(['make'])", "`subprocess.run(['make'])` (In[2] line 1)"),
        ("class A:\n    def go(self):\n        requests.post(url)\nA().go()", "`requests.post(url)` (In[2] line 3)"),
        ("rows = somelib.load()", "`somelib.load()` (In[2] line 1)"),
        ("gone = list(map(os.system, lines))", "`os.system` (In[2] line 1)"),
        ("size = int(input())", "`input()` (In[2] line 1)"),
        ("def tidy():\n    os.system('a')\nfor step in [tidy]:\n    step()", "`os.system('a')` (In[2] line 2)"),
        (
            "def told(f):\n    def both():\n        os.system('a')\n        f()\n    return both\n"
            "@told\ndef train():\n    pass\ntrain()",
            "`os.system('a')` (In[2] line 3)",
        ),
        (
            "class Tell(keras.callbacks.Callback):\n    def on_train_begin(self, logs):\n        os.system('a')\n"
            "model.fit(x, callbacks=[Tell()])",
            "`os.system('a')` (In[2] line 3)",
        ),
    ],
)
def test_it_acts(code, label):
    assert named(code) == [label]


@pytest.mark.parametrize(
    "code",
    [
        "def train():\n    !rm -rf runs",
        "x = np.stack([json.load(open(os.path.join('a', n))) for n in sorted(os.listdir('a'))])",
        "class A:\n    def go(self):\n        pass\n    def tidy(self):\n        os.system('a')\nA().go()",
        "mode = somelib.BEST",
        "%matplotlib inline",
        "def f(input):\n    return input(3)\nf(abs)",
    ],
)
def test_it_only_computes(code):
    assert named(code) == []


@pytest.mark.parametrize(
    ("body", "has_run"),
    [
        ("os.system('a')\n    fails()", True),
        ("fails()\n    os.system('a')", False),
        ("fails()\n    tell()", False),
        ("tell()\n    fails()", True),
        ("os.system(fails())", False),
        ("for n in (1, 2):\n        fails()\n        os.system('a')", True),
    ],
)
def test_what_stands_after_the_failure_has_not_run(body, has_run):
    history, last = last_of(f"def tell():\n    os.system('a')\ndef train():\n    {body}\ntrain()")
    code = reach(history, last)
    stack = [*ref_of(history, last).walk(ast.Call), *(call for call in code.calls if call.text == "fails()")]
    assert [came_before(ref, stack) for _, ref in acts_of(code)] == [has_run]


@pytest.mark.parametrize(
    ("code", "writes"),
    [
        ("x = np.load('x.npy', mmap_mode='r+')", [("changes", "x.npy")]),
        ("x = np.load('x.npy', mmap_mode='r')", []),
        ("x = np.memmap('x.bin', mode='w+', shape=9)", [("overwrites", "x.bin")]),
        ("os.rename('a', 'b')", [("overwrites", "b"), ("moves", "a")]),
        ("Path('a').replace('b')", [("overwrites", "b"), ("moves", "a")]),
        ("name = Path('a').name.replace('a', 'b')", []),
        ("file = open('a', somelib.mode())", [("changes", "a")]),
        ("book = pd.ExcelWriter('a.xlsx')", [("overwrites", "a.xlsx")]),
    ],
)
def test_files(code, writes):
    found = writes_of(reach(*last_of(code)))
    assert [(w.verb, spelled_path(w.path, lambda name: None).replace(ANYTHING, "*")) for w in found] == writes
