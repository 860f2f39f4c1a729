"""Runs cells in this process, with or without the worker's recorder, for tests of reasoning alone."""

import ast
import builtins
from contextlib import nullcontext

from tfnbhelper import pipeline
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText
from tfnbhelper.trial.worker.recorder import ENTER, INVOCATION, SEE, Recorder
from tfnbhelper.trial.worker.session import register


def replay(code, recorded=False):
    """The history, the namespace, and the error if there was one. `# %%` separates cells."""
    history = History([SourceText(text, index, index + 1) for index, text in enumerate(code.split("# %%\n"))])
    recorder = Recorder()
    hooks = {SEE: recorder.see, ENTER: recorder.enter, INVOCATION: None}
    namespace = {"__name__": "notebook", "__builtins__": vars(builtins) | hooks}
    try:
        with recorder.recording_of(history, converts=False) if recorded else nullcontext():
            for unit in history.cells:
                for statement in unit.statements:
                    node = recorder.instrumented(unit, statement.node, register(unit)) if recorded else statement.node
                    exec(compile(ast.fix_missing_locations(ast.Module([node], [])), register(unit), "exec"), namespace)
    except Exception as error:
        unit.stopped_at = statement.start
        return history, namespace, error
    return history, namespace, None


def case_of(code, recorded=True):
    history, namespace, error = replay(code, recorded)
    assert error, "the code was meant to fail"
    return pipeline.open_case(pipeline.Failure(error), history, namespace)
