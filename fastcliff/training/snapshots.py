"""Takes the metrics of trained runs, at their checkpoints and at their end."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcliff.envs.game import Game
from fastcliff.errors import InputError
from fastcliff.jit.threads import Monitor
from fastcliff.kernels.plan import WORDS
from fastcliff.metrics.definition import Metric
from fastcliff.metrics.measure import Measured, measure
from fastcliff.metrics.snapshot import Snapshot
from fastcliff.training import rollouts
from fastcliff.training.batch import Launch
from fastcliff.training.trainer import Trainer


def measured(trainer: Trainer, launch: Launch, threads: int, monitor: Monitor) -> Measured:
    along = trainer.measures.at_checkpoints
    last = tuple(metric for metric in trainer.measures.at_end if metric not in along)
    found = measure(_snapshot(trainer, launch, last, 1, threads, monitor), last, threads=threads)
    if along:
        count = launch.out.tallies.shape[1]
        snapshot = _snapshot(trainer, launch, along, count, threads, monitor)
        more = measure(snapshot, (), along, checkpoints=count, threads=threads)
        found = Measured(found.runs | more.runs, more.checkpoints)
    return found


def _snapshot(
    trainer: Trainer,
    launch: Launch,
    metrics: tuple[Metric, ...],
    count: int,
    threads: int,
    monitor: Monitor,
) -> Snapshot:
    """Of each run's last `count` checkpoints."""
    flat, runs, out = launch.launcher.flat, launch.runs, launch.out
    wanted, cells = (
        trainer.tables_for(metrics, at_end=count == 1),
        (flat.states, flat.shape.actions),
    )

    def rows(name: str, *shape: int) -> Any:
        return out.kept[name][:, -count:].reshape(-1, *shape) if name in wanted else None

    tallies, diverged = (
        out.tallies[:, -count:].ravel(),
        np.repeat(out.tallies["diverged"][:, -1] != 0, count),
    )
    policy, probabilities = rows("_greedy", flat.states), rows("_probabilities", *cells)
    if probabilities is not None:
        probabilities = _checked(trainer.method.name, probabilities, diverged, flat.legal)
    numbers = _numbers(launch, rows(WORDS, len(launch.launcher.design.words)))
    env: Any = None if isinstance(flat.problems, Game) else flat.problems
    if env is None and any(metric.name in rollouts.METRICS for metric in metrics):
        chosen, seeds = (
            policy if probabilities is None else probabilities,
            np.repeat(runs.seeds, count),
        )
        numbers |= rollouts.evaluate(launch.launcher, chosen, seeds, threads, monitor)
    return Snapshot(
        env=env[0] if env and len(env) == 1 else env,
        problem=np.repeat(runs.problems, count),
        **{name: tallies[name] for name in ("episodes", "steps", "reward")},
        tried=tallies["tried"] if count == 1 else None,
        diverged=diverged,
        gamma=np.repeat(runs.settings["gamma"][runs.setting_of], count),
        policy=None if policy is None or probabilities is not None else policy.astype(np.int32),
        probabilities=probabilities,
        values=rows("_values", flat.states),
        q=without_illegal(rows("q", *cells), flat.legal),
        visits=rows("visits", *cells),
        numbers=numbers,
        target=trainer.policies.get("target_policy"),
    )


def without_illegal(table: Any, legal: NDArray[np.bool_] | None) -> Any:
    """With NaN for each illegal action. The last two axes are the states and actions."""
    return table if table is None or legal is None else np.where(legal, table, np.nan)


def _checked(name: str, probabilities: NDArray[np.float64], diverged: Any, legal: Any) -> Any:
    """Rows that have overflowed belong to runs that have no metrics, but must still be a policy."""
    sums = probabilities.sum(axis=2)
    lost = ~np.isfinite(sums).all(axis=1)
    wrong = (abs(sums - 1) > 1e-6) | (probabilities < 0).any(axis=2)
    if (wrong := wrong & ~(lost | diverged)[:, None]).any():
        row, state = np.argwhere(wrong)[0]
        raise InputError(
            f"{name}: action_probabilities gives {probabilities[row, state].tolist()} in state "
            f"{state}; those of the legal actions must be 0 or more, and add up to 1"
        )
    diverged |= lost
    if diverged.any():
        allowed = np.ones(probabilities.shape[1:]) if legal is None else legal
        probabilities = np.where(
            diverged[:, None, None], allowed / allowed.sum(1, keepdims=True), probabilities
        )
    return probabilities


def _numbers(launch: Launch, words: NDArray[np.int64] | None) -> dict[str, NDArray[Any]]:
    design = launch.launcher.design
    return {
        word.name: words[:, place].view(np.float64) if word.dtype is float else words[:, place]
        for place, word in enumerate(design.words)
        if words is not None and word.name in design.agent.variables
    }
