"""What the filter of `sharing/` lets through, without a kernel."""

import ast
import re
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tensorflow  # noqa: F401  (its words are public once it is loaded)

from tfnbhelper.evidence.values import Value
from tfnbhelper.model.diagnosis import Diagnosis, Fix, Location, Rewrite, TensorInfo
from tfnbhelper.rules.registry import rule_named
from tfnbhelper.sharing.card import public_card
from tfnbhelper.sharing.code import excerpt
from tfnbhelper.sharing.filter import RANGE_IS_THE_FAULT, Filter
from tfnbhelper.sharing.modules import module_slices
from tfnbhelper.sharing.stand_ins import StandIns
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText

UNKNOWN = Diagnosis("unknown", "", "", "ValueError", "")


def filter_of(code="", diagnosis=UNKNOWN, **variables):
    unit = SourceText(code)
    return Filter(diagnosis, unit.statements, [unit], variables)


def shown(code, **variables):
    return excerpt(filter_of(code, **variables), SourceText(code))


def made_up(public, data):
    value = Value.of(data)
    return eval(StandIns([value], public).code(value), {"np": np, "pd": pd, "rng": np.random.default_rng(0)})


@pytest.mark.parametrize(
    "code",
    [
        'DB_PASS = "monkey"',
        'user, pw = "li", "monkey"',
        'self.password: str = "mon" + "monkey"',
        '口令 = b"monkey".decode()',
        'os.environ["KAGGLE_KEY"] = "monkey"',
        'found = os.getenv("HF_TOKEN", "monkey")',
        'parser.add_argument("--password", default="monkey")',
        'def fetch(url, *, secret="monkey"): pass',
        'def fetch(url, passwd): pass\nfetch(url, "monkey")',
        'if typed_password == "monkey": pass',
        'word = "monkey"\nother = word\nftp.login("li", other)',
        'requests.get(url, auth=("li", "monkey"))',
        'pymysql.connect("db", "li", "monkey")',
        'url = "ftp://li:monkey@files.invalid/a.csv"',
        'url = f"https://files.invalid/{name}?sig=monkey"',
        'note = "密码：monkey"',
        "x = 1  # log in with monkey",
        'text = ("a"  # monkey\n        "b")',
        'def f():\n    "monkey"',
        "if x:\n    !wget --user li monkey",
        'password = "monkey',
    ],
)
def test_a_credential_goes_even_if_it_is_a_public_word(code):
    assert shown('animal = "monkey"') == 'animal = "monkey"'
    assert "monkey" not in shown(code)
    assert not SourceText(code).tree.body or ast.parse(shown(code)).body


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("ghp_MadeUp0MadeUp1MadeUp2MadeUp3MadeUp45", "MadeUp"),
        ("550e8400-e29b-41d4-a716-446655440000", "a716"),
        ("mark@example.com", "mark"),
        ("10.2.33.41", "33"),
        ("1987-03-21", "03"),
        ("/home/mark/data.csv", "mark"),
        ("/Users/mark/data.csv", "mark"),
        (r"C:\Users\李 明\data.csv", "明"),
        (r"C:\\Users\\mark\\data.csv", "mark"),
        ("张三的成绩", "张三"),
    ],
)
def test_what_has_a_private_form_goes_from_code_and_from_messages(text, secret):
    assert secret not in shown(f"a = {ascii(text)}").encode().decode("unicode_escape")
    assert secret not in filter_of().text(f"Cannot read {text} here")


@pytest.mark.parametrize(
    "code",
    [
        'model.compile("adam", loss="sparse_categorial_crossentropy", metrics=["accuracy"])',
        'y = Dense(1568, activation="rellu")(tf.reshape(x, [-1, 25088]))',
        'tf.einsum("bqhd,bkhd->bhqk", a, b)',
        'words = Tokenizer(max_tokens=20000, oov_token="<OOV>")',
        'first_pass = fully_connect(x, 1024, "relu")',
        "def my_fscore(a, b): return a\nprint(f\"{history['val_my_fscore'][-1]:.4f}\")",
        'text = """a\n\nb"""',
        'ALPHABET = "0123456789abcdefghijklmnopqrstuvwxyz"',
        "mean = [0.485, 0.456, 0.406]",
    ],
)
def test_ordinary_code_stays_as_typed(code):
    assert shown(code) == code


@pytest.mark.parametrize(
    "message",
    [
        "Input to reshape is a tensor with 23520 values, but the requested shape requires a multiple of 1000",
        "Matrix size-incompatible: In[0]: [32,1568], In[1]: [100,10] [Op:MatMul]",
        "The model's input is (None, 224, 224, 3) at In[123] line 456, and that isn't so in TensorFlow 2.16.",
        "Tried on 1,234 of 56,789 rows",
    ],
)
def test_a_message_keeps_its_words_and_sizes(message):
    assert filter_of(vocabulary=["the", "input", "shape", "rows"]).text(message) == message


@pytest.mark.parametrize(
    ("message", "public"),
    [
        ("could not convert string to float: '51,234'", "could not convert string to float: 'anon1'"),
        ("could not convert string to float: 'not at home'", "could not convert string to float: 'anon1 anon2 anon3'"),
        ("indices[3] = 48213 is not in [0, 1000)", "indices[3] = ~40000 is not in [0, 1000)"),
        ("values -18 to 93", "values ~-10 to ~90"),
        ("got tf.Tensor([4821], shape=(1,))", "got tf.Tensor([~4000], shape=(1,))"),
        ("x has text in name and grace, and y has a name too", "x has text in anon1 and anon2, and y has a name too"),
        ("Runs `!curl -u li:monkey db` again", "Runs `!anon1` again"),
        ("No class Grace here", "No class anon1 here"),
    ],
)
def test_a_message_loses_the_data_that_it_quotes(message, public):
    table = pd.DataFrame({"name": ["Grace"], "grace": ["b"]})
    assert filter_of(table=table).text(message) == public


def test_a_name_is_the_same_everywhere_and_can_be_put_back():
    table = pd.get_dummies(pd.DataFrame({"who": ["Zhang San", "李四"], "salary": [51234, 73219], "label": [0, 1]}))
    code = "anon1 = table.salary + table['who_Zhang San'] + table['label'] + 13812345678"
    public = filter_of(code, table=table)
    program, stand_in = excerpt(public, SourceText(code)), made_up(public, table)
    exec(program, {"table": stand_in})
    assert public.text("No 'who_李四' here") == f"No {stand_in.columns[-1]!r} here"
    everything = program + stand_in.to_string()
    assert not [word for word in ("Zhang", "李四", "salary", "51234", "73219", "12345678") if word in everything]
    assert "label" in stand_in and public.restored(program) == code


def test_typed_names_of_people_go_although_they_are_public_words():
    code = 'marks = {"Mark": 1, "Will Young": 2}\nbest = table.Mark + table["who_Mark"]\nname = "Adam"'
    public = shown(code, table=pd.DataFrame({"Mark": [1]}))
    assert not re.search("Mark|Will|Young", public) and '"Adam"' in public, "that one is an optimizer"
    assert len(set(re.findall(r"anon\d", public))) == 2


def test_a_typed_date_is_still_a_date():
    assert shown('pd.date_range("2021-03-21", periods=9)') == "pd.date_range('2021-01-01', periods=9)"


def test_what_objects_hold_is_known_as_data():
    encoder = SimpleNamespace(classes_=np.array(["monkey"]), inner={"rows": [pd.Series([1], index=["grace"])]})
    assert filter_of(encoder=encoder).text("'monkey' or 'grace' or 'relu'") == "'anon1' or 'anon2' or 'relu'"


@pytest.mark.parametrize(
    ("data", "ends"),
    [
        ([100234, 100987], (100000, 200000)),
        ([18, 93], (10, 90)),
        ([0, 9876], (0, 9000)),
        ([0, 255], (0, 255)),
        (list(range(46)) * 2, (0, 45)),
        ([-273, -251], (-400, -200)),
    ],
)
def test_a_range_is_rounded_unless_it_counts_classes(data, ends):
    stand_in = made_up(filter_of(), np.array(data))
    assert (stand_in.min(), stand_in.max()) == ends


def test_only_the_range_that_is_the_fault_is_exact():
    ids = TensorInfo("ids", (2,), "int64", "values 13 to 48213")
    public = filter_of(diagnosis=Diagnosis("embedding-too-small", "", "", "", "", tensors=(ids,)))
    table = made_up(public, pd.DataFrame({"a": [13, 48213], "b": [100234, 998877]}))
    assert table.max().tolist() == [48213, 900000] and public.text(ids.detail) == ids.detail
    assert all(map(rule_named, RANGE_IS_THE_FAULT))


def test_a_fix_tells_no_name_or_number_of_the_data():
    before = "y = f(table, 1568)"
    after = "y = f(table.drop(columns='grace'), 1568) - 100234"
    fix = Fix(1, "Drop 'grace'", after, "Counts from 100234.", rewrites=(Rewrite(1, "id", None, before, after),))
    place = Location(None, "/data/Zhang/Wang.py", 1, "pwd = 'monkey'  # Chen")
    diagnosis = Diagnosis("unknown", "", "", "KeyError", "'grace'", place, fixes=(fix,))
    card = public_card(filter_of(table=pd.DataFrame({"grace": [1]})), diagnosis, History([]))
    assert card.fixes[0].rewrites[0].after == "y = f(table.drop(columns='anon1'), 1568) - ~100000"
    assert not [word for word in ("grace", "100234", "Zhang", "Wang", "monkey", "Chen") if word in repr(card)]


def test_only_the_definitions_in_the_slice_are_taken_from_modules(tmp_path, monkeypatch):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/__init__.py").write_text("from .nets import build\nfrom . import mail\n")
    (tmp_path / "lab/mail.py").write_text("HOST = 1\n")
    (tmp_path / "lab/sizes.py").write_text("UNITS = 3\nUNITS += 1\nOWNER = 2\n")
    (tmp_path / "lab/nets.py").write_text(
        "from lab import sizes\ndef build(): return sizes.UNITS\ndef other(): pass\n"
        "if __name__ == '__main__':\n    build = 1\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    cell = SourceText("import lab\nlab.build()")
    exec(cell.text, {})
    slices = module_slices(History([cell]), cell.statements, cell.statements[-1], None)
    for name in [name for name in sys.modules if name.split(".")[0] == "lab"]:
        del sys.modules[name]
    assert [statement.code for kept in slices.values() for statement in kept] == [
        *("from .nets import build", "from lab import sizes", "def build(): return sizes.UNITS"),
        *("UNITS = 3", "UNITS += 1"),
    ]
