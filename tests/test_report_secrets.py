"""Marked secrets are planted in notebooks that fail, and no report has one. All of them are made up."""

import random
import re
import string
from collections import defaultdict

import pytest

WRONG_LOSS = """
model = keras.Sequential([keras.Input((features.shape[1],)), layers.Dense(3, activation="softmax")])
model.compile("adam", loss="categorical_crossentropy")
# %%
model.fit(features, ids, verbose=0)
"""
# <kind> is a word, <kind:public> one that the libraries have too, and <kind:number> a number. `# file` writes a file.
NOTEBOOKS = {
    "modules": """
# file <folder>/lab_settings.py
'''By <module docstring>.'''
DB_PASSWORD = "<module password>"
UNUSED = {"<unused definition>": <unused number:number>}
class Config:
    units = 3  # <module comment>
    api_key = "<class attribute:public>"
def describe(who="<default argument>"):
    return who
# %%
import sys; sys.path.insert(0, "<folder>")
import lab_settings
from lab_settings import DB_PASSWORD, describe
# %%
model = keras.Sequential([keras.Input((4,)), layers.Dense(lab_settings.Config.units)])
model.compile("adam", loss="categorical_crossentropy")
# %%
model.fit(x, ids, verbose=0, epochs=len([DB_PASSWORD, describe()]))
""",
    "code": """
def login(*given, **named):
    '''Ask <docstring>.'''
    return 1
word = "<credential by use:public>"
密码 = "<Chinese credential name:public>"
pin = <numeric credential:number>
address = "postgresql://<URL user>:<URL password:public>@<URL host>.invalid/db?key=<URL query>"
settings = "Server=db;Pwd=<connection string:public>;"
headers = {"Authorization": "Bearer <header:public>", "From": "<e-mail:public>@example.invalid"}
path = r"C:\\Users\\<home folder:public>\\<path>"
raw, escaped = b"<bytes:number>", f"{pin} <f-string>"
passes = login("<user name>", word) * len([密码, pin, address, settings, headers, path, raw, escaped])  # <comment>
features = x[:passes * 5]
# %%
model = keras.Sequential([keras.Input((4,)), layers.Dense(3, name="head")])
password = "<line of the diff:public>"; model.compile("adam", loss="categorical_crossentropy")  # 密码是<diff comment>
# %%
model.fit(features, ids, verbose=0, epochs=len(["<failing line>"]))  # <failing comment>
""",
    "table": """
# file <file name>.csv
who,<column>,<typed column>,id,weight
<index value>,<category>,1,<smallest id:number>,<measurement:number>.5
b,<public category:public>,2,<largest id:number>,1.5
# %%
import pandas as pd
table = pd.read_csv("<file name>.csv", index_col=0).iloc[np.arange(40) % 2]
table = pd.concat([pd.get_dummies(table), pd.get_dummies(table["id"])], axis=1)
# %%
model = keras.Sequential([keras.Input((2,)), layers.Dense(1)])
model.compile("adam", loss="mse")
# %%
model.fit(table.drop(columns=["<typed column>"]).astype("float32"), table["id"], verbose=0)
""",
    "columns on the card": """
# file people.csv
n,<text column>,<public text column:public>
1,<first value>,<second value>
# %%
import pandas as pd
people = pd.read_csv("people.csv").iloc[np.zeros(40, int)]
people = people.join(pd.get_dummies(people.iloc[:1, 1])).iloc[:40]
model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
model.compile("adam", loss="mse")
# %%
model.fit(people, ids, verbose=0)
""",
    "typed data": """
import re
pay = {"<typed key>": <typed value:number>, "b": [("<typed name>", -<typed measurement:number>.25)]}
telephone = 138<telephone:number>00
features = x[:, : len([pay, telephone, re.compile("<pattern>"), "case-<case number:number>"])]
"""
    + WRONG_LOSS,
    "dict": """
# file scores.json
{"<dict key>": <dict number:number>, "<public dict key:public>": [<list number:number>, 2], "n": {"<inner key>": 1}}
# %%
import json
scores = json.load(open("scores.json", encoding="utf-8"))
# %%
tf.matmul(x, x * len(scores))
""",
    "ids": """
# file ids.txt
<first id:number> <second id:number>
# %%
patients = np.resize(np.loadtxt("ids.txt", dtype="int64"), 40)
# %%
tf.matmul(patients, x)
""",
    "labels": """
# file labels.txt
<label> <other label:public>
# %%
labels = np.resize(np.array(open("labels.txt", encoding="utf-8").read().split()), 40)
model = keras.Sequential([keras.Input((4,)), layers.Dense(2, activation="softmax")])
model.compile("adam", loss="sparse_categorical_crossentropy")
# %%
model.fit(x, labels, verbose=0)
""",
    "a value in the message": """
# file values.txt
<live value:public>
# %%
values = open("values.txt", encoding="utf-8").read().split()
# %%
tf.strings.to_number(values)
""",
    "a record in the message": """
# file records.txt
<record> <number in a record:number>
# %%
list(tf.data.TextLineDataset("records.txt").map(tf.strings.to_number))
""",
    "vocabulary": """
# file words.txt
<vocabulary> <vocabulary> <public vocabulary:public> <public vocabulary:public>
# %%
words = open("words.txt", encoding="utf-8").read().split()
# %%
layers.StringLookup(vocabulary=words)
""",
    "environment": """
import os
os.environ["LAB_TOKEN"] = "<environment credential:public>"
os.environ["LAB_FOLDER"] = "<environment variable>"
# %%
tf.io.read_file(os.environ["LAB_FOLDER"] + "/" + os.environ["LAB_TOKEN"])
""",
    "script": """
# file <script name>.py
import tensorflow as tf
OWNER = "<rest of the script>"
def step(rows):
    return tf.matmul(rows, rows)  # <traceback line>
step(tf.ones((2, 3)))
# %%
%run <script name>.py --password <command line:public> <script argument>
""",
}
PUBLIC = ["monkey", "grace", "shadow", "master", "orange", "purple", "silver", "yellow", "magic", "spring", "winter"]
PLACE = re.compile(r"<([\w -]+)(?::(public|number))?>")


def marker(rng, form):
    if form == "number":
        return "".join(rng.choices("123456789", k=6))
    letters = "".join(rng.choices(string.ascii_lowercase, k=8))
    chinese = "".join(chr(rng.randrange(0x4E00, 0x9FA5)) for _ in range(3))
    return rng.choice([letters, letters.title(), chinese, f"{letters[:5]}{rng.randrange(100)}X"])


def planted(notebook, seed):
    rng, secrets = random.Random(seed), {}
    words = rng.sample(PUBLIC, len(PUBLIC))

    def plant(place):
        if place[1] not in secrets:
            secrets[place[1]] = words.pop() if place[2] == "public" else marker(rng, place[2])
        return secrets[place[1]]

    return PLACE.sub(plant, notebook), secrets


def report_on(kernel, notebook):
    *cells, failing = (cell.strip() for cell in notebook.split("# %%\n"))
    for cell in cells:
        if file := re.match(r"# file (.+)\n", cell):
            (kernel.folder / file[1]).parent.mkdir(exist_ok=True)
            (kernel.folder / file[1]).write_text(cell[file.end() :] + "\n", "utf-8")
        else:
            kernel.ok(cell)
    assert kernel.run(failing).card
    return kernel.ok("%tfnb report").stdout


def test_there_are_many_kinds_of_place():
    kinds = defaultdict(set)
    for name, notebook in NOTEBOOKS.items():
        for kind, _ in PLACE.findall(notebook):
            kinds[kind].add(name)
    assert len(kinds) >= 50 and all(len(names) == 1 for names in kinds.values())


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_no_planted_secret_is_in_the_report(shared, name, seed):
    notebook, secrets = planted(NOTEBOOKS[name], f"{name} {seed}")
    shared.ok("import os as _os, sys as _sys; _before = dict(_os.environ), list(_sys.path)")
    report = report_on(shared, notebook)
    shared.ok("_os.environ.clear(); _os.environ.update(_before[0]); _sys.path[:] = _before[1]")
    shared.ok("_sys.modules.pop('lab_settings', None)")
    (program,) = re.findall(r"```python\n(.*)```", report, re.S)
    compile(program, "report", "exec")
    assert not {kind: secret for kind, secret in secrets.items() if secret.lower() in report.lower()}, report
    assert str(shared.folder) not in report
