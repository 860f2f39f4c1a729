"""The statements that a failure depends on, as one program with made-up data in place of what was loaded."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from textwrap import indent

from tfnbhelper.cells.damage import kernel_state
from tfnbhelper.model.diagnosis import Diagnosis
from tfnbhelper.provenance.case import Case
from tfnbhelper.sharing.card import filter_for, statement_at
from tfnbhelper.sharing.code import excerpt
from tfnbhelper.sharing.modules import module_slices
from tfnbhelper.sharing.stand_ins import CannotStandIn, StandIns
from tfnbhelper.source.dataflow import Dataflow
from tfnbhelper.source.effects import IMPORTS
from tfnbhelper.source.modules import module_name
from tfnbhelper.source.reach import reach
from tfnbhelper.source.units import SourceText, Statement, statements_in
from tfnbhelper.source.writes import writes_of
from tfnbhelper.trial.replay_plan import ReplayPlan

_LOADS = re.compile(
    r"read(_\w+|lines?)?|load(_data|_img|txt|mat|_dataset|_files)?|genfromtxt|fromfile|imread|open|File|glob|listdir"
    r"|walk|iterdir|get_file|urlopen|fetch_\w+|load_(iris|digits|wine|breast_cancer|diabetes)|\w+_from_directory"
    r"|flow_from_\w+|list_files|TFRecordDataset|TextLineDataset|make_csv_dataset"
)
_MAKES_FOLDERS = {"makedirs", "mkdir", "chdir"}
# What the made-up data needs, by the names that it uses.
_OWN_LINES = {
    "np|rng": "import numpy as np",
    "pd": "import pandas as pd",
    "tf": "import tensorflow as tf",
    "rng": "rng = np.random.default_rng(0)",
}


class Programs:
    """`public` is the filter that they went through."""

    def __init__(self, case: Case, diagnosis: Diagnosis) -> None:
        assert case.failing
        self._case, self._history, self._failing = case, case.history, case.failing
        self._flow = Dataflow(case.history)
        self._names = kernel_state(case).names
        self._earlier = [s for s in statements_in(case.history.cells) if s < self._failing]
        self._origin = statement_at(case.history, diagnosis.origin)
        self._failed_at = diagnosis.failed_at
        needed = self._flow.slice([self._failing])
        in_files = [statement for kept in self._modules(needed).values() for statement in kept]
        self.public = filter_for(case, diagnosis, [*needed, *in_files])

    def _modules(self, statements: set[Statement]) -> dict[SourceText, list[Statement]]:
        return module_slices(self._history, statements, self._failing, self._failed_at)

    def _loads(self, statement: Statement) -> bool:
        return any(map(_LOADS.fullmatch, reach(self._history, statement).words))

    def _stand_ins(self) -> dict[str, str]:
        """For each variable that comes from loaded data, or from before the code that we know."""
        values, history = self._case.variables, self._history
        needed = self._flow.read_in(self._flow.slice([self._failing]), late=True) & values.keys()
        stand_ins = StandIns([values[name] for name in needed], self.public)
        found = {}
        for name in sorted(needed):
            writers = history.writers(name, self._failing.order)
            is_loaded = not writers or any(map(self._loads, writers))
            number = values[name].number
            if not is_loaded and number is not None and self.public.number(number) != number:
                continue  # it fits the made-up data only if it is worked out from that
            if is_loaded or any(map(self._loads, self._flow.slice(writers))):
                with suppress(CannotStandIn):
                    found[name] = stand_ins.code(values[name])
        return found

    def _writers_of_files(self) -> list[Statement]:
        made = [(s, reach(self._history, s)) for s in self._earlier if s.finished]
        return [s for s, code in made if writes_of(code) or code.words & _MAKES_FOLDERS]

    def __iter__(self) -> Iterator[str]:
        """The one that tells the most with the least first."""
        stand_ins = self._stand_ins()
        seen = set()
        with_cause = set(stand_ins)
        if self._origin and not self._loads(self._origin):
            with_cause -= self._origin.effects.writes
        users = [
            s
            for s in self._earlier
            if s.started and self._flow.trains(s) and s.effects.reads & self._flow.reads(self._failing, late=True)
        ]
        also = self._writers_of_files()
        for by_value, more in (
            (with_cause, []),
            (stand_ins.keys(), []),
            (stand_ins.keys(), also),
            (stand_ins.keys(), [*also, *users]),
            (set(), also),
        ):
            plan = ReplayPlan(self._history, self._failing, self._names, by_value, [*more, self._failing], bool(more))
            program = self._text(plan, stand_ins)
            if program not in seen:
                seen.add(program)
                yield program

    def _text(self, plan: ReplayPlan, stand_ins: dict[str, str]) -> str:
        made_up = "\n".join(stand_ins[name] for name in plan.values)
        lines = [line for names, line in _OWN_LINES.items() if re.search(rf"\b({names})\.", made_up)]
        for module, kept in self._modules(plan.statements).items():
            lines += self._written(module, kept)
        for step in plan.steps():
            if isinstance(step, str):
                lines.append(f"{self.public.identifier(step)} = {stand_ins[step]}  # made up")
            elif not (isinstance(step.node, IMPORTS) and step.code in lines):
                lines += self._code(step)
        return "\n".join(lines) + "\n"

    def _code(self, statement: Statement) -> list[str]:
        if script := self._history.script_of(statement):
            words = shlex.split(statement.magic.replace("\\", "/"))
            given = words[next((i + 1 for i, word in enumerate(words) if word.endswith("py")), len(words)) :]
            arguments = shlex.split(self.public.literal(shlex.join(given)))
            name = self._path(script)
            return [
                "import runpy, sys",
                f"sys.argv = {[name, *arguments]!r}",
                f"globals().update(runpy.run_path({name!r}, run_name='__main__'))",
            ]
        if statement.magic:
            return []
        code = self._excerpt(statement)
        if statement is self._failing or statement.finished:
            return [code]
        return ["try:", indent(code, "    "), "except Exception:", "    pass  # this failed before"]

    def _excerpt(self, statement: Statement) -> str:
        return excerpt(self.public, statement.unit, statement.start, statement.end)

    def _path(self, module: SourceText) -> str:
        name = module_name(module)
        file = os.path.basename(module.key)
        return self.public.literal("/".join([*(name or "").split(".")[: None if file == "__init__.py" else -1], file]))

    def _written(self, module: SourceText, kept: list[Statement]) -> list[str]:
        path = self._path(module)
        code = "\n".join(map(self._excerpt, kept))
        lines = ["import pathlib"]
        if "/" in path:
            lines.append(f"pathlib.Path({os.path.dirname(path)!r}).mkdir(parents=True, exist_ok=True)")
        text = repr(code) if "'''" in code else f"r'''{code}\n'''"
        return [*lines, f"pathlib.Path({path!r}).write_text({text}, 'utf-8')"]
