"""Finding live code in a text, and keeping comments through edits."""

import ast
import textwrap

import pytest

from tfnbhelper.source import edits
from tfnbhelper.source.comments import with_comments_kept
from tfnbhelper.source.compiled import functions_of, placement
from tfnbhelper.source.history import History
from tfnbhelper.source.refs import ref_of
from tfnbhelper.source.units import SourceText

MODULE = '''\
import numpy as np


class Other:
    def call(self, rows):
        return rows


class Net:
    def call(self, rows, gain=2):
        """说明"""
        total = np.add(
            rows,  # the first
            gain,
        )
        try:
            parts = [part * gain for part in total if part]
        finally:
            pass

        for part in parts:
            if part > 1: return np.abs(part)
        return (lambda: total)()
'''


def methods(text):
    return [code for code in functions_of(SourceText(text)) if code.co_name == "call"]


def test_a_function_that_was_compiled_from_its_unparsed_form():
    alone = "class Made:\n" + textwrap.indent(ast.unparse(ast.parse(MODULE).body[-1].body[0]), "    ")
    lines = placement(methods(alone)[0], functions_of(SourceText(MODULE))).lines
    for code, line in (("np.add", 12), ("parts =", 17), ("np.abs", 22), ("lambda", 23)):
        (row,) = (row for row, text in enumerate(alone.split("\n"), start=1) if code in text)
        assert lines[row] == line


def test_a_function_that_is_in_its_place_or_has_moved():
    live = methods(MODULE)[1]
    assert not placement(live, functions_of(SourceText(MODULE))).has_moved
    assert placement(live, functions_of(SourceText("# 注释\n" + MODULE))).lines[22] == 23


@pytest.mark.parametrize(("old", "new"), [("> 1", "> 1.0"), ("part * gain", "part + gain"), ("np.abs", "np.exp")])
def test_a_function_that_was_edited_is_not_found(old, new):
    assert placement(methods(MODULE)[1], functions_of(SourceText(MODULE.replace(old, new)))) is None


@pytest.mark.parametrize(
    ("code", "change", "expected"),
    [
        ("if a:\n    f(1)  # 归一化\n    g()", edits.remove_statement, "if a:\n    # 归一化\n    g()"),
        ("y = f(1,  # one\n      2)", lambda call: edits.replace(call, "g(3)"), "y = g(3)  # one"),
        ("y = f(1,  # one\n      2)", lambda call: edits.remove_item(call.args[0]), "y = f(  # one\n2)"),
        ("y = f(1,  # one\n      2) + 1", lambda call: edits.replace(call, "g(3)"), None),
        ("y = f('# text')", lambda call: edits.replace(call, "g(3)"), "y = g(3)"),
    ],
)
def test_an_edit_keeps_the_comments_that_it_covers(code, change, expected):
    history = History([SourceText(code)])
    call = ref_of(history, history.cells[0].statements[0]).calls()[0]
    edited = edits.apply(code, with_comments_kept(history, change(call)))
    assert ast.dump(ast.parse(edited)) == ast.dump(ast.parse(edits.apply(code, change(call))))
    assert edited == expected if expected else "# one" in edited
