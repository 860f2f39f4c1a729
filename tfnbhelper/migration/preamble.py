"""Puts in the replacements and the imports that rewritten code uses."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping

from tfnbhelper.migration.blocks import code_of, is_block
from tfnbhelper.migration.program import ALIASES, Program
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.source.effects import IMPORTS
from tfnbhelper.source.origins import definition
from tfnbhelper.source.refs import Ref

_IMPORTS = {
    "tf": "import tensorflow as tf",
    "tensorflow": "import tensorflow",
    "np": "import numpy as np",
    "numpy": "import numpy",
    "keras": "from tensorflow import keras",
}


def _after_imports(use: Ref, code: str) -> Edit:
    """Behind the last import ahead of a use, or else at the top of its cell or file."""
    unit = use.unit
    ahead = [s for s in unit.statements if s.end <= use.top.start]
    heads = [s for s in ahead if isinstance(s.node, IMPORTS) or "disable_v2_behavior" in s.code[:40]]
    heads = heads or [
        s for s in ahead[:1] if isinstance(vars(s.node).get("value"), ast.Constant) and isinstance(s.node, ast.Expr)
    ]
    line = heads[-1].last_line if heads else 0
    if heads and use.top.line > line:
        end = unit.line_start(line) + len(unit.lines[line - 1])
        return Edit(unit.key, end, end, "\n" + code)
    start = unit.line_start(unit.statements[0].line if unit.file or unit.header or unit.text.startswith("#!") else 1)
    return Edit(unit.key, start, start, code + "\n")


def _is_missing(use: Ref) -> bool:
    found = definition(use)
    is_late = bool(found and found.target.unit.file == use.unit.file and found.target.top > use.top)
    return not found or (is_late and isinstance(found.target.node, ast.alias))


def preambles(program: Program, made: Mapping[str, list[Edit]]) -> list[Edit]:
    written = {key: set(re.findall(r"\w+", " ".join(edit.text for edit in edits))) for key, edits in made.items()}
    new = [ref for ref in program.of_type(ast.Name) if ref.name in written.get(ref.unit.key, ()) and not ref.is_store]
    changes = []
    for file in dict.fromkeys(ref.unit.file for ref in new):
        own = [ref for ref in new if ref.unit.file == file]
        if blocks := [ref for ref in own if is_block(ref.text) and not definition(ref)]:
            changes += _blocks(program, blocks)
            continue
        first_uses = {ref.text: ref for ref in reversed(own) if ref.text in _IMPORTS and _is_missing(ref)}
        changes += [_after_imports(first_uses[name], line) for name, line in _IMPORTS.items() if name in first_uses]
    return changes


def _blocks(program: Program, uses: list[Ref]) -> list[Edit]:
    first = uses[0]
    present = {
        name
        for ref in program.beside(first, program.nodes)
        if ref.node is ref.top.node
        for name in ref.top.effects.binds
    }
    code = code_of({ref.text for ref in uses}, present)
    for usual in ALIASES:
        code = re.sub(rf"(?<![\w.]){usual}\.", program.alias(usual, first) + ".", code)
    return [_after_imports(first, f"\n\n{code}\n")]
