"""Plays PettingZoo's turn-based (AEC) games for one player, or for two with opposite results."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from fastcliff.envs.game import Game
from fastcliff.errors import InputError, require


@dataclass
class _Episode:
    env: Any
    seed: int = 0


def adapt(name: str) -> Game:
    """A game such as `tictactoe_v3`, which is in `classic` unless it is written `family.game`."""
    module = name.replace("/", ".").replace("-v", "_v")
    module = module if "." in module else f"classic.{module}"
    return from_pettingzoo(partial(_make, module), f"pettingzoo:{module.removeprefix('classic.')}")


def _make(module: str) -> Any:
    pettingzoo, (family, _, name) = require("pettingzoo", "pettingzoo"), module.partition(".")
    registered = f"{family}/{'-v'.join(name.rsplit('_v', 1))}"
    try:
        if registered in getattr(pettingzoo, "aec_registry", ()):  # Older releases have none.
            return pettingzoo.make("aec", registered)
        return import_module(f"pettingzoo.{module}").env()
    except Exception as error:
        lacking = error if isinstance(error, ImportError) else error.__cause__
        if not isinstance(lacking, ImportError):
            raise InputError(f"PettingZoo cannot make {name}: {error}") from None
        if (lacking.name or "").startswith("pettingzoo"):
            raise InputError(f"PettingZoo has no game {name}; try one like tictactoe_v3") from None
        way_out = f'pip install "pettingzoo[{family}]"'
        raise InputError(f"{name} needs {lacking.name}: {way_out}") from None


def from_pettingzoo(make: Callable[[], Any], name: str | None = None) -> Game:
    """The game of the AEC environment that `make()` returns. Its key is the observation."""
    env = make()
    name = name or f"pettingzoo:{env.metadata.get('name', type(env).__name__)}"
    spaces = [env.action_space(agent) for agent in env.possible_agents]
    if not hasattr(env, "agent_iter"):
        raise InputError(f"{name} is not turn-based; wrap it in PettingZoo's parallel_to_aec")
    if len(spaces) > 2:
        raise InputError(f"{name} cannot be played here: it has more than two players")
    if any(type(space).__name__ != "Discrete" or space.start for space in spaces):
        raise InputError(f"{name} cannot be played here: its actions are not Discrete from 0")
    return Game(
        name=name,
        players=len(spaces),
        actions=max(int(space.n) for space in spaces),
        new_state=partial(_new_episode, make),
        seed=_seed,
        reset=_reset,
        legal=_legal,
        step=_step,
        key={"observation": _observation},
        result="sum",
        hidden_information=any(word in name for word in ("holdem", "rps", "rummy")),
        defaults={"games": 20_000},
        compiled=False,
    )


def _new_episode(make: Callable[[], Any]) -> _Episode:
    return _Episode(make())


def _seed(episode: _Episode, number: int) -> None:
    episode.seed = number


def _reset(episode: _Episode, rng: Any) -> None:
    episode.env.reset(seed=episode.seed)


def _legal(episode: _Episode, player: int, out: Any) -> int:
    env = episode.env
    if (agent := env.possible_agents[player]) != env.agent_selection:
        return 0
    seen = env.observe(agent)
    mask = seen.get("action_mask") if isinstance(seen, dict) else None
    mask = env.infos[agent].get("action_mask") if mask is None else mask
    actions = np.arange(env.action_space(agent).n) if mask is None else np.flatnonzero(mask)
    out[: len(actions)] = actions
    return len(actions)


def _step(episode: _Episode, actions: Any, rng: Any) -> tuple[bool, float]:
    env = episode.env
    env.step(int(actions[env.possible_agents.index(env.agent_selection)]))
    rewards = [env.rewards.get(agent, 0) for agent in env.possible_agents]
    if len(rewards) == 2 and rewards[0] * rewards[1] > 0:
        raise ValueError("both players gained, or both lost, so it is not a zero-sum game")
    over = any(env.terminations[agent] or env.truncations[agent] for agent in env.agents)
    reward = rewards[0] if len(rewards) == 1 else (rewards[0] - rewards[1]) / 2
    return over or not env.agents, reward


def _observation(episode: _Episode, player: int) -> tuple[int, Any]:
    seen = episode.env.observe(episode.env.possible_agents[player])
    seen = seen.get("observation", seen) if isinstance(seen, dict) else seen
    if isinstance(seen, np.ndarray) and seen.size > 1 and ((seen == 0) | (seen == 1)).all():
        seen = np.packbits(seen.astype(bool)).tobytes().hex()
    return player, seen
