"""The built-in problems by name, with their options."""

import re
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from fastcliff.envs import grid
from fastcliff.envs.options import BINS
from fastcliff.errors import InputError
from fastcliff.spec.options import Option
from fastcliff.spec.values import LAST_SEED, Number, Whole, flag, slug


@dataclass(frozen=True)
class BuiltIn:
    """A problem's entry in the catalog."""

    group: str
    summary: str
    builder: str
    """`module.function` within `problems`. Its docstring specifies the problem."""
    own_options: tuple[Option, ...] = ()
    """Each has the builder's default, as a user would type it."""
    on_grid: bool = False
    """Whether it also takes the options of every grid."""

    @property
    def options(self) -> tuple[Option, ...]:
        return self.own_options + grid.OPTIONS * self.on_grid + (_SEED,) * (self.group == DRAWN)

    def build(self, seed: int | None = None, **options: Any) -> Any:
        """The MDP, family or simulator, from parsed options."""
        module, function = self.builder.split(".")
        built = getattr(import_module(f"fastcliff.envs.problems.{module}"), function)(**options)
        if seed is None:
            return built
        mdp = built.draw(seed)
        return mdp.replace(description=mdp.description.replace("each seed", f"seed {seed}"))


def _size(default: str) -> Option:
    return Option("size", "Rows and columns.", grid.read_size, default)


def _count(name: str, meaning: str, default: int, low: int = 1, high: int = 10**7) -> Option:
    return Option(name, f"The number of {meaning}.", Whole(low, high), default)


def _noise(default: float) -> Option:
    return Option("noise", "The standard deviation of Gaussian reward noise.", Number(0), default)


def _chance(name: str, meaning: str, default: float) -> Option:
    return Option(name, f"The probability of {meaning}.", Number(0, 1), default)


def _change(default: int) -> Option:
    return _count("change", "steps before the wall changes", default, 0, 10**15)


def _read_hand(raw: Any) -> str:
    if not re.fullmatch(r"dealt|exploring|(soft|hard)-(1[2-9]|2[01])-([1-9]|10)", slug(raw)):
        raise InputError(
            f"{raw!r} is not dealt, exploring, or a hand such as soft-13-2: soft or hard, a sum "
            "from 12 to 21, and the dealer's card from 1 to 10"
        )
    return slug(raw)


_SEED = Option("seed", "Use this seed's problem for every run.", Whole(0, LAST_SEED))
GRIDS, TEXTBOOK, HARD = "grid worlds", "textbook problems", "hard exploration"
DRAWN, SIMULATORS = "drawn for each seed", "simulators"

PROBLEMS = {
    "cliff": BuiltIn(GRIDS, "Cliff Walking", "grids.cliff", (_size("4x12"),), on_grid=True),
    "windy": BuiltIn(
        GRIDS,
        "Windy Gridworld",
        "grids.windy",
        (
            Option("kings", "Whether diagonal moves are allowed.", flag, "false"),
            Option("stochastic", "Whether the wind varies by one either way.", flag, "false"),
        ),
        on_grid=True,
    ),
    "maze": BuiltIn(
        GRIDS,
        "The Dyna maze, which pays only at the goal",
        "grids.maze",
        (_count("resolution", "cells that each is cut into", 1),),
        True,
    ),
    "frozen-lake": BuiltIn(
        GRIDS, "Gymnasium's FrozenLake, 4x4 or 8x8", "grids.frozen_lake", (_size("4x4"),), True
    ),
    "gridworld": BuiltIn(GRIDS, "A continuing 5x5 grid with two jumps", "grids.gridworld"),
    "small-gridworld": BuiltIn(GRIDS, "A 4x4 grid with two ends", "grids.small_gridworld"),
    "noisy-gridworld": BuiltIn(GRIDS, "van Hasselt's 3x3 grid", "grids.noisy_gridworld"),
    "random-walk": BuiltIn(
        TEXTBOOK,
        "A random walk, for prediction",
        "chains.random_walk",
        (
            _count("states", "states between the ends", 5, high=10**6),
            Option("left_reward", "The reward for ending on the left.", Number(), 0),
        ),
    ),
    "car-rental": BuiltIn(
        TEXTBOOK,
        "Jack's Car Rental",
        "queues.car_rental",
        (
            _count("cars", "cars that a lot holds", 20, high=40),
            _count("moves", "cars that can be moved", 5, high=10),
        ),
    ),
    "gambler": BuiltIn(
        TEXTBOOK,
        "The Gambler's Problem",
        "chains.gambler",
        (
            _chance("heads", "winning a stake", 0.4),
            Option("goal", "The capital that wins.", Whole(2, 2000), 100),
        ),
    ),
    "blackjack": BuiltIn(
        TEXTBOOK,
        "Blackjack, with the policy stick-20",
        "blackjack.blackjack",
        (Option("start", "dealt, exploring, or a hand such as soft-13-2.", _read_hand, "dealt"),),
    ),
    "infinite-variance": BuiltIn(
        TEXTBOOK, "One state with a loop, with the policy left", "chains.infinite_variance"
    ),
    "racetrack": BuiltIn(
        TEXTBOOK,
        "A car that must not leave its track",
        "racetrack.racetrack",
        (
            Option("track", "bend, sweep or a text file.", str, "bend"),
            _chance("failure", "an action's having no effect", 0.1),
        ),
    ),
    "access-control": BuiltIn(
        TEXTBOOK,
        "Servers for a queue of customers",
        "queues.access_control",
        (
            _count("servers", "servers", 10, high=200),
            _chance("freeing", "a server's freeing", 0.06),
        ),
    ),
    "max-bias": BuiltIn(
        TEXTBOOK,
        "Maximisation bias",
        "chains.max_bias",
        (
            _count("actions", "actions in the second state", 10, high=10_000),
            Option("mean", "The mean of their rewards.", Number(), -0.1),
            _noise(1),
        ),
    ),
    "river-swim": BuiltIn(
        HARD, "RiverSwim", "chains.river_swim", (_count("states", "states", 6, 2, 10**6),)
    ),
    "deep-sea": BuiltIn(
        HARD,
        "DeepSea",
        "chains.deep_sea",
        (
            _count("size", "rows and of columns", 10, high=1000),
            Option("mapping_seed", "Draws which action goes right.", Whole(0, LAST_SEED), 0),
        ),
    ),
    "bandit": BuiltIn(
        DRAWN,
        "The ten-armed testbed",
        "random_mdps.bandit",
        (
            _count("arms", "arms", 10),
            Option("mean", "The mean of the arms' values.", Number(-1e100, 1e100), 0),
            Option("spread", "The standard deviation of their values.", Number(0, 1e100), 1),
            _noise(1),
        ),
    ),
    "garnet": BuiltIn(
        DRAWN,
        "A random continuing MDP",
        "random_mdps.garnet",
        (
            _count("states", "states", 20),
            _count("actions", "actions", 4),
            _count("branching", "next states of each action", 3, high=1000),
            _noise(0),
        ),
    ),
    "random-task": BuiltIn(
        DRAWN,
        "A random episodic MDP, for trajectory sampling",
        "random_mdps.random_task",
        (
            _count("states", "states", 1000),
            _count("branching", "next states of each action", 1, high=1000),
            Option("ending", "The chance that a step ends it.", Number(0, 1, above=True), 0.1),
        ),
    ),
    "mountain-car": BuiltIn(
        SIMULATORS, "Gymnasium's MountainCar", "control.mountain_car", (replace(BINS, default=20),)
    ),
    "cart-pole": BuiltIn(
        SIMULATORS, "Gymnasium's CartPole", "control.cart_pole", (replace(BINS, default=6),)
    ),
    "blocking-maze": BuiltIn(
        SIMULATORS, "A maze whose path is blocked", "mazes.blocking_maze", (_change(1000),)
    ),
    "shortcut-maze": BuiltIn(
        SIMULATORS, "A maze in which a shortcut opens", "mazes.shortcut_maze", (_change(3000),)
    ),
    "short-corridor": BuiltIn(SIMULATORS, "Three states that look alike", "mazes.short_corridor"),
}
