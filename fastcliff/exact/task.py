"""What the kernels that evaluate policies are given."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numba import NumbaExperimentalFeatureWarning, typeof, types

from fastcliff.envs.mdp import MDP
from fastcliff.exact.graph import reachable
from fastcliff.exact.model import Model, kernel, model_of, part
from fastcliff.jit.cache import compiled
from fastcliff.jit.threads import spread, usable


class Links(NamedTuple):
    """For each state, the states from which some action leads to it."""

    offsets: np.ndarray
    source: np.ndarray
    chance: np.ndarray
    """float64[links, actions]"""


NO_LINKS = Links(np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros((0, 0)))


class Problem(NamedTuple):
    """The reachable part of an MDP, numbered outward from its starts."""

    model: Model
    states: np.ndarray
    """The MDP's own number for each state."""
    start: np.ndarray
    """The probability of starting in each of the first few states."""
    horizon: int
    """0 for none."""
    links: Links = NO_LINKS
    """Only for evaluation in lanes."""


class Batch(NamedTuple):
    """Policies, and room for their results."""

    policies: np.ndarray
    returns: np.ndarray
    finish: np.ndarray
    """NaN where a kernel leaves the policy to slower methods."""
    loops: np.ndarray
    counter: np.ndarray
    """Threads take their work from here."""


def problem_of(mdp: MDP) -> Problem:
    model, starts = model_of(mdp), np.flatnonzero(mdp.start)
    states = reachable(model, starts)
    start = mdp.start[starts] / mdp.start.sum()
    return Problem(part(model, states), states, start, mdp.time_limit or 0)


def run(evaluate: Any, problem: Problem, batch: Batch, threads: int) -> None:
    """Call `evaluate(problem, batch)`, compiled, in each thread."""
    machine_code = kernel(evaluate, problem, batch)
    if usable(threads) == 1:
        machine_code(problem, batch)
        return
    arguments = *problem.model, *problem[1:4], *problem.links, *batch
    callee = types.FunctionType(machine_code.nopython_signatures[0])
    with warnings.catch_warnings(action="ignore", category=NumbaExperimentalFeatureWarning):
        task = compiled(_regroup, (types.int64, callee, *map(typeof, arguments)))
        spread(task, threads, machine_code, *arguments)


def _regroup(  # type: ignore[no-untyped-def]
    thread, evaluate, offsets, target, chance, ending, reward, actions, states, start, horizon,
    link_offsets, source, link_chance, policies, returns, finish, loops, counter,
):  # fmt: skip
    """prange cannot carry nested tuples, so they are put together again inside it."""
    model = Model(offsets, target, chance, ending, reward, actions)
    problem = Problem(model, states, start, horizon, Links(link_offsets, source, link_chance))
    evaluate(problem, Batch(policies, returns, finish, loops, counter))
