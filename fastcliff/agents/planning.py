"""Planning beyond Dyna-Q (sections 8.3 to 8.6)."""

import math
from typing import Annotated, Any, Literal

from fastcliff import (
    MDP,
    Agent,
    Predecessors,
    PriorityQueue,
    Range,
    Step,
    Table,
    Task,
    TrueModel,
    row_max,
    where,
)
from fastcliff.agents.dyna import DynaQ


def target(agent: Agent, step: Step) -> Any:
    """Q-learning's target for a step, real or replayed."""
    ahead = agent.gamma * row_max(agent.q[step.next_state])
    return step.reward + where(step.terminated, 0.0, ahead)


class DynaQPlus(DynaQ):
    """Dyna-Q whose replays pay a bonus for cells that have long gone untried (section 8.3).

    Until it is tried, each action of a visited state is taken to stay there and pay nothing.
    """

    kappa: Annotated[float, Range(0)] = 1e-3
    last_tried = Table("state", "action", dtype=int, keep=False)

    def learn(self, step: Step) -> None:
        state, cell = step.state, (step.state, step.action)
        self.update(cell, target(self, step))
        if not self.model.knows(cell):
            for action in range(self.n_actions):
                if self.is_legal(state, action):
                    self.model.store(Step(state, action, 0.0, state, False, False, None))
        self.model.store(step)
        self.last_tried[cell] = self.steps
        for _ in range(self.planning_steps):
            self.replay(self.model.sample())

    def replay(self, step: Step) -> None:
        cell = step.state, step.action
        bonus = self.kappa * math.sqrt(self.steps - self.last_tried[cell])
        size = self.step_size(max(self.visits[cell], 1))
        self.q[cell] += size * (target(self, step) + bonus - self.q[cell])


class PrioritizedSweeping(Agent):
    """Replays the cells with the largest errors, working backward (Moore and Atkeson, 1993).

    This is the form of section 8.4, for deterministic problems.
    """

    planning_steps: int = 5
    theta: Annotated[float, Range(0)] = 1e-9
    model = Predecessors()
    queue = PriorityQueue()
    updates = 0

    def begin_run(self) -> None:
        if self.planning_steps < 1:
            raise ValueError("it learns only by planning, so give --planning-steps 1 or more")

    def learn(self, step: Step) -> None:
        self.model.store(step)
        self.consider(step)
        for _ in range(self.planning_steps):
            if not self.queue.count:
                break
            cell = self.queue.pop()
            self.update(cell, target(self, self.model.outcome(cell)))
            self.updates += 1
            entry = self.model.first(cell[0])
            while entry:
                self.consider(self.model.step(entry))
                entry = self.model.after(entry)

    def consider(self, step: Step) -> None:
        cell = step.state, step.action
        priority = abs(target(self, step) - self.q[cell])
        if priority > self.theta:
            self.queue.push(cell, priority)


class ExpectedUpdates(Agent):
    """One expected update a step from the true model, on-policy or uniformly (section 8.6).

    `on-policy` updates the cell that was taken, and `uniform` cycles through all cells.
    """

    distribution: Literal["on-policy", "uniform"] = "on-policy"
    model = TrueModel()
    _turn = 0

    @staticmethod
    def objection(task: Task) -> str | None:
        known = isinstance(task.problem, MDP)
        return None if known else "it plans with a table of outcomes; for a simulator, use dyna-q"

    def learn(self, step: Step) -> None:
        if self.distribution == "on-policy":
            self.back_up((step.state, step.action))
        else:
            self.back_up(self.next_in_turn())

    def back_up(self, cell: Any) -> None:
        self.q[cell] = self.model.backup(cell)

    def next_in_turn(self) -> tuple[int, int]:
        while True:
            state, action = self._turn // self.n_actions, self._turn % self.n_actions
            self._turn = where(self._turn + 1 < self.n_states * self.n_actions, self._turn + 1, 0)
            if self.is_legal(state, action):
                return state, action
