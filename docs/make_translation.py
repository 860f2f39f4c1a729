"""Brings the Chinese catalogue up to date with the source: python docs/make_translation.py

What is still empty is printed; fill it in zh.po. Until then it is shown in English.
"""

import re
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


def entries():
    with open(PATH, "rb") as file:
        return {entry.id: entry.string for entry in pofile.read_po(file) if entry.id and entry.string}


def main():
    known, catalogue = entries(), Catalog()
    for english in templates():
        entry = catalogue.add(english, known.get(english, ""))
        entry.flags.clear()  # Babel takes any % for a format
        if not entry.string:
            print(english)
    with open(PATH, "wb") as file:
        file.write(HEADER.encode())
        pofile.write_po(file, catalogue, width=0, omit_header=True)


if __name__ == "__main__":
    main()
