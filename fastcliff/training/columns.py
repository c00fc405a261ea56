"""Turns what the kernels leave into the columns of the three tables."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastcliff.envs.mdp import MDP
from fastcliff.exact.greedy import GreedyEvaluator
from fastcliff.kernels.launch import Trained
from fastcliff.store.arrays import column, lists


def runs(trained: Trained, mdp: MDP, exact: GreedyEvaluator, threads: int) -> dict[str, pa.Array]:
    tallies = trained.tallies
    sound = tallies["diverged"] == 0
    greedy = exact.evaluate(_actions(trained.policies, mdp), threads)

    def metric(values: NDArray[np.float64]) -> pa.Array:
        return column(values, sound & ~np.isnan(values))

    episodes = tallies["episodes"]
    return {
        **{name: column(tallies[name]) for name in ("episodes", "steps", "truncated")},
        "mean_return": metric(tallies["total"] / np.where(episodes, episodes, np.nan)),
        "final_return": metric(tallies["final_return"]),
        "final_length": metric(tallies["final_length"]),
        "greedy_return": metric(greedy.returns),
        "greedy_finish": metric(greedy.finish),
        "greedy_loops": column(greedy.loops, sound),
        "greedy_regret": metric(greedy.regret),
        "coverage": column(tallies["tried"] / exact.reachable_cells),
        "diverged": column(~sound),
    }


def _actions(places: NDArray[np.int32], mdp: MDP) -> NDArray[np.int32]:
    """Kernels count only a state's legal actions."""
    if mdp.legal.all():
        return places
    legal_first = np.argsort(~mdp.legal, axis=1, kind="stable").astype(np.int32)
    return legal_first[np.arange(mdp.n_states), places]


def curves(trained: Trained, size: int) -> dict[str, pa.Array]:
    """Kernels leave each bin's sums, in rows that have room for the most episodes possible."""
    episodes, room = trained.tallies["episodes"], trained.returns.shape[1]
    bins = -(-episodes // size)
    found: dict[str, NDArray[Any]] = {"returns": trained.returns, "lengths": trained.lengths}
    if bins.min() < room:
        used = np.arange(bins.max()) < bins[:, None]
        found = {name: sums[:, : bins.max()][used] for name, sums in found.items()}
    if size > 1:
        counts = np.full(bins.sum(), size)
        counts[np.cumsum(bins)[bins > 0] - 1] = (episodes[bins > 0] - 1) % size + 1
        found = {name: sums.ravel() / counts for name, sums in found.items()}
    return {name: lists(items, bins) for name, items in found.items()}


def tables(trained: Trained, mdp: MDP) -> dict[str, pa.Array]:
    legal = mdp.legal.ravel()

    def whole(cells: NDArray[Any], illegal: float) -> pa.Array:
        if not legal.all():
            cells, kept = np.full((len(cells), legal.size), illegal, cells.dtype), cells
            cells[:, legal] = kept
        return lists(cells, legal.size)

    return {"q": whole(trained.kept_q, np.nan), "visits": whole(trained.kept_visits, 0)}
