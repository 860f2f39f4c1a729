"""What the rules for trainings share about the data: its classes, and the edits that change or shuffle it."""

from __future__ import annotations

from dataclasses import dataclass

from tfnbhelper._walks import first_of
from tfnbhelper.evidence.census import is_numeric
from tfnbhelper.evidence.introspection import loaded
from tfnbhelper.evidence.tasks import class_ids
from tfnbhelper.library.calls import argument
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.proposals.data_edits import Change, bound_again, global_name, template
from tfnbhelper.provenance.data import ROLES, Data, Role, loader_part, part_of, selections, twins
from tfnbhelper.provenance.training import Split, Training
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind, lineage
from tfnbhelper.source.origins import definition, resolve
from tfnbhelper.source.refs import Ref, place_in_run, ref_of


@dataclass(frozen=True)
class Classes:
    shares: dict[int, float]
    changes: int  # how many rows have another class than the row before


def classes_in(training: Training, split: Split) -> Classes | None:
    """None unless each sample has one class."""
    y = split.rows.y
    if training.task != "classes" or not is_numeric(y) or len(ids := class_ids(y)) != len(y):
        return None
    present, counts = loaded("numpy").unique(ids.astype(int), return_counts=True)
    shares = dict(zip(present.tolist(), (counts / len(ids)).tolist(), strict=True))
    return Classes(shares, (ids[1:] != ids[:-1]).sum())


def unused_name(training: Training, name: str) -> str:
    return unused_name(training, f"{name}_") if training.variable(name) else name


def _arrays(training: Training, role: Role) -> list[Ref]:
    """The variables that the training's rows are taken from, nearest first."""
    chain = selections(training.data.ref(role), role)
    return [ref for ref in chain if ref.name and training.kind(ref) in ("array", "table")]


def whole_array(training: Training, role: Role) -> str | None:
    """The notebook's variable that holds the training's rows."""
    return first_of(global_name(training, ref) for ref in _arrays(training, role))


def before_training(training: Training, code: str) -> list[Edit]:
    return edits.insert_before(ref_of(training.history, training.statement), code)


def in_floats(code: str) -> Change:
    """Arithmetic, for which a tensor must be cast first."""
    return Change(code, code.replace("{}", '{tf}.cast({}, "float32")'))


def change_splits(training: Training, role: Role, change: Change, first: str = "") -> list[Edit]:
    """Changes the inputs or targets of every split. Variables are bound again, so later cells follow suit."""
    rebound: dict[str, str] = {}
    places: dict[Ref, str] = {}
    for ref in filter(None, (split.ref(role) for split in training.splits)):
        whole = training.value(ref)
        data = Data(ref, whole, part_of(whole, role), role)
        name = global_name(training, ref)
        code = template(training, change, whole, role)
        if data.is_loader:
            if not (part := loader_part(data)):
                return []
            places[part] = template(training, change, None)
        elif name:
            earlier = [n for n in twins(training, data, name) if training.history.binder(n, training.statement.order)]
            rebound |= dict.fromkeys([name, *earlier], code)
        else:
            places[ref] = code
    lines = "\n".join([first, *map(bound_again, rebound, rebound.values())]).strip()
    changes = before_training(training, lines) if lines else []
    for ref, code in places.items():
        if any(r.name in rebound and r.runs_at >= training.statement.order for r in lineage(ref)):
            continue  # it is made from a variable that is bound again
        changes += edits.fill(ref, code) if code.count("{}") == 1 else edits.replace(ref, code.replace("{}", ref.text))
    return changes


def shuffle_switched_off(calls: list[Ref]) -> Ref | None:
    flags = (argument(call, "shuffle") for call in calls)
    return first_of(flag for flag in flags if flag and resolve(flag).literal is False)


def shuffle_rows(training: Training) -> tuple[Ref, list[Edit]]:
    """The step that takes the rows in their order, and the edits that shuffle inputs and targets ahead of it."""
    if flag := shuffle_switched_off(calls_behind(training.data.x, "train_test_split")):
        return flag, edits.remove_item(flag)
    arrays = [_arrays(training, role) for role in ROLES]
    if not all(arrays):
        return training.step, []
    # A name that is bound again stands in the chain twice, so the one with all the rows is the one to shuffle.
    pair = x, y = [max(found, key=lambda ref: training.facts(ref).length or 0) for found in arrays]
    first = min(pair, key=place_in_run)
    if x.function != y.function or any(definition(first, ref.text) != definition(ref) for ref in pair):
        return first, []
    order = unused_name(training, "order")
    rows = [f"{ref.text}{'.iloc' if training.kind(ref) == 'table' else ''}[{order}]" for ref in pair]
    code = f"{order} = {training.np}.random.default_rng(0).permutation(len({x.text}))\n"
    return first, edits.insert_before(first, f"{code}{x.text}, {y.text} = {', '.join(rows)}")
