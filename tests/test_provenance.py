"""One size reaches a layer in many ways. The recording finds its literal, and the source finds it or nothing."""

import random

import pytest
from replays import replay

from tfnbhelper.library.calls import argument, calls_in
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import ref_of

START = """\
from dataclasses import dataclass, replace
from functools import partial
from collections import namedtuple
from types import SimpleNamespace
def Dense(units, activation=None):
    return [units]
yes, no = True, False
# %%
"""
# RIGHT is the literal that arrives, and OTHER one that does not.
WAYS = {
    "in place": "Dense(RIGHT)",
    "by keyword": "Dense(units=RIGHT)",
    "a name": "n = RIGHT\nDense(n)",
    "an alias": "n = RIGHT\nm = n\nDense(m)",
    "a name bound again": "n = OTHER\n# %%\nn = RIGHT\nDense(n)",
    "a name bound again later": "n = RIGHT\nm = n\nn = OTHER\nDense(m)",
    "unpacking": "m, n = OTHER, RIGHT\nDense(n)",
    "a swap": "m, n = RIGHT, OTHER\nm, n = n, m\nDense(n)",
    "the first branch": "if yes:\n    n = RIGHT\nelse:\n    n = OTHER\nDense(n)",
    "the second branch": "if no:\n    n = OTHER\nelse:\n    n = RIGHT\nDense(n)",
    "a branch not taken": "n = RIGHT\nif no:\n    n = OTHER\nDense(n)",
    "a branch in a function": "def f(big):\n    n = RIGHT\n    if big:\n        n = OTHER\n    return Dense(n)\nf(no)",
    "a parameter that a branch may set": "def f(n):\n    if no:\n        n = OTHER\n    return Dense(n)\nf(RIGHT)",
    "a conditional expression": "Dense(RIGHT if yes else OTHER)",
    "or": "n = None\nDense(n or RIGHT)",
    "a handler that did not run": "try:\n    n = RIGHT\nexcept KeyError:\n    n = OTHER\nDense(n)",
    "a dict": "c = {'a': OTHER, 'n': RIGHT}\nDense(c['n'])",
    "a dict with a key twice": "c = {'n': OTHER, 'n': RIGHT}\nDense(c['n'])",
    "a merged dict": "d = {'n': RIGHT}\nc = {'n': OTHER, **d}\nDense(c['n'])",
    "a dict entry set later": "c = {'n': OTHER}\nc['n'] = RIGHT\nDense(c['n'])",
    "a dict entry set in a branch": "c = {'n': RIGHT}\nif no:\n    c['n'] = OTHER\nDense(c['n'])",
    "a dict entry set by a variable": "c, k = {'n': OTHER}, 'n'\nc[k] = RIGHT\nDense(c['n'])",
    "update": "c = dict(n=OTHER)\nc.update(n=RIGHT)\nDense(c['n'])",
    "update before a call": "c = dict(n=OTHER)\nc.update(n=RIGHT)\ndef f(d):\n    return Dense(d['n'])\nf(c)",
    "get": "c = {'n': RIGHT}\nDense(c.get('n', OTHER))",
    "a nested dict": "c = {'head': {'n': RIGHT}, 'n': OTHER}\nDense(c['head']['n'])",
    "a list": "s = [OTHER, RIGHT]\nDense(s[-1])",
    "a list that grew": "s = [OTHER]\ns.append(RIGHT)\nDense(s[-1])",
    "a list that was reversed": "s = [OTHER, RIGHT]\ns.reverse()\nDense(s[0])",
    "a list with a star": "t = [OTHER, RIGHT]\ns = [*t, OTHER]\nDense(s[1])",
    "a loop": "for n in (OTHER, RIGHT):\n    Dense(n)",
    "a comprehension": "[Dense(n) for n in (OTHER, RIGHT)]",
    "a parameter": "def f(n):\n    return Dense(n)\nf(OTHER)\nf(RIGHT)",
    "a default": "def f(n=RIGHT):\n    return Dense(n)\nf()",
    "a default that is overridden": "def f(n=OTHER):\n    return Dense(n)\nf(n=RIGHT)",
    "**kwargs": "def f(n=OTHER):\n    return Dense(n)\nf(**{'n': RIGHT})",
    "*args": "def f(m, n=OTHER):\n    return Dense(n)\nf(*[OTHER, RIGHT])",
    "partial": "def f(n=OTHER):\n    return Dense(n)\npartial(f, n=RIGHT)()",
    "a closure": "def f(n):\n    return lambda: Dense(n)\ng = f(RIGHT)\nh = f(OTHER)\ng()",
    "a result": "def size():\n    return RIGHT\nDense(size())",
    "one of two results": "def size(big):\n    if big:\n        return OTHER\n    return RIGHT\nDense(size(no))",
    "a global that a function sets": "n = OTHER\ndef grow():\n    global n\n    n = RIGHT\ngrow()\nDense(n)",
    "a class": "class C:\n    n = RIGHT\nDense(C.n)",
    "a subclass": "class C:\n    n = OTHER\nclass D(C):\n    n = RIGHT\nDense(D().n)",
    "a method of the base": (
        "class C:\n    n = OTHER\n    def f(self):\n        return Dense(self.n)\nclass D(C):\n    n = RIGHT\nD().f()"
    ),
    "an attribute": "class C:\n    def __init__(self, n):\n        self.n = n\nDense(C(RIGHT).n)",
    "an attribute set twice": (
        "class C:\n    def __init__(self):\n        self.n = OTHER\n    def grow(self):\n        self.n = RIGHT\n"
        "c = C()\nc.grow()\nDense(c.n)"
    ),
    "an attribute set from outside": "class C:\n    n = OTHER\nc = C()\nc.n = RIGHT\nDense(c.n)",
    "setattr": "c = SimpleNamespace(n=OTHER)\nsetattr(c, 'n', RIGHT)\nDense(c.n)",
    "a dataclass": "@dataclass\nclass C:\n    n: int = OTHER\nDense(C(n=RIGHT).n)",
    "a dataclass by position": "@dataclass\nclass C:\n    n: int = OTHER\nDense(C(RIGHT).n)",
    "replace": "@dataclass\nclass C:\n    n: int = OTHER\nDense(replace(C(), n=RIGHT).n)",
    "a named tuple": "C = namedtuple('C', 'm n')\nDense(C(OTHER, RIGHT).n)",
}
FOLLOWED_BY_THE_SOURCE = (
    *("in place", "a name", "an alias", "a name bound again", "unpacking", "a dict", "a dict entry set later"),
    *("a list", "a parameter", "a default", "a result", "a class", "a subclass", "an attribute", "a dataclass"),
)


def literal_behind(way, recorded):
    """Where the size of the last layer is found to be written, as "right", "other" or None."""
    draw = random.Random(way)
    right, other = draw.sample(range(2, 600), 2)
    history, _, error = replay(START + WAYS[way].replace("RIGHT", str(right)).replace("OTHER", str(other)), recorded)
    assert not error
    calls = [
        call
        for unit in history.cells
        for s in unit.statements
        for call in calls_in(ref_of(history, s), "Dense", "own:Dense")
    ]
    size = argument(calls[-1], "units")
    if recorded:
        size = history.recording.ref_of(history.recording.latest(size.node))
    return {right: "right", other: "other"}.get(literal) if type(literal := resolve(size).literal) is int else None


@pytest.mark.parametrize("way", WAYS)
def test_the_recording_finds_the_literal(way):
    assert literal_behind(way, recorded=True) == "right"


@pytest.mark.parametrize("way", WAYS)
def test_the_source_gives_the_right_literal_or_none(way):
    assert literal_behind(way, recorded=False) in (["right"] if way in FOLLOWED_BY_THE_SOURCE else ["right", None])
