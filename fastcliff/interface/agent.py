"""The class that every agent extends, and the step that it learns from."""

from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from fastcliff.interface.declarations import Scratch, Table
from fastcliff.interface.rows import row_argmax, row_max, row_sum
from fastcliff.jit.functions import inline
from fastcliff.jit.hints import branch
from fastcliff.jit.rows import allows
from fastcliff.jit.vector import real

if TYPE_CHECKING:
    from numpy.random import Generator

    from fastcliff.envs.game import Game
    from fastcliff.envs.mdp import MDP
    from fastcliff.interface.exploration import Exploration


class Step(NamedTuple):
    """One transition. States and actions are the environment's own numbers."""

    state: Any
    action: Any
    reward: Any
    next_state: Any
    terminated: Any
    """Whether `next_state` is terminal, so that nothing follows it."""
    truncated: Any
    """Whether a limit on the steps ended the episode instead."""
    next_action: Any
    """The action to be taken in `next_state`, for an agent that chooses first."""


class Task(NamedTuple):
    """What an agent is about to be trained on."""

    problem: "MDP | Game"
    """Of a family, one member."""
    gamma: float
    """The largest discount that it is given there."""
    has_episodes: bool
    """Whether an episode can end within the budget, by terminating or by being cut off."""


class Agent:
    """A tabular learner, written as in a textbook. Subclass it, and define `learn`.

    In the class's body, an annotated number with a default is a parameter that can be swept, a
    `Table` or a `Block` is memory, and any other number is a variable or a constant. Each run has
    its own. The methods are compiled, unless the sweep is `uncompiled`.

    Attributes:
        q: Action values, `[state, action]`, starting at `initial_value`.
        visits: How often each action has been taken in each state, the present step included.
        gamma: The discount.
        alpha, epsilon: The step size and the chance of exploring, as their schedules have them.
        alpha_by_visits: Whether the step size's schedule is `visits`.
        rng: The agent's random stream, `numpy.random.default_rng(seed)`.
        side_rng: A second stream, for draws that should leave the choice of actions undisturbed.
        exploration: The sweep's exploration, with `choose`, `expected` and `probabilities`.
        n_states, n_actions: The size of the problem.
        t, steps, episodes: The steps so far in this episode and in this run; finished episodes.
    """

    chooses_first: ClassVar[bool | None] = False
    """Whether the next action is drawn before `learn`. None leaves it to the axis `order`."""
    lockstep: ClassVar[bool] = True
    """False if loops take most of a step, so that runs are faster one at a time."""

    q = Table("state", "action", fill="initial_value")
    visits = Table("state", "action", dtype=int)

    if TYPE_CHECKING:
        gamma: float
        alpha: float
        epsilon: float
        initial_value: float
        rng: Generator
        side_rng: Generator
        exploration: Exploration
        n_states: int
        n_actions: int
        t: int
        episodes: int

        def __getattr__(self, name: str) -> Any: ...

    @staticmethod
    def objection(task: Task) -> str | None:
        """Why it cannot serve for this task, and what to do instead. It is plain Python."""
        return None

    def act(self, state: Any) -> Any:
        """The action to take. By default, the sweep's exploration over `q[state]`."""
        return self.exploration.choose(state, self.q[state])

    def learn(self, step: Step) -> None:
        """Called after every step."""

    def begin_run(self) -> None:
        """Called once, after the tables are filled."""

    def begin_episode(self) -> None:
        """Called before an episode's first action."""

    def end_episode(self) -> None:
        """Called after an episode's last `learn`; not if the budget of steps ran out first."""

    def state_value(self, state: Any) -> Any:
        """The agent's estimate of a state's value, for metrics such as `value_error`."""
        return row_max(self.q[state])

    def action_probabilities(self, state: Any) -> Any:
        """Define this if the policy that metrics should judge is not greedy on `q`."""

    def update(self, cell: Any, target: Any) -> None:
        """Move the value of `cell`, a state and an action, toward `target` by the step size."""
        self.q[cell] += self.step_size(self.visits[cell]) * (target - self.q[cell])

    def step_size(self, count: Any) -> Any:
        """α for an estimate that has this many samples, which only the schedule `visits` reads."""
        if self.alpha_by_visits:
            return _shrunk(self._first_alpha, count, self._alpha_power)
        return self._alpha

    def is_legal(self, state: Any, action: Any) -> Any:
        """Whether `state` offers `action`."""
        return (
            (action >= 0)
            & (action < self.n_actions)
            & allows(self.q[state], action % self.n_actions)
        )

    @property
    def steps(self) -> int:
        return self._steps_before + self._t

    # What the drivers call.

    _greedy = Scratch("state", holds="int")
    _values = Scratch("state")

    _alpha: Any = property(attrgetter("alpha"))
    """For fastcliff's own use. Only an agent that reads `alpha` has it refreshed at each step."""

    def _initial_value(self) -> float:
        return self.initial_value

    def _refresh_epsilon(self, state: Any) -> None:
        """A state's visits include the present one."""
        visits = row_sum(self.visits[state]) + 1
        self.epsilon = _shrunk(self._first_epsilon, visits, self._epsilon_power)

    def _refresh_alpha(self, step: Step) -> None:
        self.alpha = self.step_size(self.visits[step.state, step.action])

    def _describe_policy(self) -> None:
        for state in range(self.n_states):
            if self._has_policy:
                self._probabilities[state] = self.action_probabilities(state)
                self._greedy[state] = row_argmax(self._probabilities[state])
            else:
                self._greedy[state] = row_argmax(self.q[state])

    def _describe_values(self) -> None:
        for state in range(self.n_states):
            self._values[state] = self.state_value(state)


@inline
def _shrunk(value: Any, count: Any, power: float) -> Any:
    if power == 1:
        return value / real(count)
    branch()  # Or the power would be worked out even when it is not needed.
    return value / real(count) ** power
