"""Problems that are drawn afresh for each seed."""

from functools import partial

import numpy as np

from fastcliff.envs.checks import check_size
from fastcliff.envs.family import Draws, Family
from fastcliff.envs.mdp import MDP
from fastcliff.errors import InputError


def bandit(arms: int = 10, mean: float = 0, spread: float = 1, noise: float = 1) -> Family:
    """The ten-armed testbed of Section 2.3.

    Each arm's value is drawn from N(mean, spread²), and a pull pays N(value, noise²). There is one
    state, and each pull is an episode.
    """
    template = MDP.from_outcomes(
        offsets=np.arange(arms + 1),
        next_state=np.zeros(arms),
        probability=np.ones(arms),
        reward=np.zeros(arms),
        noise=np.full(arms, noise),
        terminated=np.ones(arms),
        start=[1],
        legal=np.ones((1, arms)),
        name="bandit",
        description=f"{arms:,} arms with values drawn for each seed, of mean {mean:g} and "
        f"deviation {spread:g}; reward noise {noise:g}; each pull is an episode",
        gamma=1,
    )
    return Family(template, partial(_draw_bandit, arms, mean, spread))


def _draw_bandit(arms: int, mean: float, spread: float, draws: Draws) -> dict[str, np.ndarray]:
    *_, normals = draws(0, 0, arms)
    return {"reward": mean + spread * normals}


def garnet(states: int = 20, actions: int = 4, branching: int = 3, noise: float = 0) -> Family:
    """A random continuing MDP, known as a Garnet.

    Each state-action pair leads to `branching` distinct states, chosen uniformly. Their
    probabilities are the gaps between uniform cuts of [0, 1]. The pair's reward is drawn from
    N(0, 1), and paid with Gaussian noise of deviation `noise`. It starts in state 0, and γ is 0.95.
    """
    _check_branching(states, branching)
    template = _template(states, actions, np.full(branching, 1 / branching), np.zeros(branching))
    template = template.replace(
        noise=np.full(len(template.reward), noise),
        name="garnet",
        description=f"{states:,} states and {actions:,} actions, each with {branching:,} next "
        f"states, drawn for each seed; reward noise {noise:g}",
        gamma=0.95,
    )
    return Family(template, partial(_draw_garnet, states, states * actions, branching))


def _draw_garnet(states: int, pairs: int, branching: int, draws: Draws) -> dict[str, np.ndarray]:
    uniforms, weights, rewards = draws(pairs * branching, pairs * branching, pairs)
    weights, count = weights.reshape(-1, branching), len(rewards)
    return {
        "next_state": _distinct(states, branching, uniforms).reshape(count, -1),
        "probability": (weights * (1 / weights.cumsum(axis=1)[:, -1:])).reshape(count, -1),
        "reward": rewards.repeat(branching, axis=1),
    }


def random_task(states: int = 1000, branching: int = 1, ending: float = 0.1) -> Family:
    """The random episodic tasks of Figure 8.8.

    Each of two actions leads to one of `branching` distinct states, all equally likely, or with
    probability `ending` to the end. Each of these transitions has its own reward, drawn from
    N(0, 1); ending pays nothing. Episodes start in state 0, and γ is 1. The end is a pair's last
    outcome, and stays in the same state.
    """
    _check_branching(states, branching)
    chances = np.append(np.full(branching, (1 - ending) / branching), ending)
    template = _template(states, 2, chances, np.arange(branching + 1) == branching).replace(
        name="random-task",
        description=f"{states:,} states and 2 actions, each with {branching:,} next states, drawn "
        f"for each seed; a step ends the episode with probability {ending:g}",
        gamma=1,
    )
    return Family(template, partial(_draw_task, states, branching))


def _draw_task(states: int, branching: int, draws: Draws) -> dict[str, np.ndarray]:
    uniforms, _, normals = draws(2 * states * branching, 0, 2 * states * branching)
    count, shape = len(normals), (len(normals), 2 * states, branching + 1)
    next_state, reward = np.empty(shape, np.int32), np.zeros(shape)
    next_state[..., :-1] = _distinct(states, branching, uniforms)
    next_state[..., -1] = np.arange(2 * states) // 2
    reward[..., :-1] = normals.reshape(count, -1, branching)
    return {"next_state": next_state.reshape(count, -1), "reward": reward.reshape(count, -1)}


def _check_branching(states: int, branching: int) -> None:
    if branching > states:
        raise InputError(f"branching: {branching:,} is more than the {states:,} states")


def _template(states: int, actions: int, chances: np.ndarray, ends: np.ndarray) -> MDP:
    """An MDP in which every pair has outcomes with these `chances` and `ends`."""
    pairs, count = states * actions, states * actions * len(chances)
    check_size(count, "outcomes")
    return MDP.from_outcomes(
        offsets=np.arange(0, count + 1, len(chances)),
        next_state=np.zeros(count, np.int32),
        probability=np.tile(chances, pairs),
        reward=np.zeros(count),
        terminated=np.tile(ends, pairs),
        start=np.arange(states) == 0,
        legal=np.ones((states, actions), bool),
    )


def _distinct(states: int, count: int, uniforms: np.ndarray) -> np.ndarray:
    """`count` distinct states for each pair, by Floyd's algorithm: int32[seeds, pairs, count]."""
    tops = np.arange(states - count, states)
    chosen = (uniforms.reshape(len(uniforms), count, -1) * (tops[:, None] + 1)).astype(np.int32)
    for place in range(1, count):
        latest = chosen[:, place]
        latest[(chosen[:, :place] == latest[:, None]).any(axis=1)] = tops[place]
    return chosen.swapaxes(1, 2)
