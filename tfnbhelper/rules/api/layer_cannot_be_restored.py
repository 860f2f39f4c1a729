"""A saved model has a layer that cannot be made again as it is.

Keras restores a layer of your own by calling its class with the saved settings, `name` and `dtype` among them, so
`__init__` must pass those on. A `Lambda` layer is saved as code, which Keras runs only if you say that you trust it.

Advice: Let the layer's __init__ take **kwargs and pass them on, and return its own arguments from get_config.

Before:
    def __init__(self, units):
        super().__init__()
After:
    def __init__(self, units, **kwargs):
        super().__init__(**kwargs)
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.effects import parameters
from tfnbhelper.source.origins import definition
from tfnbhelper.source.refs import Ref


def _closed_init(call: Ref, name: str, keyword: str) -> Finding:
    found = definition(call, name)
    methods = found.value.children("body") if found and found.value else []
    setup = next((m for m in methods if isinstance(m.node, ast.FunctionDef) and m.node.name == "__init__"), None)
    summary = say(
        "{name}.__init__ does not take {keyword}, which Keras passes when it loads.", name=name, keyword=keyword
    )
    if not setup or not isinstance(setup.node, ast.FunctionDef):
        return Finding(summary, call)
    arguments, supers = setup.node.args, setup.calls("__init__")
    head = [*parameters(setup.node), *arguments.defaults, *filter(None, arguments.kw_defaults)]
    changes = []
    if not supers or (len(supers) == 1 and not supers[0].keywords):
        changes = edits.wrap(max(map(setup.at, head), key=lambda ref: ref.span), "", ", **kwargs")
        changes += edits.add_argument(supers[0], "**kwargs") if supers else []
    return Finding(summary, setup, fixes=[fix("Pass Keras's own arguments on", changes)])


def find(case: Case) -> Finding | None:
    closed = case.match_message(r"(\w+)\.__init__\(\) got an unexpected keyword argument '(name|trainable|dtype)'")
    unsafe = case.match_message(r"(?i)deserialization of a `?Lambda`? layer")
    call = case.call("load_model", "model_from_json", "clone_model") if closed or unsafe else None
    if not call:
        return None
    if closed:
        return _closed_init(call, closed[1], closed[2])
    # No fix, because trying one would run the file's code before the user has said that they trust it.
    return Finding("The file has a Lambda layer's code, which only safe_mode=False loads, and so runs.", call)
