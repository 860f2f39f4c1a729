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


def test_fix_in_place_is_one_undo_step_and_respects_edits(server):
    cells = [
        "%load_ext tfnbhelper\n%config TFNBHelper.trial = 'off'\n" + PRELUDE,
        "def noise():\n    return tf.random_normal([2])",
        "noise() + tf.log(2.0)",
    ]
    page = failed(server, "place.ipynb", cells=cells)
    button, status = page.get_by_role("button", name="Fix in place"), page.locator(".tfnb-status")
    button.click()
    assert sources(page)[1:3] == ["def noise():\n    return tf.random.normal([2])", "noise() + tf.math.log(2.0)"]
    expect(status).to_contain_text("Run In[2], In[3] again")
    command(page, "notebook:undo-cell-action")
    assert sources(page)[:3] == cells

    page.locator(".jp-Cell .cm-content").nth(1).fill("# edited")
    button.click()
    expect(status).to_contain_text("Nothing was changed, because In[2] was edited")
    assert sources(page)[2] == cells[2]
    page.close()


def test_the_inspectors_widgets(server):
    server.write(
        "shapes.ipynb",
        ["%load_ext tfnbhelper\nimport numpy as np\nsmall, wide = np.ones(2), np.ones((9, 9))", "%shapes"],
    )
    page = server.open("shapes.ipynb")
    command(page, "notebook:run-all-cells")
    names = page.locator(".tfnb-view").first.locator("td:first-child")
    expect(names).to_have_text(["small", "wide"])
    page.get_by_label("Sort by").select_option("memory")
    expect(names).to_have_text(["wide", "small"])
    page.evaluate(
        "() => { jupyterapp.shell.currentWidget.sessionContext.session.kernel.requestExecute({code: 'wider = wide'}); }"
    )
    page.get_by_role("button", name="Refresh", exact=True).click()
    page.get_by_placeholder("Filter", exact=True).fill("wide")
    expect(names).to_have_text(["wide", "wider"])
    page.get_by_label("Inspect", exact=True).select_option("small")
    expect(page.locator(".tfnb-facts")).to_contain_text("1 to 1")
    page.close()
