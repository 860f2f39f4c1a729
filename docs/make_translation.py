"""Brings the Chinese catalogue up to date with the sentences in the source: python docs/make_translation.py

New entries are left empty, and are shown in English until they are filled in.
"""

import ast
import re
from pathlib import Path

import polib

from tfnbhelper.display.language import FIELD, SENTENCE_END
from tfnbhelper.rules.registry import all_rules
from tfnbhelper.rules.table import all_rows

PACKAGE = Path(__file__).parents[1] / "tfnbhelper"
PATH = PACKAGE / "display" / "locale" / "zh.po"
# Those whose words reach a card.
SOURCES = ("rules", "proposals", "migration", "cells", "trial", "provenance/data.py", "provenance/operands.py")
SOURCES += ("pipeline.py", "display/parts.py", "display/text.py", "model/diagnosis.py", "model/shapes.py")
# Put together from pieces that are too short to be found in the source.
JOINED = (
    "{gain} in {count} steps",
    "validation accuracy {change}",
    "training accuracy {change}",
    "validation balanced accuracy {change}",
    "validation R² {change}",
    "training R² {change}",
    "Use the new name",
    "Use Keras operations",
    "Import it from where it is now",
    "Give the model an Input",
    "update 1 more line",
    "it is now {new}",
    "Adds to {files}.",
    "Overwrites {files}.",
    "Deletes {files}.",
    "Moves {files}.",
    "Changes {files}.",
    "it depends on what this kernel has imported",
    "{x} has {rows} samples, but {y} has {others}.",
    "The training of {model} that had been done in {cell} runs again.",
    "{a} is {left} and {b} is {right}, and these shapes do not broadcast.",
    "{data} runs from {low} to {high}.",
)
NOT_WORDS = re.compile(
    r"\\|\||\(\?|\n|^(import|from|def|class|lambda|return|for|if|with) .*[.:=(]|\{\}|^[%#]| = |\.\*|\[\^"
)
TAKE_NO_WORDS = re.compile(
    r"match_message|search|match|fullmatch|compile|sub|findall|split|wrap|fill|Change|.*with|CannotBuild"
)


def template(node):
    if isinstance(node, ast.Constant):
        return re.sub(r"\{(\w+)(?:![rs])?(?::[^{}]*)?\}", r"{\1}", node.value)
    names, parts = {}, []
    for part in node.values:
        if isinstance(part, ast.Constant):
            parts.append(part.value)
            continue
        code = ast.unparse(part.value)
        word = next(iter(re.findall(r"[a-z_]+", code.lower())), "value")
        parts.append("{" + names.setdefault(code, word + str(len(names) + 1) * (word in names.values())) + "}")
    return "".join(parts)


def texts_in(node):
    """Without docstrings, patterns, code and the messages of assertions."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if is_docstring or isinstance(node, (ast.Assert, ast.Compare)):
        return
    if isinstance(node, ast.Call) and TAKE_NO_WORDS.fullmatch(ast.unparse(node.func).rpartition(".")[2]):
        return
    if isinstance(node, ast.JoinedStr) or isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield template(node)
        children = [part.value for part in getattr(node, "values", []) if isinstance(part, ast.FormattedValue)]
    else:
        children = ast.iter_child_nodes(node)
    for child in children:
        yield from texts_in(child)


def is_prose(text):
    plain = [word for word in FIELD.sub(" ", text).split() if re.fullmatch(r"[A-Za-z][a-z'-]*[.,:;]?", word)]
    return " " in text and len(plain) >= min(2, len(text.split()) - 1) and not NOT_WORDS.search(text)


def sentences():
    files = [f for name in SOURCES for f in sorted((PACKAGE / name).rglob("*.py")) or [PACKAGE / name]]
    texts = [
        text for file in files for text in texts_in(ast.parse(file.read_text("utf-8"))) if is_prose(text.strip(" ,;"))
    ]
    texts += [rule.advice for rule in all_rules()] + [text for row in all_rows() for text in (row.say, row.advice)]
    labelled = [PACKAGE / "display" / name for name in ("templates/card.html", "text.py", "parts.py")]
    texts += [text for file in labelled for text in re.findall(r"""\b_\(["'](.+?)["']\)""", file.read_text("utf-8"))]
    texts += ["safe", "costly", "choice", "tried", "withdrawn", "Cause", "Made", "Failed", *JOINED]
    parts = (sentence.strip(" ,;") for text in texts for sentence in SENTENCE_END.split(text))
    return list(dict.fromkeys(part for part in parts if re.search("[A-Za-z]{2}", FIELD.sub("", part))))


def catalogue():
    known = {entry.msgid: entry.msgstr for entry in polib.pofile(PATH)} if PATH.exists() else {}
    made = polib.POFile(wrapwidth=0)
    made.header = "Simplified Chinese, translated by a model. docs/make_translation.py adds new entries."
    made.metadata = {"Language": "zh_CN", "Content-Type": "text/plain; charset=UTF-8"}
    made.extend(polib.POEntry(msgid=text, msgstr=known.get(text, "")) for text in sentences())
    return made


if __name__ == "__main__":
    PATH.write_text(str(catalogue()), "utf-8")
