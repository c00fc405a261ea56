"""The records that kernels work on.

A cell is a state and one of its legal actions. A state's cells are adjacent, and its `row` is the
index of the first. A place is a cell's index in `job.q` and `job.visits`, which hold the tables of
all lanes. Nearly every kernel function takes `(run, job, how)`, and serves one run or several lanes
of them, depending on what `run` views.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, NamedTuple

from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from fastcliff.jit.generator import Generator
from fastcliff.jit.memory import Pointer
from fastcliff.jit.struct import Constants, Int, Ints, Real, Reals, View
from fastcliff.spec.sweep import AXES

Part = Callable[..., Any]
RECENT = 100
"""The episodes that `final_return` and `final_length` average."""

Settings: Any = type("Settings", (), {"__module__": __name__})
"""A value on every numeric axis but the seed, by column."""
Settings.__annotations__ = {
    axis.column: Real if axis.kind == "float64" else Int
    for axis in AXES
    if axis.kind != "string" and axis.column != "seed"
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
    """Each state's row. States in which the agent never acts may share one."""
    kept_rows: Ints
    """The same in the tables that are kept, where none do; and then such a table's size."""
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
    seeds: Ints
    setting_of: Ints
    """Each run's index into `settings`."""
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
    policies: Annotated[Any, Pointer(types.int32)]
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
    """The place of this run's first cell."""
    arrival: Int
    """The present state's row, with the sign bit set if the last step terminated the episode."""
    here: Int
    """That row's place."""
    cell: Int
    """The cell chosen for the next step."""
    aim: Int
    """Its place."""
    taken: Int
    """The place of the last step's cell."""
    exploring: Int
    drawn: Real
    """Either may hold an exploration's toss."""
    ahead: Real
    """A one-step rule's value of the present state."""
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


def nothing(*_: Any) -> float:
    """Stands in for a part that a kernel does not need."""
    return 0.0


@infer_global(nothing)
class _Nothing(AbstractTemplate):
    """Declared by hand, or it would be compiled anew for each use."""

    def generic(self, args: Any, _: Any) -> Any:
        return types.float64(*args)


@lower_builtin(nothing, types.VarArg(types.Any))
def _zero(context: Any, *_: Any) -> Any:
    return context.get_constant(types.float64, 0)


class Pace(Enum):
    """How many runs a learner's `learn` serves at once."""

    VECTORS = "several"
    LANES = "one, while the rest of the step takes vectors"
    ALONE = "one, and it is so much of a step's work that lanes would only slow it"


class Learner(NamedTuple):
    learn: Part
    """Learn from the step that was just taken."""
    chooses_first: bool
    """Whether the next action is chosen before that."""
    prepare: Part = nothing
    """Set up the learner's own memory for a new run."""
    close: Part = nothing
    """Learn what was left for the episode's end."""
    memory: Callable[[int, int, int], tuple[int, int]] = lambda cells, longest, n_step: (0, 0)
    """The `run.reals` and `run.ints` needed, given the cells, the longest episode and the top n."""
    rule: Part = nothing
    """What tells apart learners that share their other parts."""
    tables: int = 1
    """Tables of values, one after another from `run.table` on. The agent acts on the first."""
    pace: Pace = Pace.LANES


class Exploration(NamedTuple):
    toss: Part
    """Draw what does not depend on the row."""
    choose: Part
    """The action, given the row."""
    expected: Part
    """The row's mean under that choice."""
    reads_visits: bool = False


@dataclass(frozen=True)
class How(Constants):
    """The parts and sizes that a kernel is compiled for, so that it holds nothing needless."""

    advance: Part
    width: int
    """Lanes in a vector. A phase whose parts need single runs has a width of 1."""
    # The environment.
    move_width: int
    actions: int
    """The length of every row, or zero if `world.choices` tells."""
    branches: int
    """Outcomes stored per cell, or zero if `world.offsets` tells."""
    outcome: Part
    draws: bool
    noise: Part
    prefetches: bool
    visit: Part
    # The policy.
    choose_width: int
    toss: Part
    choose: Part
    expected: Part
    refresh_epsilon: Part
    epsilon_by_visits: bool
    # The learner.
    learn_width: int
    chooses_first: bool
    foresee: Part
    learn: Part
    rule: Part
    rule_takes_array: bool
    step_size: Part
    prepare: Part
    close: Part


def waits(run: View, how: Any) -> bool:
    """From their types: whether this is a CPU's single run, whose next step waits on this one."""
    return run.width < how.constants.width
