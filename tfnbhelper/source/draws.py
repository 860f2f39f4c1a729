"""Whether running a statement again would draw other random numbers."""

from __future__ import annotations

import re

from tfnbhelper.source.origins import dotted_name, resolve
from tfnbhelper.source.reach import Reach
from tfnbhelper.source.refs import Ref

_GENERATORS = ("default_rng", "RandomState", "Generator", "Random", "from_seed", "from_non_deterministic_state")
_SEEDING = ("seed", "set_seed", "set_random_seed")
_TAKE_A_SEED = re.compile(
    r"sklearn\..*\.(train_test_split|shuffle|resample|make_\w+|\w*ShuffleSplit)$|\.split_dataset$"
)
_FIT_AT_RANDOM = re.compile(
    r"sklearn\.(ensemble|tree|cluster|manifold|mixture|neural_network|random_projection)\.|sklearn\..*(SGD|Random)"
)
_ON_GLOBAL_STATE = re.compile(r"(numpy|tensorflow|keras)(\.\w+)*\.random[._](?!stateless)|random\.|scipy\.stats\..*rvs")


def _has_seed(call: Ref, position: int | None = None) -> bool:
    seed = call.arg(position, "random_state", "seed")
    if not seed:
        return False
    made = resolve(seed)
    return made.text != "None" and made.last_identifier not in _GENERATORS


def _draws(call: Ref, code: Reach, seeded: bool) -> bool:
    if call.last_identifier in (*_GENERATORS, *_SEEDING, "get_state"):
        return False
    name = dotted_name(call)
    source = resolve(call.receiver) if call.receiver and not name else None
    if source and source.is_call and source.last_identifier in _GENERATORS:
        return not (_has_seed(source, 0) and source in code.calls)
    if source and call.last_identifier.startswith("fit") and _FIT_AT_RANDOM.match(dotted_name(source)):
        return not (seeded or _has_seed(source))
    if _TAKE_A_SEED.search(name) or (source and call.last_identifier == "sample"):
        shuffle = call.arg(None, "shuffle")
        return not (seeded or _has_seed(call) or (shuffle and shuffle.literal is False))
    if source and call.last_identifier == "shuffle" and (again := call.arg(2, "reshuffle_each_iteration")):
        return again.literal is False and not _has_seed(call, 1)  # how a dataset is split with take and skip
    if call in code.foreign:
        return bool(re.search("rand|shuffle|split|sample", name, re.I)) and not _has_seed(call)
    return bool(_ON_GLOBAL_STATE.match(name)) and not seeded


def random_draws(code: Reach) -> list[Ref]:
    """A seed counts only if this same code sets it: one from an earlier statement has been used up."""
    seeded = any(call.last_identifier in _SEEDING and _has_seed(call, 0) for call in code.calls)
    return [call for call in code.calls if _draws(call, code, seeded)]
