"""From a failure and the code's history to a Diagnosis. It knows no shell."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tfnbhelper._guard import OUT_OF_TIME, check_time, noting_troubles, skipped_on_error, time_left, time_limit
from tfnbhelper.cells.builder import Cell, build
from tfnbhelper.cells.damage import kernel_state, with_cache_cleared
from tfnbhelper.cells.imports import with_imports
from tfnbhelper.cells.quoted import edits_of_quoted_lines
from tfnbhelper.cells.revision import CannotBuild
from tfnbhelper.cells.state import KernelState
from tfnbhelper.evidence.failure import Evidence, gather
from tfnbhelper.evidence.messages import clip
from tfnbhelper.model.diagnosis import UNKNOWN, Diagnosis, Location, Source
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import Message, say, sentences
from tfnbhelper.proposals import search
from tfnbhelper.proposals.candidate import Candidate
from tfnbhelper.proposals.finding import Finding, Look
from tfnbhelper.proposals.mismatch import Mismatch
from tfnbhelper.proposals.mismatches.reading import is_about_shapes, mismatch_of
from tfnbhelper.proposals.mismatches.reshapes import reshaping
from tfnbhelper.proposals.sources import sources_of
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.reloads import caused_by_reload
from tfnbhelper.provenance.survey import Survey
from tfnbhelper.rules.backends import suits_backend
from tfnbhelper.rules.registry import OF_SHAPES, Rule, all_rules, rule_named
from tfnbhelper.rules.table import looked_up
from tfnbhelper.rules.unknown import ADVICE, bare_finding, explanation_of_unknown
from tfnbhelper.source.history import History
from tfnbhelper.source.refs import Ref
from tfnbhelper.source.units import SourceText, Statement

_MESSAGE_KEPT = 4000
_MOST_FIXES = 4
_SECONDS_FOR_SHAPES = 0.3
# Of the notebook with a plan's edits made. "further": the failing statement ran, but other code then failed.
# "late": no time is left. "too large": it failed for want of memory, which does not refute it.
Screening = Literal["holds", "further", "fails", "late", "too large"]
Screen = Callable[[FixPlan], Screening]


@dataclass(frozen=True)
class Failure:
    """An exception. `reload_of` names the module whose reload raised it, just before `cell` ran."""

    error: BaseException
    reload_of: str | None = None
    cell: SourceText | None = None


@dataclass
class Outcome:
    """A diagnosis, with what the trial and the panel need. `case` holds live frames, so it is not kept."""

    diagnosis: Diagnosis
    case: Case
    state: KernelState = field(default_factory=KernelState)
    recipes: list[FixPlan] = field(default_factory=list)
    compares: bool = False
    wanted_from_worker: Look | None = None
    only_on_some_data: bool = False
    searches: bool = False
    needs_graph: bool = False
    explains_symptom: bool = False  # of a training that has plainly failed


@dataclass(frozen=True)
class FirstCard:
    """What the kernel knew and a replay cannot show."""

    diagnosis: Diagnosis
    plans: Sequence[FixPlan]
    build: Callable[[FixPlan], Cell]  # for the kernel's state and files
    real_rows: Mapping[int, int]  # for the number of rows of each sample, that of the data that it was cut from


def diagnose(
    failures: Sequence[Failure], cells: list[SourceText], namespace: Mapping[str, Any], seconds: float = math.inf
) -> Outcome | None:
    """One cell's failures: any failed reloads, then its own error. None if none of them is ours."""
    history = History(cells)
    with time_limit(math.inf):  # without the place of the failure there is nothing to show
        cases = [open_case(failure, history, namespace) for failure in failures]
    all_rules()  # loading them is not part of the budget
    with time_limit(seconds):
        return judge_together(cases)


def judge_together(cases: list[Case]) -> Outcome | None:
    """The cell's own error leads, unless a failed reload caused it."""
    reloads = [case for case in cases if case.evidence.reload_of]
    own = [c for c in cases if c not in reloads and not any(caused_by_reload(c, r) for r in reloads)]
    outcomes = [outcome for case in (*own, *reloads) if (outcome := judge(case))]
    if not outcomes:
        return None
    lead, *others = outcomes
    lead.diagnosis = replace(lead.diagnosis, related=tuple(replace(o.diagnosis, fixes=()) for o in others))
    return lead


def open_case(failure: Failure, history: History, namespace: Mapping[str, Any]) -> Case:
    evidence = gather(failure.error, lambda *place: bool(history.locate(*place)), failure.reload_of)
    failing = next(iter(failure.cell.statements), None) if failure.reload_of and failure.cell else None
    failing = failing or failing_statement(evidence, history)
    if not failing and failure.cell:  # %run and Spyder leave the cell's own frame out of the traceback
        failing = next((s for s in reversed(failure.cell.statements) if history.script_of(s)), None)
    if failing and not failure.reload_of and failing.unit.line_start(failing.line) == failing.unit.stopped_at:
        failing.unit.stopped_at = failing.start  # Python 3.10 told only the line, which may hold several statements
    case = Case(evidence, history, namespace, failing)
    if failing and not failure.reload_of:
        for site in case.sites:
            if site.unit.file and not site.function:
                site.unit.stopped_at = site.span[0]
    return case


def failing_statement(evidence: Evidence, history: History) -> Statement | None:
    found = None
    for frame in evidence.frames:
        place = history.locate(frame.filename, frame.line, frame.function) if frame.user else None
        if place and frame.function == "<module>" and not place[0].file:
            unit, line = place
            there = [s for s in unit.statements if s.line <= line <= s.last_line]
            end = unit.offset(line + frame.end[0], frame.end[1]) if frame.end and len(there) > 1 else 0
            found = next((s for s in there if s.end >= end), found)
    return found


def recognise(case: Case) -> tuple[Rule | None, Finding] | None:
    """What the first rule that knows the error says of it. None if the error is not ours."""
    with noting_troubles() as troubles, time_limit(0.7 * time_left()):
        with skipped_on_error():
            if case.evidence.in_framework or not case.is_live:
                if found := looked_up(case, before_the_rules=True):
                    return rule_named(found[0].kind), found[1]
        for rule in all_rules():
            with skipped_on_error():
                check_time()
                if rule.find and (finding := rule.find(case)):
                    return rule, finding
            if OUT_OF_TIME in troubles:
                break
    if _raised_by_user(case) and not case.evidence.reload_of:
        return None
    with time_limit(max(time_left(), _SECONDS_FOR_SHAPES)):
        with skipped_on_error():
            if not troubles and (found := looked_up(case)):
                return rule_named(found[0].kind), found[1]
        if case.evidence.reload_of or case.evidence.in_framework:
            return None, bare_finding(case, next(iter(troubles), ""))
    return None


def judge(case: Case, screen: Screen | None = None, first: FirstCard | None = None) -> Outcome | None:
    """From evidence to diagnosis. The worker calls it a second time, with the `first` card and more evidence.

    Its case may hold a recording, records or a batch. None then means that the first card stands.
    A `screen` empties the case's namespace, so all that reads it comes first.
    """
    found = recognise(case)
    if not first:
        return conclude(case, *found) if found else None
    if found and (case.evidence.records or (case.evidence.batch and not any(p and p.choice for p in found[1].fixes))):
        plans = [completed(case, plan) for plan in found[1].fixes if plan]
        return _in_place_of(first, case, describe(case, *found), plans)
    if not screen:
        return None
    return _in_place_of(first, case, *_search(case, *(found or (None, None)), screen, first))


def has_requirement(case: Case) -> bool:
    """Whether the evidence shows what a consumer wanted of a value."""
    return mismatch_of(case) is not None


def values_wanted_by_reshape(case: Case) -> int | None:
    """Where a reshape to a fixed size failed."""
    found = reshaping(case)
    return found.needs if found and -1 not in found.wants else None


def _search(
    case: Case, rule: Rule | None, finding: Finding | None, screen: Screen, card: FirstCard
) -> tuple[Diagnosis, list[FixPlan]]:
    first, mismatch = card.diagnosis, mismatch_of(case)
    seen = describe(case, rule, finding) if rule and finding else None
    offered = search.known_candidates(Finding("", first.origin, fixes=card.plans), "the first card")
    known = search.known_candidates(finding, "a rule with the recording") if rule and finding else []
    tried = search.candidates(case, mismatch) if mismatch else []
    by_rules = [candidate for candidate in (*known, *offered) if candidate.recipe.prior is None]
    ranked = search.distinct(case, [_completed(case, c) for c in (*by_rules, *tried, *known, *offered)])
    ranked = [candidate for candidate in ranked if suits_backend(case, candidate.recipe)]
    trail = sources(case)
    too_large = []

    def screened(plan: FixPlan) -> search.Screening:
        screening = screen(plan)
        if screening == "too large":
            too_large.append(plan.edits)
            return "fails"
        return screening

    holding, failing = search.survivors(ranked, screened)
    failing = [candidate for candidate in failing if candidate.recipe.edits not in too_large]
    best = holding[0] if holding else None
    recognised = [c for c in ranked if c.author != "an operator"]
    shown = {candidate.recipe.edits for candidate in offered}
    found = first if first.kind != UNKNOWN or not seen else seen
    if best and mismatch and best not in recognised:
        found = _explained(case, mismatch, best, found, not by_rules and bool(offered))
        found = _with_real_rows(found, card.real_rows)
    elif seen and known and (not best or best.author != "the first card"):
        found = replace(first, origin=seen.origin) if seen.kind == first.kind and card.real_rows else seen
    refuted = [c for c in failing if best or c.recipe.prior is not None]
    others = [c for c in ranked if (c in recognised or c.recipe.edits in shown) and c not in (*holding, *refuted)]
    if not best and not others and offered and all(c.recipe.prior for c in offered):
        found = replace(found, origin=None)  # its only evidence was an edit that does not hold
    plans = [candidate.recipe for candidate in (*holding, *others)][:_MOST_FIXES]
    return replace(found, sources=trail or first.sources), plans


def _explained(case: Case, mismatch: Mismatch, best: Candidate, worded: Diagnosis, is_guess: bool) -> Diagnosis:
    cause = Finding(mismatch.sentence, best.origin, mismatch.tensors())
    found = describe(case, rule_named(best.kind or mismatch.kind), cause)
    knows_more = mismatch.wants.shape is None or is_guess
    if knows_more and worded.tensors and worded.kind != UNKNOWN and best.kind in ("", worded.kind):
        found = replace(worded, origin=found.origin)  # the rule knows more of this consumer
    return replace(found, summary=sentences(found.summary, best.because))


def _completed(case: Case, candidate: Candidate) -> Candidate:
    if candidate.author == "the first card":
        return candidate
    return replace(candidate, recipe=completed(case, candidate.recipe))


def _with_real_rows(found: Diagnosis, real_rows: Mapping[int, int]) -> Diagnosis:
    """The worker saw only a sample of large data. A tuple among a sentence's fields is taken for a shape."""

    def real(part: Any) -> Any:
        if isinstance(part, Message):
            return Message(part.template, {name: real(value) for name, value in part.fields.items()})
        if isinstance(part, tuple) and part and part[0] in real_rows:
            return (real_rows[part[0]], *part[1:])
        return part

    tensors = tuple(replace(tensor, shape=real(tensor.shape)) for tensor in found.tensors)
    return replace(found, summary=real(found.summary), tensors=tensors)


def _in_place_of(first: FirstCard, case: Case, found: Diagnosis, plans: list[FixPlan]) -> Outcome:
    """With the kernel's own error, and with cells that fit the kernel."""
    built = []
    for plan in plans:
        with suppress(CannotBuild):
            built.append((plan, first.build(plan)))
    built = cheapest_first(built)
    shown = first.diagnosis
    found = replace(
        found,
        error_type=shown.error_type,
        error_message=shown.error_message,
        failed_at=shown.failed_at,
        fixes=tuple(cell.fix for _, cell in built),
    )
    return Outcome(found, case, recipes=[plan for plan, _ in built])


def check(cells: list[SourceText], namespace: Mapping[str, Any]) -> list[Outcome]:
    """The faults that raise no error, in the code that ran and the objects that it left."""
    history = History(cells)
    survey = Survey(history, namespace)
    outcomes: dict[object, Outcome] = {}
    for rule in all_rules():
        with skipped_on_error():
            for finding in rule.check(survey) if rule.check else ():
                case = Case(
                    survey.evidence, history, namespace, survey.last_affected_by(finding.origin, finding.rerun_from)
                )
                outcome = conclude(case, rule, finding)
                outcome.diagnosis, outcome.compares = replace(outcome.diagnosis, failed_at=None), rule.compares
                outcomes.setdefault((rule.kind, outcome.diagnosis.origin), outcome)
    return list(outcomes.values())


def _raised_by_user(case: Case) -> bool:
    """An error of the user's own making is not ours, even if it came up through a callback."""
    last = case.evidence.frames[-1:]
    site = case.at(last[0]) if last else None
    return bool(site and isinstance(site.statement.node, (ast.Raise, ast.Assert)))


def describe(case: Case, rule: Rule | None, finding: Finding) -> Diagnosis:
    origin = finding.origin.location if isinstance(finding.origin, Ref) else finding.origin
    summary, module = finding.summary, case.evidence.reload_of
    if module and "old code" not in summary:
        summary += say(" {module} could not be reloaded, so the cell ran its old code.", module=module)
    return Diagnosis(
        kind=rule.kind if rule else UNKNOWN,
        summary=summary,
        explanation=rule.explanation if rule else explanation_of_unknown(finding.trouble),
        error_type=case.error,
        error_message=clip(case.message, _MESSAGE_KEPT),
        failed_at=_failed_at(case),
        origin=origin,
        tensors=tuple(dict.fromkeys(filter(None, finding.tensors))),
        advice=finding.advice or (rule.advice if rule else ADVICE),
        aside=finding.aside,
    )


def sources(case: Case) -> tuple[Source, ...]:
    with skipped_on_error(), time_limit(0.5 * time_left()):
        return sources_of(case, mismatch) if (mismatch := mismatch_of(case)) else ()
    return ()


def completed(case: Case, recipe: FixPlan) -> FixPlan:
    return with_imports(with_cache_cleared(case, recipe), case.history, case.imports)


def conclude(case: Case, rule: Rule | None, finding: Finding) -> Outcome:
    searches = (
        (not rule or rule.family in (*OF_SHAPES, "messages")) and is_about_shapes(case) and not case.evidence.reload_of
    )
    diagnosis = replace(describe(case, rule, finding), sources=sources(case) if searches else ())
    outcome = Outcome(diagnosis, case, wanted_from_worker=finding.wanted_from_worker or _wanted_records(case))
    outcome.searches, outcome.needs_graph = (
        searches,
        not searches and (not rule or rule.family in ("graph", "messages", "checks")),
    )
    outcome.only_on_some_data = finding.only_on_some_data
    recipes = [recipe for recipe in finding.fixes if recipe][:_MOST_FIXES]
    if not case.failing and not case.is_live:
        outcome.diagnosis = replace(diagnosis, fixes=edits_of_quoted_lines(case, recipes))
    if not case.failing or not (recipes or outcome.wanted_from_worker or searches):
        return outcome
    with noting_troubles() as troubles:
        built = cheapest_first(_built(outcome, case.failing, recipes))
    if troubles and recipes and not built:
        reason = f"No fix is offered, because tfnbhelper {troubles[0]}."
        diagnosis = replace(diagnosis, aside=f"{diagnosis.aside} {reason}".strip())
    outcome.recipes = [recipe for recipe, _ in built]
    fixes = tuple(replace(cell.fix, number=number) for number, (_, cell) in enumerate(built, start=1))
    outcome.diagnosis = replace(diagnosis, fixes=fixes)
    return outcome


def _built(outcome: Outcome, failing: Statement, recipes: list[FixPlan]) -> list[tuple[FixPlan, Cell]]:
    """No cell is offered whose cost is not known."""
    case, built = outcome.case, []
    with skipped_on_error():
        outcome.state = kernel_state(case)
        for recipe in recipes:
            with skipped_on_error(), suppress(CannotBuild):
                recipe = completed(case, recipe)
                built.append((recipe, build(case.history, failing, outcome.state, recipe)))
    return built


def cheapest_first(built: list[tuple[FixPlan, Cell]]) -> list[tuple[FixPlan, Cell]]:
    """A fix that loses work gives way to one that loses nothing and leaves the meaning alone."""
    if not built or built[0][0].choice or not built[0][1].plan.price[0]:
        return built
    free = [pair for pair in built if not pair[0].consequence and not pair[0].choice and not pair[1].plan.price[0]]
    return [*free, *(pair for pair in built if not any(pair is other for other in free))]


def _wanted_records(case: Case) -> Look | None:
    return "records" if case.op and case.op.in_dataset and re.search("Reshape|Parse", case.op.node) else None


def _failed_at(case: Case) -> Location | None:
    for frame in reversed(case.evidence.frames):
        if place := frame.user and case.history.locate(frame.filename, frame.line, frame.function):
            return place[0].location(place[1])
    return case.failing.unit.location(case.failing.line) if case.failing else None
