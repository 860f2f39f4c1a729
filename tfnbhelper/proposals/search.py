"""Ranks the candidates for a mismatch, and has them screened until the cause is settled."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Literal

from tfnbhelper._guard import skipped_on_error
from tfnbhelper.model.diagnosis import Location
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.proposals.candidate import LIKELY, NEW_ARCHITECTURE, PLAUSIBLE, POSSIBLE, Author, Candidate
from tfnbhelper.proposals.finding import Finding
from tfnbhelper.proposals.mismatch import Mismatch
from tfnbhelper.proposals.operators import (
    arguments,
    batches,
    conversions,
    layers,
    maps,
    operands,
    preparation,
    siblings,
    sizes,
    staleness,
    steps,
)
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import is_trained
from tfnbhelper.source.edits import Conflict, apply
from tfnbhelper.source.refs import Ref

Operator = Callable[[Case, Mismatch], Iterable[Candidate]]
OPERATORS: tuple[Operator, ...] = (
    *(sizes.set_size, sizes.regrow, sizes.read_another_axis, sizes.flatten_to_fit, sizes.fit_reshape),
    *(batches.follow_the_batch, batches.free_the_rows),
    *(arguments.set_option, arguments.pad_convolutions, arguments.set_in_some_passes, arguments.use_the_fitted_encoder),
    *(conversions.convert_value, conversions.relay_input),
    *(steps.drop_step, steps.redo_reshape, steps.keep_indexed_axis, steps.read_in_the_models_colours),
    *(steps.drop_listed_item, steps.swap_order),
    *(layers.drop_layer, layers.add_layer, layers.exchange_layer, layers.widen_and_fold),
    *(maps.even_out_maps, maps.project_shortcut, maps.crop_output, maps.forecast_from_last_steps),
    *(operands.reorient_product, operands.join_otherwise, operands.pair_all_rows, operands.encode_labels),
    *(preparation.prepare_alike, preparation.unscale_one_column, siblings.use_sibling, staleness.compute_again),
)
# "further" mends the failing statement, but other code then fails. "late" means that no time is left.
Screening = Literal["holds", "further", "fails", "late"]
_KNOWN = LIKELY + 0.08  # a rule has recognised the fault
_AS_GOOD = 0.03
_MOST_SURVIVORS = 2


def _prior_of(recipe: FixPlan) -> float:
    if recipe.prior is not None:
        return recipe.prior
    if recipe.choice:
        return POSSIBLE + 0.05
    return PLAUSIBLE + 0.1 if recipe.consequence == NEW_ARCHITECTURE else _KNOWN


def known_candidates(finding: Finding, author: Author) -> list[Candidate]:
    """A rule's fixes, in its own order, to be weighed against those of the operators."""
    found: list[Candidate] = []
    for rank, recipe in enumerate(filter(None, finding.fixes)):
        prior = min([_prior_of(recipe) - 0.06 * rank, *(earlier.prior - 0.001 for earlier in found)])
        found.append(Candidate(prior, recipe, finding.origin, author=author))
    return found


def _weighed(case: Case, mismatch: Mismatch, candidate: Candidate) -> Candidate:
    """A model that has taken other data agrees with that data, so the new data is the likelier side."""
    if mismatch.consumer not in ("model", "loss") or candidate.origin not in mismatch.wants.written:
        return candidate
    has_worked = is_trained(case, mismatch.wants.model) or bool(case.run and case.run.validating)
    return replace(candidate, prior=candidate.prior / 2) if has_worked else candidate


def _outcome(case: Case, recipe: FixPlan) -> object:
    """The same for edits that give the same text."""
    units = {key: case.history.unit(key) for key in sorted({edit.unit for edit in recipe.edits})}
    try:
        texts = {
            key: apply(unit.text, [e for e in recipe.edits if e.unit == key]) for key, unit in units.items() if unit
        }
    except Conflict:
        return None
    changed = tuple((key, text) for key, text in texts.items() if (unit := units[key]) and unit.text != text)
    return (changed, recipe.again, recipe.prelude) if changed or recipe.again or recipe.prelude else None


def distinct(case: Case, found: Iterable[Candidate]) -> list[Candidate]:
    """The likeliest first. Of those that give the same text, the first keeps its words and gets the best prior."""
    kept: dict[object, Candidate] = {}
    for candidate in found:
        if outcome := _outcome(case, candidate.recipe):
            first = kept.setdefault(outcome, candidate)
            kept[outcome] = replace(first, prior=max(first.prior, candidate.prior))
    return sorted(kept.values(), key=lambda candidate: -candidate.prior)


def candidates(case: Case, mismatch: Mismatch, operators: Iterable[Operator] = OPERATORS) -> list[Candidate]:
    found: list[Candidate] = []
    for operator in operators:
        with skipped_on_error():
            found += operator(case, mismatch)
    return sorted((_weighed(case, mismatch, candidate) for candidate in found), key=lambda c: -c.prior)


def first_guess(case: Case, mismatch: Mismatch, *operators: Operator, summary: str = "") -> Finding:
    """For the first card, where nothing can be screened: the best of those edits that the shapes alone speak for."""
    ranked = distinct(
        case, [c for c in candidates(case, mismatch, operators) if c.prior >= PLAUSIBLE or c.recipe.choice]
    )
    best = list({candidate.recipe.title: candidate for candidate in reversed(ranked)}.values())
    best = sorted(best, key=lambda candidate: -candidate.prior)[:_MOST_SURVIVORS]
    origin = best[0].origin if best else None
    return Finding(summary or mismatch.sentence, origin, mismatch.tensors(), [candidate.recipe for candidate in best])


def best_of(found: Iterable[Candidate], otherwise: Finding) -> Finding:
    """A finding with the cause and the fix of the first candidate, if there is one."""
    if not (best := next(iter(found), None)):
        return otherwise
    summary = f"{otherwise.summary} {best.because}".strip()
    return replace(otherwise, summary=summary, origin=best.origin, fixes=[replace(best.recipe, prior=None)])


def _line(candidate: Candidate) -> Location | None:
    return candidate.origin.location if isinstance(candidate.origin, Ref) else candidate.origin


def survivors(
    ranked: list[Candidate], screen: Callable[[FixPlan], Screening]
) -> tuple[list[Candidate], list[Candidate]]:
    """The best that hold, and those that were seen to fail. One that only gets further counts if none holds."""
    seen: dict[Screening, list[Candidate]] = {"holds": [], "further": [], "fails": [], "late": []}
    for candidate in ranked:
        holding = seen["holds"]
        floor = holding[0].prior - _AS_GOOD if holding else PLAUSIBLE if seen["further"] else 0
        if seen["late"] or candidate.prior < floor or len(holding) == _MOST_SURVIVORS:
            break
        if not any(_line(candidate) == _line(other) for other in holding):
            seen[screen(candidate.recipe)].append(candidate)
    return seen["holds"] or [c for c in seen["further"] if c.prior >= PLAUSIBLE][:1], seen["fails"]
