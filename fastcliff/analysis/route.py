"""Where a policy goes: its likeliest way to the end, or into a loop that it never leaves."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, dijkstra

from fastcliff.envs.mdp import MDP


class Route(NamedTuple):
    states: list[int]
    """From a start to where the episode ends, or until the first state that comes round again."""
    loop: list[int]
    """The states that repeat for ever; empty if the policy always finishes."""
    certain: bool
    """Whether chance plays no part along the way."""


def follow(mdp: MDP, policy: NDArray[Any]) -> Route:
    """The route of `policy`. If it can get stuck at all, this is how it most likely does."""
    size = mdp.n_states
    origin, chances = 2 * size, _chances(mdp, policy)
    costs = chances.copy()
    costs.data = 1e-9 - np.log(np.minimum(costs.data, 1))  # A zero would mean no edge.
    distance, before = dijkstra(costs, indices=origin, return_predecessors=True)
    stuck = np.isfinite(distance[:size])
    escaping = breadth_first_order(chances.T, origin + 1, return_predecessors=False)
    stuck[escaping[escaping < size]] = False
    if stuck.any():
        entry = int(np.where(stuck, distance[:size], np.inf).argmin())
        nodes, loop = _circle(chances, _path(before, entry))
    else:
        nodes, loop = _path(before, int(before[origin + 1])), []
    certain = bool((np.diff(chances.indptr)[[origin, *nodes]] == 1).all())
    return Route([node % size for node in nodes], loop, certain)


def _chances(mdp: MDP, policy: NDArray[Any]) -> Any:
    """Transitions between nodes: the states, each again as an ending, the origin and the exit."""
    size, states = mdp.n_states, np.arange(mdp.n_states)
    state, action = np.divmod(
        np.repeat(np.arange(size * mdp.n_actions), np.diff(mdp.offsets)), mdp.n_actions
    )
    taken = action == policy[state]
    sources = [state[taken], np.full(size, 2 * size), size + states]
    targets = [mdp.next_state[taken] + size * mdp.terminated[taken], states, sources[1] + 1]
    weights = np.concatenate([mdp.probability[taken], mdp.start, np.ones(size)])
    ends = np.concatenate(sources).astype(np.int32), np.concatenate(targets).astype(np.int32)
    chances = csr_array((weights, ends), shape=(2 * size + 2,) * 2)
    chances.eliminate_zeros()
    return chances


def _path(before: NDArray[np.int32], node: int) -> list[int]:
    """The nodes after the origin, up to `node`."""
    nodes = []
    while before[node] >= 0:
        nodes.append(node)
        node = int(before[node])
    return nodes[::-1]


def _circle(chances: Any, nodes: list[int]) -> tuple[list[int], list[int]]:
    """Extend `nodes` by the likeliest step until one repeats; also give the part that does."""
    seen: dict[int, int] = {}
    while nodes[-1] not in seen:
        seen[nodes[-1]] = len(nodes) - 1
        steps = slice(*chances.indptr[nodes[-1] : nodes[-1] + 2])
        nodes.append(int(chances.indices[steps][chances.data[steps].argmax()]))
    return nodes, nodes[seen[nodes[-1]] : -1]
