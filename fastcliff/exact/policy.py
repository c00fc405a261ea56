"""Reads a fixed policy, as users give it."""

import os
from typing import Any

import numpy as np

from fastcliff.envs.checks import SLACK
from fastcliff.envs.mdp import MDP
from fastcliff.errors import InputError, unknown
from fastcliff.spec.values import slug


def read_policy(mdp: MDP, policy: Any) -> np.ndarray:
    """The probability of each action, float64[S, A].

    `policy` is `uniform`, `optimal` (at the MDP's own γ), a name in `mdp.policies`, actions [S],
    probabilities [S, A], or a `.npy` file of either. What it says of a terminal state is ignored.
    """
    try:
        table = _named(mdp, str(policy)) if isinstance(policy, str | os.PathLike) else policy
        return _probabilities(mdp, table)
    except InputError as error:
        raise InputError(f"policy: {error}") from None


def _uniform(mdp: MDP) -> np.ndarray:
    return mdp.legal / mdp.legal.sum(axis=1, keepdims=True)


def _named(mdp: MDP, name: str) -> Any:
    own = mdp.policies or {}
    for key, policy in own.items():
        if slug(key) == slug(name):
            return policy
    if slug(name) == "uniform":
        return _uniform(mdp)
    if slug(name) == "optimal":
        from fastcliff.exact.solve import solve

        return solve(mdp).policy
    if not name.lower().endswith(".npy"):
        raise unknown("policy", name, ["uniform", "optimal", *own])
    try:
        return np.load(name)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    except (ValueError, EOFError):
        raise InputError(f"{name} is not an array of numbers from numpy.save") from None


def _probabilities(mdp: MDP, policy: Any) -> np.ndarray:
    states, actions = mdp.legal.shape
    try:
        table = np.array(policy, np.float64)
    except (TypeError, ValueError):
        table = None
    if table is None or table.shape not in ((states,), (states, actions)):
        given = type(policy).__name__ if table is None else f"shape {list(table.shape)}"
        raise InputError(
            f"expected 'uniform', an action for each state, of shape [{states}], "
            f"or probabilities of shape [{states}, {actions}], not {given}"
        )
    if table.ndim == 1:
        table = (table[:, None] == np.arange(actions)).astype(np.float64)
        fault = f"its action is not a whole number from 0 to {actions - 1}"
    else:
        fault = "its probabilities must be at least 0, and sum to 1"
    with np.errstate(invalid="ignore"):
        malformed = ~((table >= 0).all(axis=1) & (abs(table.sum(axis=1) - 1) <= SLACK))
    illegal = ((table != 0) & ~mdp.legal).any(axis=1)
    if (bad := malformed | illegal).any():
        entered = mdp.start > 0
        entered[mdp.next_state[~mdp.terminated]] = True
        if (matters := bad & entered).any():
            state = int(matters.argmax())
            fault = fault if malformed[state] else "it takes an action that is not legal there"
            raise InputError(f"in state {mdp.state_name(state)}, {fault}")
        table[bad] = _uniform(mdp)[bad]
    return table / table.sum(axis=1, keepdims=True)
