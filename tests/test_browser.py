"""The card, its buttons and its panel in Chromium."""

import nbformat
import pytest
from browser import command, expect, jupyter, sources
from kernels import FIT, MODEL, PRELUDE, wait_until

pytestmark = pytest.mark.xdist_group("browser")
CELLS = ["%load_ext tfnbhelper\n" + PRELUDE, MODEL, FIT, "print('the last cell')"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with jupyter(tmp_path_factory.mktemp("jupyter")) as running:
        yield running


def failed(server, name, app="lab", cells=CELLS):
    server.write(name, cells)
    page = server.open(name, app)
    command(page, "notebook:run-all-cells")
    expect(page.locator(".tfnb-card")).to_be_visible()
    return page


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_fail_click_run_pass(server, app):
    page = failed(server, f"{app}.ipynb", app)
    expect(page.locator(".tfnb-verdict").last).to_contain_text("steps ran")
    traceback = page.locator(".jp-OutputArea-output", has_text="most recent call last")
    expect(traceback).to_be_hidden()
    page.get_by_text("Traceback (ValueError)").click()
    expect(traceback).to_be_visible()

    page.get_by_text("Explore the shapes").click()
    page.locator(".tfnb-panel select[size]").select_option(label="ids  (40,)")
    expect(page.locator(".tfnb-facts")).to_contain_text("0 to 2")

    page.locator(".jp-Cell .cm-content").first.click()  # the focus is elsewhere
    page.get_by_role("button", name="Insert fix 1").click()
    assert sources(page)[:3] + sources(page)[4:] == CELLS and "sparse_categorical" in sources(page)[3]
    command(page, "notebook:run-cell")
    expect(page.locator(".jp-Cell").nth(3).locator(".jp-InputPrompt")).to_have_text("[4]:")
    expect(page.locator(".jp-Cell").nth(3).locator(".jp-OutputArea-child")).to_have_count(0)
    command(page, "docmanager:save")
    wait_until(lambda: len(nbformat.read(server.root / f"{app}.ipynb", 4).cells) == 5)
    page.close()


def test_a_saved_card_works_untrusted_and_without_its_kernel(server, shared):
    shared.ok(MODEL)
    outputs = [
        nbformat.v4.output_from_msg(m) for m in shared.fails(FIT).messages if m["msg_type"] in ("error", "display_data")
    ]
    server.write("saved.ipynb", [FIT])
    notebook = nbformat.read(server.root / "saved.ipynb", 4)
    notebook.cells[0].outputs = outputs
    nbformat.write(notebook, server.root / "saved.ipynb")
    page = server.open("saved.ipynb", width=600)
    expect(page.locator(".tfnb-card")).to_contain_text("ids holds class ids")
    assert page.evaluate("(card => card.scrollWidth <= card.clientWidth + 1)(document.querySelector('.tfnb-card'))")
    page.get_by_role("button", name="Insert fix").first.click()
    assert "sparse_categorical" in sources(page)[1]

    page.set_content(outputs[1].data["text/html"])  # as in a front end without the plugin
    expect(page.get_by_text("%tfnb fix 1")).to_be_visible()
    expect(page.locator("button").first).to_be_hidden()
    page.close()
