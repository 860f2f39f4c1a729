"""Finds the rules. A rule is a module with `find(case)`, `check(survey)` or `examine(training)`, named for its kind."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from tfnbhelper.proposals.finding import Finding
from tfnbhelper.proposals.proposal import Proposal
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.provenance.survey import Survey
from tfnbhelper.provenance.training import Training

FAMILIES = (
    "imports",
    "resources",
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
    kind: str
    family: str
    manual: str
    find: Callable[[Case], Finding | None] | None
    word: Callable[[Requirement, Proposal | None], Finding | None] | None
    check: Callable[[Survey], Iterable[Finding]] | None
    examine: Callable[[Training], Iterable[Finding]] | None
    compares: bool
    priority: int

    @property
    def title(self) -> str:
        return self.manual.partition("\n")[0]

    @property
    def explanation(self) -> str:
        return " ".join(self.manual.partition("\n")[2].partition("\nAdvice:")[0].split())

    @property
    def advice(self) -> str:
        return " ".join(self.manual.partition("\nAdvice:")[2].partition("\nBefore:")[0].split())


@cache
def all_rules() -> list[Rule]:
    """A module whose name starts with an underscore holds what several rules share, and is no rule."""
    rules = []
    for family in FAMILIES:
        package = importlib.import_module(f"tfnbhelper.rules.{family}")
        for entry in pkgutil.iter_modules(package.__path__):
            if entry.name.startswith("_"):
                continue
            module = importlib.import_module(f"{package.__name__}.{entry.name}")
            kind, manual = entry.name.replace("_", "-"), (module.__doc__ or "").strip()
            get = vars(module).get
            rules.append(
                Rule(
                    kind,
                    family,
                    manual,
                    get("find"),
                    get("word"),
                    get("check"),
                    get("examine"),
                    get("COMPARES", False),
                    get("PRIORITY", 0),
                )
            )
    return sorted(rules, key=lambda rule: -rule.priority)


def rule_named(kind: str) -> Rule | None:
    return next((rule for rule in all_rules() if rule.kind == kind), None)
