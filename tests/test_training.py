"""Trainings that raise nothing and go wrong: the cause, the proof, the cure, and the card that comes unasked.

In trainings/*.txt, `=== ` opens a fault with its kind, `# %%` separates its cells and `# here` marks the cause.
`--- says` gives words of the card, and under it stands what must be true once the fix has run.
"""

import json
import re
from pathlib import Path

import pytest
from cards import assert_snapshot, card_in
from kernels import PRELUDE, wait_until
from setups import KERAS_2

from tfnbhelper.rules.registry import all_rules

DATA = """\
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
y = rng.integers(0, 3, 320)
X = (rng.normal(size=(320, 6)) + 4 * np.eye(6)[y]).astype("float32")
fast = dict(epochs=3, batch_size=16, verbose=0)
SPARSE = "sparse_categorical_crossentropy"
"""
FAULT = re.compile(r"^=== (\S+): (.*?)\n(.*?)^--- says (.*?)\n(.*?)(?=^=== |\Z)", re.M | re.S)
FAULTS = [
    f
    for path in sorted(Path(__file__).with_name("trainings").glob("*.txt"))
    for f in FAULT.findall(path.read_text("utf-8"))
]
NET = """\
model = keras.Sequential([keras.Input((6,)), layers.Dense(8, "tanh"), layers.Dense(3, "softmax")])
model.compile(keras.optimizers.Adam(0.03), SPARSE, metrics=["accuracy"])
"""
TRAIN = "history = model.fit(X, y, **fast)"


@pytest.fixture
def training(_warm):
    _warm.ok("%reset -f", "%config TFNBHelper.watch = True", PRELUDE + DATA)
    return _warm


def example(fault):
    """By default, one suspicion that takes an experiment to prove, and one certain fault."""
    is_quick = fault[1] in ("steps by hand that run away", "argmax over one column")
    return pytest.param(*fault, id=f"{fault[0]}: {fault[1]}", marks=[] if is_quick else [pytest.mark.slow])


@pytest.mark.parametrize(("kind", "_", "code", "says", "check"), [example(fault) for fault in FAULTS])
def test_fault(training, kind, _, code, says, check):
    training.ok(*code.replace("  # here", "").split("# %%\n"))
    found, *_ = json.loads(training.ok("%tfnb check --json").stdout) or [None]
    assert found and found["kind"] == kind and found["origin"]["code"] + "  # here" in code, found
    fix = found["fixes"][0]
    assert says in found["summary"] + fix["trial_note"] and fix["trial"] == "passed", found
    if code == next(fault[2] for fault in FAULTS if fault[0] == kind):
        assert_snapshot(kind, card_in(training), has_measurements=True)
    training.ok(training.fix(), check)


@pytest.mark.slow
def test_a_pretrained_base_gets_its_preprocessing(shared):
    base = "keras.applications.MobileNet((32, 32, 3), 0.25, include_top=False, pooling='avg', weights={})"
    shared.ok(
        base.format(None) + ".save_weights('base.weights.h5')",
        (
            f"base = {base.format(repr('base.weights.h5'))}\nbase.trainable = "
            f"False\npixels = np.resize(images, (4, 32, 32, 3)) * 255"
        ),
        "model = keras.Sequential([base, layers.Dense(1)])\nmodel.compile('adam', 'mse', run_eagerly=True)",
        "model.fit(pixels, x[:4, 0], verbose=0)",
    )
    (found,) = json.loads(shared.ok("%tfnb check --json").stdout)
    assert found["kind"] == "preprocessing-missing"
    assert_snapshot("preprocessing-missing", card_in(shared), has_measurements=True)
    shared.ok(shared.fix(), "assert -1 <= pixels.min() < 0 < pixels.max() <= 1")


def test_every_kind_has_an_example():
    elsewhere = {"preprocessing-missing"}
    assert {fault[0] for fault in FAULTS} | elsewhere == {rule.kind for rule in all_rules() if rule.examine}


def test_a_loss_of_nan_gets_one_card_unasked_which_the_worker_improves(training):
    training.ok(NET.replace("SPARSE", "lambda t, p: tf.reduce_mean(tf.math.log(p - 0.2))"))
    reply = training.run(TRAIN, watched=True)
    assert not reply.error and "training-failed" in reply.card["text/plain"] and "NaN" in reply.card["text/plain"]
    wait_until(lambda: training.value("__import__('tfnbhelper').last().kind") == "operation-not-finite", 90)
    assert not training.ok("model.evaluate(X, y, verbose=0)").card


@pytest.mark.parametrize(
    ("setup", "trains", "kind"),
    [
        (NET + "X[5, 2] = np.nan", TRAIN, "nan-in-data"),
        (NET.replace("model.compile", "model.trainable = False\nmodel.compile"), TRAIN, "weights-frozen"),
        (NET.replace("SPARSE", "lambda t, p: 0 * p"), TRAIN, "training-failed"),
        (
            "w = tf.Variable(1.0)",
            "for _ in range(200):\n    with tf.GradientTape() as tape:\n        loss = w * w\n"
            "    w.assign_sub(5 * tape.gradient(loss, w))",
            "training-failed",
        ),
    ],
)
def test_plain_failures_get_a_card_without_the_worker(shared, setup, trains, kind):
    shared.ok(DATA, setup)
    assert kind in shared.ok(trains).card["text/plain"]
    if (kind, trains) == ("training-failed", TRAIN):
        assert_snapshot(kind, card_in(shared), has_measurements=True)
    assert not shared.ok("%config TFNBHelper.watch = False", trains).card
    shared.ok("%config TFNBHelper.watch = True")


def test_a_sweep_of_the_rate_may_end_in_nan(shared):
    sweep = "keras.callbacks.LearningRateScheduler(lambda epoch: 1e-3 * 30.0**epoch)"
    shared.ok(DATA, "model = keras.Sequential([keras.Input((6,)), layers.Dense(1)])\nmodel.compile('sgd', 'mse')")
    reply = shared.ok(f"log = model.fit(X, y, epochs=5, verbose=0, callbacks=[{sweep}])")
    assert not reply.card and not shared.value("bool(np.isfinite(log.history['loss'][-1]))")


@pytest.mark.slow
def test_a_check_that_finds_nothing_says_what_it_did(training):
    reply = training.ok(NET, TRAIN, "weights = model.get_weights()", "%tfnb check")
    assert not reply.card and re.search(r"was repeated for 48 steps, to training accuracy (0\.9|1\.0)", reply.stdout)
    training.ok("assert all((a == b).all() for a, b in zip(weights, model.get_weights()))")


def test_a_check_without_trials_says_so(shared):
    assert "no training" in shared.ok("%tfnb check").stdout
    assert "only read, since trials are switched off" in shared.ok(DATA, NET, TRAIN, "%tfnb check").stdout


@pytest.mark.slow
def test_noise_gets_no_card_though_an_edit_would_learn_it_by_heart(training):
    training.ok("X, y = rng.normal(size=(160, 6)) * 90, y[:160]", NET, TRAIN.replace("**fast", "epochs=6, verbose=0"))
    reply = training.ok("%tfnb check")
    assert not reply.card and re.search("tried (does not help|helps)", reply.stdout), reply.stdout


@pytest.mark.slow
def test_a_fix_that_only_the_worker_found_goes_out_of_date(training):
    training.ok(NET.replace("0.03", "1e-8"), TRAIN, "%tfnb check --json", NET)
    assert "outdated" in training.ok("%tfnb fix").stdout


def test_the_frozen_critic_of_a_gan(shared):
    if KERAS_2:
        pytest.skip("it keeps what was trainable at compile")
    shared.ok(
        (
            "critic = keras.Sequential([keras.Input((4,)), "
            "layers.Dense(1)])\ncritic.compile('sgd', 'mse')\ncritic.trainable = False"
        ),
        "both = keras.Sequential([keras.Input((4,)), layers.Dense(4), critic])\nboth.compile('sgd', 'mse')",
    )
    reply = shared.ok("for _ in range(2):\n    critic.train_on_batch(x, ids)\n    both.train_on_batch(x, ids)")
    assert "critic has no weights that can be trained" in reply.card["text/plain"]
    assert not shared.ok(shared.fix()).card
    assert shared.value("[int(critic.optimizer.iterations), len(both.trainable_weights)]") == [2, 2]


@pytest.mark.parametrize(
    "code",
    [
        NET + TRAIN + "\nmodel.trainable = False",
        "class Own(keras.Model):\n    def train_step(self, data):\n        return {'loss': 1.0}\n"
        "inputs = keras.Input((6,))\nmodel = Own(inputs, layers.Dense(1)(inputs))\nmodel.compile('sgd', 'mse')\n"
        + TRAIN,
    ],
    ids=["frozen afterwards", "a step of its own"],
)
def test_what_only_looks_like_a_failure_gets_no_card(shared, code):
    assert not shared.ok(DATA, code).card
