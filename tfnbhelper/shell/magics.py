"""The %tfnb magic."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_magic, magics_class

if TYPE_CHECKING:
    from tfnbhelper.diagnosis import Diagnosis
    from tfnbhelper.shell.helper import TFNBHelper

USAGE = "%tfnb [fix [N] | why [KIND] | json | try | apply ID | help]"
_ARGUMENTS = {"": (0,), "fix": (0, 1), "why": (0, 1), "json": (0,), "try": (0,), "apply": (1,), "help": (0,)}


def _write(text: str) -> None:
    from tfnbhelper.shell.screen import write

    write(text)


@magics_class
class TFNBMagics(Magics):
    def __init__(self, shell: Any, helper: TFNBHelper) -> None:
        super().__init__(shell)
        self._helper = helper

    @line_magic
    def tfnb(self, line: str) -> None:
        """Work with the last TensorFlow error.

        %tfnb              Show its card again. Also works for an error from before %load_ext.
        %tfnb fix [N]      Wait for the trial, then put fix N (default: the best) in a new cell.
        %tfnb why [KIND]   Explain this kind of error, or another.
        %tfnb json         Wait for the trial, then print the diagnosis as JSON on one line.
        %tfnb try          Run a trial that is waiting for your word.
        %tfnb apply ID     Write a fix to its file, and keep a backup. A fix's cell has the ID.

        %config TFNBHelper lists the settings.
        """
        command, *arguments = line.partition("#")[0].split() or [""]
        command = "help" if command in ("-h", "--help") else command
        if len(arguments) not in _ARGUMENTS.get(command, ()):
            raise UsageError(USAGE)
        getattr(self, "_" + (command or "show"))(*arguments)

    def _last(self) -> Diagnosis:
        if diagnosis := self._helper.last():
            return diagnosis
        raise UsageError("There is no TensorFlow error to look at.")

    def _help(self) -> None:
        import inspect

        _write(inspect.cleandoc(self.tfnb.__doc__ or USAGE))

    def _show(self) -> None:
        if self._helper.last():
            self._helper.show_again()
        else:
            _write("There is no TensorFlow error to look at.")

    def _json(self) -> None:
        self._helper.wait_for_trial(quietly=True)
        diagnosis = self._helper.last()
        print(json.dumps(diagnosis.to_json() if diagnosis else None))

    def _try(self) -> None:
        self._last()
        self._helper.wait_for_trial(permitted=True)
        self._helper.show_again()

    def _fix(self, number: str = "") -> None:
        from tfnbhelper.display.parts import verdict

        numbers = [str(fix.number) for fix in self._last().fixes]
        if number and number not in numbers:
            raise UsageError(f"%tfnb fix [N], where N is one of: {', '.join(numbers) or 'there is no fix'}")
        self._helper.wait_for_trial()
        diagnosis = self._last()
        chosen = [fix for fix in diagnosis.fixes if str(fix.number) == number] or diagnosis.standing_fixes
        if not chosen:
            _write("Every fix failed its trial." if diagnosis.fixes else "There is no fix for this error.")
            return
        fix = chosen[0]
        _write(" ".join(filter(None, [f"Fix {fix.number}: {fix.title} ({verdict(fix)}).", fix.consequence])))
        if fix.trial != "withdrawn":
            self._helper.shell.set_next_input(fix.code)

    def _why(self, kind: str = "") -> None:
        from tfnbhelper.rules.registry import all_rules, rule_named

        if rule := rule_named(kind or self._last().kind):
            _write(f"{rule.kind}: {rule.manual}")
        elif not kind:
            _write(self._last().explanation)
        else:
            raise UsageError("%tfnb why [KIND], where KIND is one of: " + ", ".join(r.kind for r in all_rules()))

    def _apply(self, patch: str) -> None:
        from tfnbhelper.source.files import Refused, write_fix

        if patch not in self._helper.patches:
            raise UsageError(f"No fix has the ID {patch} in this kernel. Run the failing code again.")
        try:
            _write("\n".join(write_fix(self._helper.patches[patch])))
        except Refused as refusal:
            raise UsageError(str(refusal)) from None
