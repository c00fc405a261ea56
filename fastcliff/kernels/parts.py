"""What a kernel is put together from.

Nearly every part takes `(run, job, how)`, and serves one run or several lanes of them, depending on
what `run` views.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from fastcliff.jit.struct import Constants, View

Part = Callable[..., Any]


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
    weigh: Part
    """The row of weights that the next two share, given the row of values."""
    choose: Part
    """The action, given both rows."""
    expected: Part
    """The values' mean under that choice."""
    reads_visits: bool = False
    rough: "Exploration | None" = None
    """A faster way to the same actions, whose weights will not do for `expected`."""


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
    weigh: Part
    choose: Part
    reweigh: Part
    """`weigh` again, where a rule that updates first needs `expected`."""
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
