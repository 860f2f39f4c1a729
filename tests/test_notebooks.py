"""The notebooks that we ship, run as their text tells the reader to."""

from pathlib import Path

import nbformat
import pytest


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb")), ids=lambda path: path.stem
)
@pytest.mark.slow
def test_notebook(bare, path):
    for cell in nbformat.read(path, 4).cells:
        if "fails" in cell.metadata.get("tags", []):
            bare.fails(cell.source)
            assert bare.diagnosis()["fixes"][0]["trial"] == "passed"
            bare.ok(bare.fix())
        elif "silent" in cell.metadata.get("tags", []):
            assert "nan-in-data" in bare.ok(cell.source).card["text/plain"]
            assert "validation accuracy" in bare.diagnosis()["fixes"][0]["trial_note"]
            assert not bare.ok(bare.fix(), "assert history.history['accuracy'][-1] > 0.5").card
        elif cell.cell_type == "code":
            assert "tfnbhelper" not in bare.ok(cell.source).stderr
