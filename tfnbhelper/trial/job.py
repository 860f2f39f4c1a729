"""The messages between the kernel and the worker."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from tfnbhelper.cells.state import KernelState
from tfnbhelper.evidence.messages import gist
from tfnbhelper.evidence.training import Curve
from tfnbhelper.model.diagnosis import Diagnosis, Fix, Shape
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.views import Flow
from tfnbhelper.proposals.finding import Look
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText, Statement

FOLLOWED = "_tfnbhelper_followed"  # names the model and the dataset that are to be followed


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_mb: int
    idle_seconds: float
    fork: bool
    landlock: bool


@dataclass(frozen=True)
class Parcel:
    """A variable, pickled at the moment of the failure. A large one may exist only in its cut-down form."""

    sample: bytes
    whole: bytes | None = None
    rows: tuple[int, int] | None = None  # kept, and in all


@dataclass(frozen=True)
class Followed:
    """What to call a model with: pickled rows, or failing all else, zeros of these shapes."""

    rows: bytes = b""
    built_for: tuple[Shape, ...] = ()


@dataclass(frozen=True)
class Job:
    """A failure, with all that it takes to bring it about again."""

    diagnosis: Diagnosis
    recipes: tuple[FixPlan, ...]
    cells: tuple[SourceText, ...]
    starred: dict[str, set[str]]
    failing: tuple[int, int]
    state: KernelState
    parcels: dict[str, Parcel]
    folder: str
    path: tuple[str, ...]
    limits: Limits
    wanted: Look | None = None  # data to look at before any fix is tried
    signature: str = ""  # empty for a fault that raises nothing
    compares: bool = False  # the fix must give the same results, faster
    unvetted: str = ""  # a call that only the system could keep from doing harm
    may_run_anything: bool = False  # the system confines it
    searches: bool = False  # the fault is one of shapes, so a recording may tell its cause
    needs_graph: bool = False
    has_learned: bool = False
    has_gpu: bool = False
    xla: bool = False  # Keras chose it by itself in the kernel
    curve: Curve = Curve()  # of a training that is to be examined
    later: tuple[tuple[int, int], ...] = ()  # the statements that used its result
    followed: Followed = Followed()

    def history(self) -> History:
        return History([unit.unparsed() for unit in self.cells], starred=self.starred)

    def failing_in(self, history: History) -> Statement:
        return history.cells[self.failing[0]].statements[self.failing[1]]


@dataclass(frozen=True)
class Attempt:
    """One run in the worker. Without a fix it looks for the cause; with `whole`, no data is cut down."""

    job: Job
    fix: Fix | None
    recipe: FixPlan | None
    whole: bool = False


@dataclass(frozen=True)
class Result:
    """`further` are fixes that also mend the next fault. `hopeless` says that no other fix can be judged."""

    verdict: str
    note: str
    further: list[tuple[Fix, FixPlan]] = field(default_factory=list)
    losses: str = ""  # what the trial saw the cell lose, beyond the fix's consequence
    hopeless: bool = False
    needs_whole: bool = False
    rediagnosed: tuple[Diagnosis, list[FixPlan]] | None = None
    resumes_at: tuple[int, int] | None = None  # where the new fixes go on from, in place of the failing statement
    files: tuple[str, ...] = ()  # what a rehearsed cell would do to the user's files, as in "delete a and b"
    unseen: str = ""  # why a cell that ran may do more than was seen
    examined: str = ""  # what was done to a training in which nothing was found
    flow: Flow | None = None


def signature(error_type: str, message: str) -> str:
    """What stays the same of an error when sizes and names change: its type and its first words."""
    return error_type + re.sub(r"'[^']*'|\"[^\"]*\"|\[.*|\(.*|_?\d+|\s", "", gist(message))[:20]
