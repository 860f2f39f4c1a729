"""Makes notebooks that hold work and then fail, from one entry of each table."""

from __future__ import annotations

import random
from dataclasses import dataclass
from textwrap import indent

IMPORTS = (
    "import numpy as np\nimport tensorflow as tf\nfrom tensorflow import keras\nfrom tensorflow.keras import layers"
)
_DRAWN = "rng = np.random.default_rng(0)\nx = rng.random((48, 6), dtype=np.float32)\nids = np.arange(48) % 3"
DATA = {
    "drawn": _DRAWN,
    "clipped": f"{_DRAWN}\nx[x < 0.3] = 0\nx = (x - x.mean()) / x.std()",
    "mapped": (
        'import os\nif not os.path.exists("rows.npy"):\n    np.save("rows.npy", np.random.rand(48, 6).astype("f4"))\n'
        'x, ids = np.load("rows.npy", mmap_mode="r+"), np.arange(48) % 3\nx /= 2'
    ),
}
SPLITS = {
    "slices": "x_train, x_test, ids_train, ids_test = x[:32], x[32:], ids[:32], ids[32:]",
    "scikit-learn": (
        "from sklearn.model_selection import train_test_split\n"
        "x_train, x_test, ids_train, ids_test = train_test_split(x, ids, test_size=16)"
    ),
    "permutation": (
        "order = np.random.permutation(48)\nx_train, x_test = x[order[:32]], x[order[32:]]\n"
        "ids_train, ids_test = ids[order[:32]], ids[order[32:]]"
    ),
    "helper": (
        "def centre(rows):\n    rows -= 0.5\n\ncentre(x)\n"
        "def split(a, b):\n    order = np.random.permutation(len(a))\n"
        "    return a[order[:32]], a[order[32:]], b[order[:32]], b[order[32:]]\n\n"
        "x_train, x_test, ids_train, ids_test = split(x, ids)"
    ),
}
LABELS = "y_train = keras.utils.to_categorical(ids_train, 3)"
_LAYERS = 'layers.Dense(5, activation="tanh"), layers.Dense(3, activation="softmax")'
_COMPILE = 'net.compile("adam", loss="categorical_crossentropy")'
# What must be defined first, and the lines that make `net`.
NETWORKS = {
    "sequential": ("", f"net = keras.Sequential([keras.Input((6,)), {_LAYERS}])"),
    "normalised": (
        "",
        f"net = keras.Sequential([keras.Input((6,)), layers.Normalization(), {_LAYERS}])",
    ),
    "built by its data": ("", f"net = keras.Sequential([{_LAYERS}])"),
    "added to": (
        "",
        'net = keras.Sequential()\nnet.add(keras.Input((6,)))\nnet.add(layers.Dense(5, activation="tanh"))\n'
        'net.add(layers.Dense(3, activation="softmax"))',
    ),
    "functional": (
        "",
        'inputs = keras.Input((6,))\nhidden = layers.Dense(5, activation="tanh")(inputs)\n'
        'net = keras.Model(inputs, layers.Dense(3, activation="softmax")(hidden))',
    ),
    "subclassed": (
        "class Net(keras.Model):\n    def __init__(self):\n        super().__init__()\n"
        '        self.hidden = layers.Dense(5, activation="tanh")\n'
        '        self.head = layers.Dense(3, activation="softmax")\n\n'
        "    def call(self, rows):\n        return self.head(self.hidden(rows))\n",
        "net = Net()",
    ),
}
# The code that holds it, and the expression for each model. The first is the one that fails.
HOLDERS = {
    "global": ("{make}", ["net"]),
    "function": ("def build():\n{make1}\n    return net\n\nmodel = build()", ["model"]),
    "pair": ("def build():\n{make1}\n    return net\n\nmodel, rival = build(), build()", ["model", "rival"]),
    "dict": (
        "def build():\n{make1}\n    return net\n\nzoo = {{name: build() for name in ('a', 'b')}}",
        ["zoo['a']", "zoo['b']"],
    ),
    "list": ("folds = []\nfor _ in range(2):\n{make1}\n    folds.append(net)", ["folds[0]", "folds[1]"]),
    "attribute": (
        "class Agent:\n    def __init__(self):\n{make2}\n        self.net = net\n\n"
        "    def surprise(self, rows):\n        return -tf.log(self.net(rows))\n\nagent = Agent()",
        ["agent.net"],
    ),
    "closure": ("def make_getter():\n{make1}\n    return lambda: net\n\ncurrent = make_getter()", ["current()"]),
}
# What must come first, a line that acts outside the kernel each time that a model is made, and a word for it.
ACTS = {
    "nothing": ("", "", ""),
    "shell": ("", "!echo made >> acts.log", "echo"),
    "os.system": ("import os", 'os.system("echo made >> acts.log")', "os.system"),
    "subprocess": ("from subprocess import run", 'run("echo made >> acts.log", shell=True)', "run"),
    "open file": ('journal = open("acts.log", "a", buffering=1)', 'print("made", file=journal)', "journal"),
    "stored function": (
        'import functools, os\nhooks = [functools.partial(os.system, "echo made >> acts.log")]',
        "hooks[0]()",
        "hooks",
    ),
}
# Another name for the model `{m}` or a part of it, and what is true while that name follows the model.
FOLLOWERS = {
    "nothing": ("", "True"),
    "checkpoint": ("follower = tf.train.Checkpoint(net={m})", "follower.net is {m}"),
    "callback": (
        "class Peek(keras.callbacks.Callback):\n    def __init__(self, watched):\n        super().__init__()\n"
        "        self.watched = watched\n\nfollower = Peek({m})",
        "follower.watched is {m}",
    ),
    "encoder": ("follower = keras.Sequential({m}.layers[-2:-1])", "follower.layers[0] is {m}.layers[-2]"),
}
# What is set on `{m}` just before the fault, and what is true while it stays so.
BY_HAND = {
    "nothing": ("", "True"),
    "rate": ("{m}.optimizer.learning_rate.assign(1e-5)", "float({m}.optimizer.learning_rate) < 2e-5"),
    "rate by a helper": (
        "def slow_down(net):\n    net.optimizer.learning_rate = 1e-5\n\nslow_down({m})",
        "float({m}.optimizer.learning_rate) < 2e-5",
    ),
    "frozen": ("first = {m}.layers[-2]\nfirst.trainable = False", "not {m}.layers[-2].trainable"),
}
TRAINER = "%%writefile trainer.py\ndef train(net, rows, targets):\n    net.train_on_batch(rows, targets)"
# What must be defined first, and the lines that give `{m}` its weights.
WEIGHTS = {
    "fit": ("", "{m}.fit(x_train, y_train, epochs=2, verbose=0)"),
    "fit and save": ("", '{m}.fit(x_train, y_train, verbose=0)\n{m}.save_weights("best{n}.weights.h5")'),
    "stopped": (
        "class Stop(keras.callbacks.Callback):\n    def on_epoch_end(self, epoch, logs=None):\n"
        "        raise KeyboardInterrupt\n",
        "{m}.fit(x_train, y_train, epochs=50, verbose=0, callbacks=[Stop()])",
    ),
    "hand loop": (
        "",
        "sgd{n} = keras.optimizers.SGD(0.1, momentum=0.9)\nfor step in range(2):\n    with tf.GradientTape() as tape:\n"
        "        loss = tf.reduce_mean(({m}(x_train) - y_train) ** 2)\n"
        "    grads = tape.gradient(loss, {m}.trainable_variables)\n"
        "    sgd{n}.apply_gradients(zip(grads, {m}.trainable_variables))",
    ),
    "module": ("import trainer", "trainer.train({m}, x_train, y_train)"),
    "checkpoint": (
        "",
        '{m}(x_train)\nnp.savez("start{n}.npz", *[np.random.rand(*w.shape) for w in {m}.get_weights()])\n'
        '{m}.set_weights(list(np.load("start{n}.npz").values()))',
    ),
}
# What runs after the training, and the line that fails.
FAULTS = {
    "class ids": ("", "score = {m}.evaluate(x_test, ids_test, verbose=0)"),
    "more classes": (
        "y_more = keras.utils.to_categorical(np.arange(32) % 5, 5)",
        "{m}.fit(x_train, y_more, verbose=0)",
    ),
    "more classes scored": (
        "y_more = keras.utils.to_categorical(np.arange(16) % 5, 5)",
        "score = {m}.evaluate(x_test, y_more, verbose=0)",
    ),
    "one label too many": ("ids_more = np.arange(32) % 4", "{m}.fit(x_train, ids_more, verbose=0)"),
    "one row": ("", "guess = {m}.predict(x_test[0], verbose=0)"),
    "rows folded": ("x_test = x_test.reshape(-1, 2, 3)", "guess = {m}.predict(x_test, verbose=0)"),
    "compiled again": (
        '{m}.compile("sgd", loss="sparse_categorical_crossentropy")',
        "{m}.fit(x_train, y_train, verbose=0)",
    ),
    "old argument": ("", "{m}.fit(x_train, y_train, nb_epoch=1, verbose=0)"),
    "old function": ("def surprise(rows):\n    return -tf.log({m}(rows))", "score = surprise(x_test)"),
    "old method": ("", "score = agent.surprise(x_test)"),
}


@dataclass(frozen=True)
class Notebook:
    """The last cell fails. `models` are expressions, and `trains` says that the failing line is meant to train."""

    name: str
    cells: list[str]
    models: list[str]
    trains: bool
    act: str  # the word that names what it does outside the kernel
    follows: str
    stays_set: str


def notebook(seed: int) -> Notebook:
    rng = random.Random(seed)
    split, network, holder, weights, fault = (rng.choice([*t]) for t in (SPLITS, NETWORKS, HOLDERS, WEIGHTS, FAULTS))
    holder = "attribute" if fault == "old method" else holder
    data, act, follower, by_hand = (rng.choice([*table]) for table in (DATA, ACTS, FOLLOWERS, BY_HAND))
    make = "\n".join(filter(None, [ACTS[act][1], NETWORKS[network][1], _COMPILE]))
    holding, models = HOLDERS[holder]
    holding = holding.format(make=make, make1=indent(make, " " * 4), make2=indent(make, " " * 8))
    lead_up, failing, following, follows, setting, stays_set = (
        code.format(m=models[0]) for code in (*FAULTS[fault], *FOLLOWERS[follower], *BY_HAND[by_hand])
    )
    training = [WEIGHTS[weights][1].format(m=model, n=number) for number, model in enumerate(models)]
    if network == "normalised":  # by a helper that also trains, so that it does not run again
        adapting = "def start(net):\n    net.layers[0].adapt(x_train * 9)\n    net.train_on_batch(x_train, y_train)"
        training = [adapting, *(f"start({model})" for model in models), *training]
    parts = [DATA[data], SPLITS[split], LABELS, ACTS[act][0], NETWORKS[network][0], holding, following]
    parts += [WEIGHTS[weights][0], *training, lead_up, setting, failing]
    cells = [TRAINER] * (weights == "module") + [IMPORTS]
    for part in filter(None, parts):
        if rng.random() < 0.4 and "Stop()" not in cells[-1]:
            cells[-1] += "\n" + part
        else:
            cells.append(part)
    name = f"{seed}: " + ", ".join((data, split, network, holder, weights, act, follower, by_hand, fault))
    return Notebook(name, cells, models, ".fit(" in failing, ACTS[act][2], follows, stays_set)
