"""What a corrected cell runs a second time, and what still holds the model that it replaces."""

from textwrap import indent

import pytest
from kernels import FIT, MODEL, PRELUDE

NARROW = """\
model = keras.Sequential([keras.Input((4,)), layers.Dense(5, name="hidden"), layers.Dense(2, activation="softmax")])
model.compile("adam", "sparse_categorical_crossentropy")
"""
TRAIN = """\
def train(rows):
    {}
    net = keras.Sequential([keras.Input((4,)), layers.Dense(3, activation="softmax")])
    net.compile("adam", "categorical_crossentropy")
    net.evaluate(rows, ids, verbose=0)
    {}
"""
SCORE = "score = model.evaluate(x, ids, verbose=0)"


def first_fix(kernel, *cells):
    kernel.ok(*cells[:-1])
    kernel.fails(cells[-1])
    return kernel.diagnosis()["fixes"][0]


@pytest.mark.parametrize(
    ("given", "before", "after", "said"),
    [
        ("", "!echo again", "", "Runs the command `!echo again`"),
        ("import os", "", "os.system('true')", None),
        (
            "import sqlite3\nbook = sqlite3.connect(':memory:')",
            "book.execute('select 1')",
            "",
            "`book.execute('select 1')`",
        ),
        ("import os\nsteps = {'a': lambda: os.system('true')}", "steps['a']()", "", "Runs `os.system('true')`"),
        ("batches = iter([1, 2, 3])", "next(batches)", "", "Goes on with batches"),
        ("np.save('x.npy', x)\nx = np.load('x.npy', mmap_mode='r+')", "rows /= 255", "", "mapped file x.npy"),
        ("rate = 1.0", "global rate; rate *= 0.5", "", "Changes rate in place a second time"),
        ("whole = np.tile(x, (2, 1))\nx = whole[:40]", "rows /= 255", "", "Changes whole in place a second time"),
        ("", "rows /= 255", "", None),
        ("from collections import deque\nparts = deque([1, 2])", "first = parts.popleft()", "", "Changes parts in"),
        (
            "class Run:\n    def __enter__(self): np.save('log', x)\n    def __exit__(self, *error): pass\nrun = Run()",
            "with run: pass",
            "",
            "Runs `np.save('log', x)`",
        ),
        ("pool = [ids, ids]", "pool.pop()", "", None),
        ("import sqlite3\nbook = sqlite3.connect(':memory:')", "same = book; same.commit()", "", "Uses book again"),
    ],
)
def test_what_the_failing_function_had_done_is_named(shared, given, before, after, said):
    fix = first_fix(shared, given or "pass", TRAIN.format(before, after), "train(x)")
    assert said in fix["consequence"] if said else fix["applicability"] == "safe", fix["code"]


def test_a_store_of_a_constant_is_not_taken_for_harmless(shared):
    fix = first_fix(shared, MODEL, f"x[x < 0] = 0\nx = x - 0.5\nwanted = x.copy()\n{FIT}")
    shared.ok(fix["code"], "assert (x == wanted).all()")


def test_a_file_that_has_changed_since_it_was_read_is_named(shared):
    cells = [
        "np.save('raw.npy', x)",
        "rows = np.load('raw.npy')",
        "np.save('raw.npy', rows * 2)",
        TRAIN.format("rows /= 2", ""),
    ]
    assert (
        "Uses raw.npy again, which has been written since. So rows may get other values."
        in first_fix(shared, *cells, "train(rows)")["consequence"]
    )


@pytest.mark.parametrize(
    ("made", "check"),
    [
        (
            "saver = tf.train.Checkpoint(net=model)\nkeeper = tf.train.CheckpointManager(saver, 'c', 1)",
            "keeper.checkpoint.net is model",
        ),
        ("encoder = keras.Model(model.inputs, model.layers[0].output)", "encoder.layers[1] is model.layers[0]"),
        ("base = model.layers[0]\nbase.trainable = False", "not model.layers[0].trainable"),
        ("part = model.layers[0]\npart.note = 1\ndel part", "model.layers[0].note"),
        ("same = model\nsame.layers[0].trainable = False", "not model.layers[0].trainable"),
        ("model.get_layer('hidden').trainable = False", "not model.layers[0].trainable"),
        ("steps = model.optimizer\nsteps.learning_rate = 0.5", "model.optimizer.learning_rate == 0.5"),
    ],
)
def test_what_was_taken_from_a_model_or_set_on_it_follows_the_new_one(shared, made, check):
    fix = first_fix(shared, NARROW, made, SCORE)
    assert fix["applicability"] == "safe", fix["code"]
    shared.ok(fix["code"], f"assert {check}")


@pytest.mark.parametrize(
    "made",
    [
        "holder = model",
        "holder = {}\nholder['first'] = model",
        "holder = tf.train.Checkpoint(net=model)\nholder.save('early')",  # a new one would count from 1 again
    ],
)
def test_a_holder_that_cannot_be_made_anew_is_named(shared, made):
    fix = first_fix(shared, NARROW, made, "before = id(holder)", SCORE)
    assert fix["consequence"] == "Leaves holder with the old model."
    shared.ok(fix["code"], "assert id(holder) == before")


@pytest.mark.parametrize(
    "setting",
    [
        "model.optimizer.learning_rate.assign(0.5)",
        "steps = model.optimizer\nsteps.learning_rate = 0.5",
        "def put(net, key):\n    setattr(net.optimizer, key, 0.5)\nput(model, 'learning_rate')",
        "def hurry(net):\n    net.optimizer.learning_rate.assign(0.5)\nhurry(model)",
    ],
)
def test_a_rate_set_by_hand_outlasts_a_new_compile(shared, setting):
    shared.ok(first_fix(shared, MODEL, setting, SCORE)["code"], "assert model.optimizer.learning_rate == 0.5")


def test_a_carried_layer_gives_the_outputs_that_it_gave(shared):
    start = "def start(net):\n    net.layers[0].adapt(x * 9)\n    net.train_on_batch(x, ids % 2)\nstart(model)"
    made = NARROW.replace('layers.Dense(5, name="hidden")', "layers.Normalization()")
    fix = first_fix(shared, made, start, "before = np.array(model.layers[0](x))", SCORE)
    shared.ok(fix["code"].replace(SCORE, ""), "assert np.allclose(model.layers[0](x), before)")


def test_what_a_reload_makes_anew_is_kept_or_named(kernel):
    (kernel.folder / "lab.py").write_text(
        "import tensorflow as tf\nscores = []\n"
        "net = tf.keras.Sequential([tf.keras.Input((4,)), tf.keras.layers.Dense(1)])\nnet.compile('sgd', 'mse')\n"
        "def note(score):\n    scores.append(score)\ndef surprise(rows):\n    return tf.log(net(rows))\n"
    )
    trained = "from lab import net, note, surprise\nnote(net.fit(x, ids, verbose=0))\nbefore = net.get_weights()[0]"
    fix = first_fix(kernel, trained, "surprise(x)")
    assert "Reloads lab.py, which makes scores anew." in fix["consequence"]
    kernel.ok(fix["code"], "assert (net.get_weights()[0] == before).all()")


@pytest.mark.slow
def test_the_trial_names_a_carried_layer_that_computes_something_else(bare):
    gain = (
        "class Gain(layers.Layer):\n    def build(self, shape):\n        self.drawn = np.random.rand()\n"
        "        self.shift = self.add_weight(name='shift', shape=(), initializer='zeros')\n"
        "    def call(self, rows):\n        return rows * self.drawn + self.shift"
    )
    made = NARROW.replace('layers.Dense(5, name="hidden")', "Gain(), layers.Normalization()")
    trained = "model.layers[1].adapt(x * 9)\nmodel.fit(x, ids % 2, verbose=0)"
    fix = first_fix(bare.load("auto"), PRELUDE, gain, made, trained, "model.fit(x, ids, verbose=0)")
    assert "In model, Gain no longer gives the outputs that it gave." in fix["consequence"]


BUILD = """\
def build(classes):
    {}
    net = keras.Sequential([keras.Input((4,)), layers.Dense(classes, activation="softmax")])
    net.compile("adam", "sparse_categorical_crossentropy")
    return net
model = build(2)
"""
STEP = "model.train_on_batch(x, ids % 2)"


@pytest.mark.parametrize(
    ("given", "while_built", "later", "said"),
    [
        ("curve = []", "global curve; curve = []", f"curve.append({STEP})", "Makes curve again, without what"),
        (
            "import types\nrun = types.SimpleNamespace()",
            "run.scores = []",
            f"run.scores.append({STEP})",
            "Makes run again, without what",
        ),
        ("runs = {}", "runs['a'] = []", "runs['a'].append(model.predict(x))", "Computes runs again with the new model"),
        (
            "from sklearn.preprocessing import StandardScaler\nscaler = StandardScaler()",
            "scaler.fit(x)",
            "scaler.partial_fit(x * 2)",
            "Makes scaler again, without any change",
        ),
        (
            "base = keras.Sequential([keras.Input((4,)), layers.Dense(1)])\nfirst = base.get_weights()",
            "base.set_weights(first)",
            "base.compile('sgd', 'mse')\nbase.fit(x, ids, verbose=0)",
            "May set the weights of base again",
        ),
        ("mean = keras.metrics.Mean()", "mean.reset_state()", "score = mean(0.5)", "Makes mean again, without any"),
        (
            "class Board:\n    def __init__(self, table): self.table = table\n"
            "    def note(self): self.table['a'] = 1\nscores = {}",
            "scores['b'] = 0",
            "board = Board(scores)\nboard.note()",
            "Makes scores again, without any change",
        ),
        (
            "import io",
            "io.FileIO('notes.txt', 'w').close()",
            "open('notes.txt', 'a').write('kept')",
            "Uses notes.txt again, which has been written",
        ),
    ],
)
def test_what_building_again_sets_back_is_named(shared, given, while_built, later, said):
    fix = first_fix(shared, given, BUILD.format(while_built), later, "model.fit(x, ids, verbose=0)")
    assert said in (fix["consequence"] or ""), fix["code"]


def test_a_name_that_was_used_again_gets_its_value_back(shared):
    functional = (
        "inputs = keras.Input((4,))\nh = layers.Dense(5)(inputs)\n"
        "model = keras.Model(inputs, layers.Dense(2, activation='softmax')(h))\n"
        "model.compile('adam', 'sparse_categorical_crossentropy')"
    )
    rival = "rival = keras.Sequential([layers.Dense(1)])\nrival.compile('sgd', 'mse')\nh = rival.fit(x, ids, verbose=0)"
    fix = first_fix(shared, functional, rival, "before = id(h)", SCORE)
    shared.ok(fix["code"], "assert id(h) == before")


RIVAL = "rival = keras.Sequential([keras.Input((4,)), layers.Dense(1)])\nrival.compile('sgd', 'mse')\n"


def test_a_later_value_of_a_name_is_not_computed_again(shared):
    functional = (
        "inputs = keras.Input((4,))\nout = layers.Dense(2, activation='softmax')(inputs)\n"
        "model = keras.Model(inputs, out)\nmodel.compile('adam', 'sparse_categorical_crossentropy')"
    )
    cells = [functional, RIVAL + "out = np.array(rival(x))", "rival.fit(x, ids, verbose=0)\nbefore = id(out)", SCORE]
    fix = first_fix(shared, *cells)
    assert fix["applicability"] == "safe", fix["code"]
    shared.ok(fix["code"], "assert id(out) == before")


def test_what_a_model_gave_before_its_training_is_named(shared):
    cells = [RIVAL + "rows = x * np.array(rival(x))", "rival.fit(x, ids, verbose=0)", TRAIN.format("rows /= 2", "")]
    consequence = first_fix(shared, *cells, "train(rows)")["consequence"]
    assert "Computes rows again with rival, which has been trained since." in consequence


def test_carried_weights_win_over_a_line_that_set_them_through_another_name(shared):
    by_hand = "first = model.layers[0]\nfirst.kernel.assign(np.random.rand(4, 5))"
    fix = first_fix(shared, NARROW, by_hand, "before = model.get_weights()[0]", SCORE)
    shared.ok(fix["code"], "assert (model.get_weights()[0] == before).all()")


def test_a_draw_into_an_object_that_holds_a_model_is_named(shared):
    study = (
        "class Study:\n    def __init__(self):\n" + indent(NARROW, " " * 8) + "        self.model = model\n"
        "    def hold_out(self):\n        self.rows = np.random.permutation(40)[:8]\nstudy = Study()"
    )
    fix = first_fix(shared, study, "study.hold_out()", SCORE.replace("model", "study.model"))
    assert "Draws study at random again" in fix["consequence"]


def test_a_first_fit_that_failed_is_no_training_because_its_base_was_trained(shared):
    on_top = NARROW.replace('layers.Dense(5, name="hidden")', "rival")
    fix = first_fix(shared, RIVAL + "rival.fit(x, ids, verbose=0)", on_top, "model.fit(x, ids, verbose=0)")
    assert "runs again" not in (fix["consequence"] or ""), fix["code"]


def test_a_change_through_a_name_that_is_gone_is_made_again(shared):
    cells = ["rows = x.copy()", "same = rows\nsame[0] = 9\ndel same", TRAIN.format("rows /= 2", ""), "train(rows)"]
    shared.ok(first_fix(shared, *cells)["code"], "assert rows[0, 0] == 4.5")


def test_models_that_the_failing_loop_had_stored_are_named_and_the_cell_runs(shared):
    loop = "for labels in (ids % 2, ids):\n    net = build(2)\n    net.fit(x, labels, verbose=0)\n    nets.append(net)"
    fix = first_fix(shared, BUILD.format("pass"), "del model\nnets = []", loop)
    assert "trained weights are lost" in fix["consequence"] and "nets[0]" in fix["consequence"]
    shared.ok(fix["code"], "assert len(nets) == 2")


def test_a_connection_that_is_made_again_is_named_with_what_was_done_to_it(shared):
    both = BUILD.format("pass").replace("return net", "return net, sqlite3.connect(':memory:')")
    cells = ["import sqlite3", both.replace("model =", "model, book ="), "book.execute('create table t (a)')", SCORE]
    assert "Makes book again, without any change" in first_fix(shared, *cells)["consequence"]


def test_carried_weights_are_copies_that_the_builder_cannot_set_back(shared):
    base = RIVAL + "first = rival.get_weights()"
    built = BUILD.format("for w, start in zip(rival.weights, first): w.assign(start)").replace(
        "keras.Input((4,))", "rival"
    )
    fix = first_fix(shared, base, built, "rival.fit(x, ids, verbose=0)\nlearned = rival.get_weights()[0]", SCORE)
    shared.ok(fix["code"].replace(SCORE, ""), "assert (rival.get_weights()[0] == learned).all()")
