"""The records that kernels work on.

A cell is a state and one of its legal actions. A state's cells are adjacent, and its `row` is the
index of the first. Nearly every kernel function takes `(run, job, how)`, and serves one run or
several lanes of them, depending on what `run` views.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from numba import types

from fastcliff.jit.cache import inline
from fastcliff.jit.generator import Generator
from fastcliff.jit.struct import Constants, Int, Ints, Real, Reals, View
from fastcliff.spec.sweep import AXES

Part = Callable[..., Any]
RECENT = 100
"""The episodes that `final_return` and `final_length` average."""

Settings: Any = type("Settings", (), {"__module__": __name__})
"""One run's value on every numeric axis, by column."""
Settings.__annotations__ = {
    axis.column: Real if axis.kind == "float64" else Int for axis in AXES if axis.kind != "string"
}


class Tally:
    """What is known of a run once it has ended."""

    episodes: Int
    steps: Int
    truncated: Int
    total: Real
    final_return: Real
    final_length: Real
    tried: Int
    diverged: Int


class Schedule:
    shape: Int
    end: Real
    rate: Real


class World:
    """The environment, as `flatten` lays it out."""

    states: Int
    cells: Int
    rows: Ints
    """Each state's row, and then the number of cells."""
    choices: Ints
    """At each row's index, its length."""
    offsets: Ints
    thresholds: Ints
    outcomes: Reals
    """Pairs: an `arrival`'s bits, and the reward."""
    noise: Reals
    starts: Int
    start_rows: Ints
    start_thresholds: Ints


class Job:
    """What all runs of one launch share. Of the two budgets, the unused one is out of reach."""

    world: World
    runs: Int
    episodes: Int
    steps: Int
    max_steps: Int
    epsilon_schedule: Schedule
    alpha_schedule: Schedule
    threads: Int
    lanes: Int
    next_run: Ints
    monitor: Ints
    settings: Annotated[Any, View(Settings)]
    # Working memory: one slot of each size for every lane of every thread.
    q: Reals
    visits: Ints
    table_size: Int
    reals: Reals
    reals_size: Int
    ints: Ints
    ints_size: Int
    widest: Int
    """The length of the longest row."""
    # Results, by run.
    tallies: Annotated[Any, View(Tally)]
    policies: Annotated[Any, types.CPointer(types.int32)]
    bin: Int
    bins: Int
    """Room in each run's curve; zero if curves are not kept."""
    returns: Reals
    lengths: Ints
    keeps_tables: Int
    kept_q: Reals
    kept_visits: Ints


class Run:
    agent: Generator
    env: Generator
    table: Int
    """Where this run's cells begin in `job.q` and `job.visits`."""
    row: Int
    cell: Int
    arrival: Int
    """The row that the last step led to, with the sign bit set if it terminated the episode."""
    reward: Real
    total: Real
    length: Int
    limit: Int
    alpha: Real
    epsilon: Real
    threshold: Int
    settings: Settings
    index: Int
    tally: Tally
    bin: Int
    bin_episodes: Int
    bin_total: Real
    bin_length: Int
    recent: Reals
    """The returns and lengths of the latest episodes, as a ring of pairs."""
    weights: Reals
    """A row's worth of room for the exploration."""
    # The learner's own.
    extra: Generator
    reals: Reals
    ints: Ints
    count: Int


@inline
def nothing(*_: Any) -> float:
    """Stands in for a part that a kernel does not need."""
    return 0.0


class Learner(NamedTuple):
    step: Part
    """Take one step and learn from it."""
    chooses_first: bool
    """Whether `step` expects `run.cell` to be chosen already, and chooses the next one."""
    prepare: Part = nothing
    """Set up the learner's own memory for a new run."""
    close: Part = nothing
    """Learn what was left for the episode's end."""
    memory: Callable[[int, int, int], tuple[int, int]] = lambda cells, longest, n_step: (0, 0)
    """The `run.reals` and `run.ints` needed, given the cells, the longest episode and the top n."""
    rule: Part = nothing
    """What tells apart learners that share their other parts."""


@dataclass(frozen=True)
class How(Constants):
    """The parts and sizes that a kernel is compiled for, so that it holds nothing needless."""

    advance: Part
    width: int
    # The environment.
    actions: int
    """The length of every row, or zero if they differ."""
    branches: int
    """Outcomes stored per cell, or zero if `world.offsets` tells."""
    outcome: Part
    move_width: int
    draws: bool
    noise: Part
    # The policy.
    choose: Part
    expected: Part
    refresh_epsilon: Part
    epsilon_by_visits: bool
    step_size: Part
    # The learner.
    rule: Part
    step: Part
    chooses_first: bool
    prepare: Part
    close: Part
    before_move: Part
    after_move: Part
