"""Whatever goes wrong, the user gets the traceback, promptly, and text stays text."""

import time

import pytest
from kernels import FIT, MODEL

HOSTILE = """\
touched = []
class Hostile:
    def __getattr__(self, name): touched.append(name); return self
    def __repr__(self): touched.append("repr"); return "hostile"
    def __len__(self): touched.append("len"); return 1
    shape = dtype = property(lambda self: touched.append("property"))
class Array(np.ndarray):
    shape = property(lambda self: touched.append("subclass"))
def work(a, b, c):
    return tf.reshape(c, [7, 7]) + a.shape + b
"""


def test_no_code_of_the_users_runs(shared):
    shared.ok(
        HOSTILE,
        "import tfnbhelper\ntry:\n    work(Hostile(), x.view(Array), x)\nexcept Exception as e:\n    caught = e",
    )
    assert shared.value("tfnbhelper.diagnose(caught).kind") == "reshape-size"
    assert shared.value("touched") == []


@pytest.mark.parametrize(
    "cell",
    [
        "raise tf.errors.InvalidArgumentError(None, None, 'Incompatible shapes: [1, (' * 400_000)",
        "def deeper(a): return deeper(tf.identity(a))\ndeeper(1.0)",
        "exec(compile('tf.reshape(x, [7, 7])', 'gone.py', 'exec'))",
        (
            "open('odd.py', 'w').write('def f(tf): tf.reshape([1], [2])'); import odd; open('odd.py', "
            "'w').write('(('); odd.f(tf)"
        ),
        "def stop(a): raise KeyboardInterrupt\ntf.data.Dataset.range(3).map(stop)",
    ],
    ids=["huge message", "recursion", "no source", "source does not parse", "interrupt"],
)
def test_the_traceback_comes_promptly(kernel, cell):
    kernel.ok("%xmode Plain")  # IPython itself takes a minute to show a deep stack with its context
    start = time.monotonic()
    assert kernel.fails(cell).of_type("error")
    assert time.monotonic() - start < 30


@pytest.mark.parametrize("strict", ["", "1"])
def test_a_rule_that_crashes_costs_at_most_one_line(kernel, strict):
    kernel.ok(
        f"import os; os.environ['TFNBHELPER_STRICT'] = {strict!r}\n"
        "from tfnbhelper.rules.registry import all_rules\n"
        "object.__setattr__(all_rules()[0], 'find', lambda case: 1 / 0)",
        MODEL,
    )
    reply = kernel.run(FIT)
    assert reply.of_type("error") and bool(reply.card) != bool(strict)
    assert ("could not diagnose" in reply.stderr) == bool(strict)


def test_markup_in_names_stays_text(shared):
    shared.ok("a = keras.Input((4,), name='<script>alert(1)'); b = keras.Input((4,), name='b')")
    html = shared.fails("keras.Model([a, b], a + b)(x)  # </pre><img src=x onerror=alert(1)>").card["text/html"]
    assert "<script>" not in html and "<img" not in html and "&lt;script&gt;" in html
