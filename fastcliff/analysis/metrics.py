"""The columns of `runs` that can be analysed, and which way each one is better."""

from typing import NamedTuple

from fastcliff.spec.values import one_of


class Metric(NamedTuple):
    name: str
    label: str
    sign: int
    """1 if more is better, and -1 if less is."""


DEFAULT = "final_return"
METRICS = {
    metric.name: metric
    for metric in (
        Metric("final_return", "Final return", 1),
        Metric("mean_return", "Mean return per episode", 1),
        Metric("greedy_return", "Return of the greedy policy", 1),
        Metric("final_length", "Final episode length", -1),
        Metric("greedy_regret", "Regret of the greedy policy", -1),
        Metric("greedy_finish", "Chance that the greedy policy finishes", 1),
        Metric("greedy_loops", "Share of greedy policies that loop", -1),
        Metric("coverage", "Share of reachable cells tried", 1),
        Metric("steps", "Steps taken", -1),
        Metric("episodes", "Episodes finished", 1),
        Metric("truncated", "Episodes cut off", -1),
        Metric("diverged", "Share of runs that diverged", -1),
    )
}


def named(name: str) -> Metric:
    return METRICS[one_of("metric", METRICS)(name)]
