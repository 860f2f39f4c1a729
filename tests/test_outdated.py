"""Nothing of an earlier moment passes for the present: neither a corrected cell nor the last card."""

import pytest
from kernels import MODEL

from tfnbhelper.cells.freshness import Freshness
from tfnbhelper.model.diagnosis import Fix
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText

TRAINED_ANEW = MODEL + "model.fit(x, np.eye(3)[ids], verbose=0)\noptimizer = model.optimizer"
FAILING = "scores = model.evaluate(x, ids, verbose=0)"


def corrected(kernel, failing=FAILING, setup=MODEL):
    kernel.ok(setup)
    kernel.fails(failing)
    return [fix["code"] for fix in kernel.diagnosis()["fixes"]]


@pytest.mark.parametrize("change", ["x = [2]", "x.append(2)", "grow(x)", "clear()"])
def test_a_healthy_cell_is_read_once_and_a_change_is_still_seen(change):
    cells = [SourceText("x = [1]\ndef grow(a):\n    a.append(1)\ndef clear():\n    x.clear()", 0, 1)]
    freshness = Freshness(History(cells), {"x": [1]}, [Fix(1, "", "y = x + x")], since=1)

    def reason_after(text):
        cells.append(SourceText(text, len(cells), len(cells) + 1))
        reason = freshness.reason(History(cells), {"x": [1]}, thorough=False)
        cells[-1].forget()
        return reason

    assert not any(reason_after(f"v{number} = x.count({number})") for number in range(40))
    assert not [cell for cell in cells[1:] if "statements" in vars(cell)]
    assert reason_after(change) == "In[42] has changed x since"


def test_an_outdated_cell_refuses_before_its_first_statement(shared):
    code = corrected(shared)[0]
    shared.ok(TRAINED_ANEW)
    nested = f"get_ipython().run_cell(''.join({list(code)})).raise_error()"  # as %paste does
    for cell in (f"ran = True\n{code}", f"%%time\n{code}", f"%%capture\n{code}"):
        assert "OutdatedFix: Nothing was run" in shared.fails(cell).error
        assert shared.diagnosis()["kind"] == "labels-not-one-hot"
    assert "has changed model since" in shared.fails(nested).error
    shared.ok(f"%%writefile saved.txt\n{code}", "assert model.optimizer is optimizer and 'ran' not in vars()")
    shared.ok(code.replace("[tfnb ", "["), "assert model.optimizer is not optimizer")


def test_training_that_no_name_shows_makes_it_refuse_too(shared):
    code = corrected(shared, setup=MODEL + "held = {'net': model}")[0]
    shared.ok("for net in held.values():\n    net.train_on_batch(x, np.eye(3)[ids])")
    assert "model" in shared.fails(code).error.partition("out of date")[2]


def test_a_model_that_was_built_as_before_but_then_trained(shared):
    code = corrected(shared)[0]
    shared.ok(MODEL)
    shared.fails("for _ in 'a':\n    model.train_on_batch(x, np.eye(3)[ids])\n    raise KeyboardInterrupt")
    assert "OutdatedFix" in shared.fails(code).error


def test_a_cell_that_has_run_is_the_users_own_and_closes_the_other_fix(shared):
    first, second = corrected(shared)[:2]
    shared.ok(first, first, MODEL.replace("adam", "sgd"), first)
    assert "OutdatedFix" in shared.fails(second).error


def test_run_all_in_the_same_kernel_and_in_a_new_one(shared):
    first, second = corrected(shared)[:2]
    shared.ok("unrelated = 1", MODEL)
    shared.fails(FAILING)
    shared.ok(first, "%unload_ext tfnbhelper", "%load_ext tfnbhelper", MODEL, second)


def test_run_all_where_an_earlier_cell_has_a_model_of_the_same_name(shared):
    above = "model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])"
    code = corrected(shared, MODEL.replace("(4,)", "(5,)").replace('"cat', '"sparse_cat') + FAILING, above)[0]
    shared.ok(above, code, "assert model.output_shape == (None, 3)")


@pytest.mark.parametrize("cell", ["1 / 0", "{}['key']", "def (", "%no_such_magic"])
def test_after_an_error_without_a_card_there_is_no_last_one(shared, cell):
    shared.fails("tf.reshape(x, [7])")
    shared.fails("%tfnb fix 9")
    assert shared.diagnosis()["kind"] == "reshape-size"
    shared.fails(cell)
    assert shared.diagnosis() is None and shared.value("__import__('tfnbhelper').last()") is None
    for command in ("fix", "report"):
        reply = shared.run(f"%tfnb {command}")
        assert "The last error had no card" in reply.error and not reply.inserted
    shared.fails("tf.reshape(x, [7])")
    assert shared.diagnosis()["kind"] == "reshape-size"


def test_a_corrected_cell_of_a_card_that_is_long_past_is_refused(shared):
    shared.fails("tf.reshape(x, [40, 5])")
    code = shared.fix()
    for _ in range(20):
        shared.fails("tf.reshape(x, [40, 7])")
    assert "newer errors have come since" in shared.run(code).error
