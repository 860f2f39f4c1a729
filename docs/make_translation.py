"""Brings the Chinese catalogue up to date with the source: python docs/make_translation.py [OTHER.po ...]

A sentence keeps its translation when its fields are renamed, or when it moves to another template. The other
catalogues are searched too. What is still empty is printed; fill it in zh.po. Until then it is shown in English.
"""

import re
import sys
from pathlib import Path

from babel.messages import Catalog, extract, pofile

from tfnbhelper.display.language import CATALOGUES
from tfnbhelper.rules.registry import all_rules
from tfnbhelper.rules.table import all_rows

PACKAGE = Path(__file__).parents[1] / "tfnbhelper"
PATH = CATALOGUES / "zh.po"
HEADER = """\
# Simplified Chinese, translated by a model. docs/make_translation.py adds new entries.
msgid ""
msgstr "Content-Type: text/plain; charset=UTF-8\\n"

"""
FIELD = re.compile(r"\{+[^{}]+\}+")
EXTRACTORS = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]


def templates():
    """All that have something to translate."""
    said = extract.extract_from_dir(PACKAGE, EXTRACTORS, {"**.html": {"silent": "false"}}, keywords={"say": None})
    found = [template for _file, _line, template, *_ in said]
    found += [rule.advice for rule in all_rules()]
    found += [template for row in all_rows() for template in (row.say, row.advice)]
    return sorted({str(text) for text in found if re.search(r"[A-Za-z]|\.$", FIELD.sub("", text))})


def entries(path=PATH):
    with open(path, "rb") as file:
        return {entry.id: entry.string for entry in pofile.read_po(file) if entry.id and entry.string}


class Memory:
    """Earlier translations, by their English without the names of its fields."""

    def __init__(self, known):
        self._known = {}
        for english, chinese in known.items():
            sentences = self._sentences(english), re.findall(r"[^。]+。?", chinese)
            if len(sentences[0]) == len(sentences[1]):
                self._known |= {FIELD.sub("{}", one): (one, other) for one, other in zip(*sentences, strict=True)}
        self._known |= {FIELD.sub("{}", english): (english, chinese) for english, chinese in known.items()}

    @staticmethod
    def _sentences(english):
        return re.split(r"(?<=[.!?]) +", english)

    def _recalled(self, english):
        earlier, chinese = self._known.get(FIELD.sub("{}", english), ("", ""))
        renamed = dict(zip(FIELD.findall(earlier), FIELD.findall(english), strict=False))
        chinese = FIELD.sub(lambda field: renamed.get(field[0], field[0]), chinese)
        return chinese if set(FIELD.findall(chinese)) == set(FIELD.findall(english)) else ""

    def translation(self, english):
        parts = [self._recalled(sentence) for sentence in self._sentences(english)]
        return self._recalled(english) or ("".join(parts) if all(parts) else "")


def main(others):
    known = {english: chinese for path in (*others, PATH) for english, chinese in entries(path).items()}
    memory, catalogue = Memory(known), Catalog()
    for english in templates():
        entry = catalogue.add(english, known.get(english) or memory.translation(english))
        entry.flags.clear()  # Babel takes any % for a format
        if not entry.string:
            print(english)
    with open(PATH, "wb") as file:
        file.write(HEADER.encode())
        pofile.write_po(file, catalogue, width=0, omit_header=True)


if __name__ == "__main__":
    main(sys.argv[1:])
