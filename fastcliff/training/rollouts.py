"""Evaluates learned policies on a simulator, by playing episodes on streams of their own."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcliff.envs.game import Game
from fastcliff.interface.agent import Agent
from fastcliff.interface.blueprint import Blueprint
from fastcliff.interface.prediction import Given
from fastcliff.interface.rows import sample
from fastcliff.jit.threads import Monitor
from fastcliff.kernels.design import Design
from fastcliff.kernels.launch import Launcher
from fastcliff.kernels.plan import UNLIMITED, Plan, Runs
from fastcliff.training.batch import Launch

METRICS = "greedy_return", "greedy_finish", "greedy_loops"
EPISODES = 20
LONGEST = 10_000
"""Where a simulator has no time limit, a policy that takes this many steps counts as looping."""
STREAMS = 4, 3
"""The children of a run's seed from which the policy and the simulator then draw."""


class Greedy(Agent):
    choices = Given("state", dtype=int)

    def act(self, state: Any) -> Any:
        return self.choices[state]


class Stochastic(Agent):
    choices = Given("state", "action")

    def act(self, state: Any) -> Any:
        return sample(self.choices[state], self.rng)


@cache
def _design(kind: type[Agent]) -> Design:
    return Design(Blueprint(kind), {})


def evaluate(
    trained: Launcher,
    policies: NDArray[Any],
    seeds: NDArray[np.int64],
    threads: int,
    monitor: Monitor,
) -> dict[str, NDArray[np.float64]]:
    """Of actions [runs, S] or probabilities [runs, S, A].

    A problem that changes with time has no such metrics: a new episode would not find it as it is.
    """
    game = trained.flat.problems
    if not isinstance(game, Game) or game.persistent:
        return {}
    plan = Plan(EPISODES, UNLIMITED, game.time_limit or LONGEST, 1, 0, (EPISODES,), streams=STREAMS)
    design, nothing = (
        _design(Greedy if policies.ndim == 2 else Stochastic),
        np.zeros(len(seeds), np.int64),
    )
    launcher = type(trained)(design, trained.flat, plan, name=trained.name)
    runs = Runs(
        seeds,
        nothing,
        nothing,
        dict.fromkeys(design.numeric, np.ones(1)),
        {"choices": np.ascontiguousarray(policies)},
    )
    launch = Launch(launcher, runs, launcher.outputs(len(seeds)))
    launch.train(threads, monitor.uncounted())
    tallies = launch.out.tallies[:, 0]
    loops = (tallies["truncated"] > 0) & (game.time_limit is None)
    return {
        "greedy_return": np.where(loops, np.nan, tallies["total"] / EPISODES),
        "greedy_finish": 1 - tallies["truncated"] / EPISODES,
        "greedy_loops": np.full(len(seeds), np.nan) if game.time_limit else loops.astype(float),
    }
