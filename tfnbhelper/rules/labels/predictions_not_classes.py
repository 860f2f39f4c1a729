"""A model's probabilities are given to a metric that takes classes.

`predict` returns a score for each class. scikit-learn's `confusion_matrix`, `accuracy_score` and
`classification_report` take one class id for each sample, for the predictions and for the true labels alike.

Advice: Take np.argmax(..., axis=1) of scores and of one-hot rows, or compare a single score with 0.5.

Before:
    confusion_matrix(y_test, model.predict(x_test))
After:
    confusion_matrix(y_test, np.argmax(model.predict(x_test), axis=1))
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, choice, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import following_calls
from tfnbhelper.provenance.layers import is_model
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind

_SAID = r"Classification metrics can't handle a mix of ([\w-]+) and ([\w-]+) targets"
_ROWS = ("continuous-multioutput", "multilabel-indicator")
_TAKE_SCORES = ("roc_", "average_precision", "precision_recall_curve", "log_loss", "top_k", "brier", "mean_", "r2_")


def find(case: Case) -> Finding | None:
    said = case.match_message(_SAID)
    call = next((c for c in reversed(case.calls()) if case.is_from(c, "sklearn")), None) if said else None
    pair = (call.arg(0, "y_true"), call.arg(1, "y_pred")) if call else (None, None)
    truth, guess = pair
    runs = [c for ref in pair for c in calls_behind(ref, "predict") if is_model(case, c.receiver)]
    if not said or not call or not truth or not guess or not runs:
        return None
    model = case.model_at(runs[-1].receiver)
    activation = model.layers[-1].setting("activation") if model and model.layers else None
    labels = case.value(truth)
    several_labels = said[1] == _ROWS[1] and labels and labels.statistics and not labels.statistics.one_hot
    if "continuous" in said.groups() and (activation not in ("sigmoid", None) or "binary" not in said.groups()):
        return None  # a regression, for which these metrics are wrong altogether
    if several_labels or said[1] == said[2] or set(said.groups()) == {"continuous", _ROWS[0]}:
        return None
    wrong = {
        ref: form for ref, form in zip((truth, guess), said.groups(), strict=True) if form in (*_ROWS, "continuous")
    }
    if not wrong:
        return None
    subject = guess if guess in wrong else truth
    sentence = "{values} holds one-hot rows, but {metric} needs class ids."
    if wrong[subject] != _ROWS[1]:
        sentence = "{values} holds the model's scores, but {metric} needs class ids."
    forms = {ref.text: form for ref, form in wrong.items()}
    metrics = [
        c
        for c in dict.fromkeys([call, *following_calls(case, call)])
        if case.is_from(c, "sklearn") and not c.last_identifier.startswith(_TAKE_SCORES)
    ]
    changes = []
    for ref in (r for c in metrics for r in (*c.args, *c.keywords.values()) if r.text in forms):
        single = forms[ref.text] == "continuous"
        changes += edits.fill(ref, '({} > 0.5).astype("int32")' if single else f"{case.np}.argmax({{}}, axis=1)")
    repair = fix("Take the most likely class", changes)
    if wrong[subject] == "continuous":
        cost = "A score above 0.5 counts as class 1."
        repair = (fix if activation else choice)("Decide at 0.5", changes, cost)
    shown = [tensor(ref, case.value(ref)) for ref in (truth, guess)]
    return Finding(say(sentence, values=subject, metric=call.last_identifier), subject, shown, [repair])
