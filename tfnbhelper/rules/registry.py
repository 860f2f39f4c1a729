"""Finds the rules. A rule is a module that is named for its kind, and its docstring is its manual."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from tfnbhelper._walks import first_of
from tfnbhelper.model.message import say
from tfnbhelper.provenance.survey import Survey
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Find, Finding
from tfnbhelper.rules.mismatch_words import Word

# The chapters of the catalogue. No result depends on a rule's family, or on the order of the rules.
FAMILIES = (
    "imports",
    "resources",
    "distribute",
    "api",
    "state",
    "graph",
    "dtypes",
    "data",
    "labels",
    "layers",
    "ops",
    "messages",
    "training",
    "checks",
)


@dataclass(frozen=True)
class Rule:
    """The fields with a default are the module's members of that name, in capitals for the flags."""

    kind: str
    family: str
    manual: str
    find: Find | None = None
    word: Word | None = None
    check: Callable[[Survey], Iterable[Finding]] | None = None
    examine: Callable[[Training], Iterable[Finding]] | None = None
    compares: bool = False  # its fix must give the same results, faster
    only_in_a_graph: bool = False

    @property
    def needs_graph(self) -> bool:
        """Whether the fault may vanish if a trial runs the model eagerly. Rows and checks do not say, so theirs may."""
        return self.only_in_a_graph or not (self.find or self.word or self.examine)

    @property
    def title(self) -> str:
        return self.manual.partition("\n")[0]

    @property
    def explanation(self) -> str:
        return self._between("\n", "\nAdvice:")

    @property
    def advice(self) -> str:
        return say(self._between("\nAdvice:", "\nBefore:"))

    def _between(self, start: str, end: str) -> str:
        return " ".join(self.manual.partition(start)[2].partition(end)[0].split())


_MEMBERS = ("find", "word", "check", "examine", "COMPARES", "ONLY_IN_A_GRAPH")


@cache
def all_rules() -> list[Rule]:
    """A module whose name starts with an underscore holds what several rules share, and is no rule."""
    rules = []
    for family in FAMILIES:
        package = importlib.import_module(f"tfnbhelper.rules.{family}")
        for _, name, _ in pkgutil.iter_modules(package.__path__):
            if not name.startswith("_"):
                module = vars(importlib.import_module("." + name, package.__name__))
                members = {member.lower(): module[member] for member in _MEMBERS if member in module}
                rules.append(Rule(name.replace("_", "-"), family, (module["__doc__"] or "").strip(), **members))
    return rules


def rule_named(kind: str) -> Rule | None:
    return first_of(rule for rule in all_rules() if rule.kind == kind)
