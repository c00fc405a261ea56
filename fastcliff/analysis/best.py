"""The best setting of each method, how sure that is, and its worth without selection bias."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastcliff.analysis import environments, metrics, report
from fastcliff.analysis.metrics import Metric
from fastcliff.analysis.report import Report
from fastcliff.analysis.scores import scores
from fastcliff.analysis.selection import Indices, Selection
from fastcliff.analysis.selectors import UNUSED, listing, spell
from fastcliff.stats import moments, ranking
from fastcliff.stats.scores import Scores

CONTENDER = 0.01
"""The chance of being best from which a setting is named as a rival."""
TIE_BREAKER = "greedy_value"
"""It tells policies apart where only the discount makes speed matter."""
_REMARKS = {"rivals": "also in contention: ", "edge": "the winner lies on the grid's edge: "}


class Contest(NamedTuple):
    name: str
    columns: dict[str, Any]
    """For each of one method's settings, the winner first. `row` is its row in the selection."""
    conclusions: list[str]


def best(selection: Selection, metric: Metric, contenders: bool = False) -> Report:
    """A row for each method's winner on each problem; with `contenders`, every setting, ranked."""
    found, breaker = scores(selection, metric), None
    groups = selection.groups([*selection.problem_columns, "method"])
    if metric.name != TIE_BREAKER and TIE_BREAKER in metrics.held(selection.source):
        tied = any(ranking.leaders(found.take(rows)).sum() > 1 for rows in groups)
        breaker = scores(selection, TIE_BREAKER) if tied else None
    contests, several = [], len(selection.problems) > 1
    for rows in groups:
        setting = selection.setting(rows[0])
        name = setting["method"] + f" on {environments.name(setting)}" * several
        own = breaker and breaker.take(rows)
        contests.append(contest(selection, name, rows, found.take(rows), metric, own))
    if metric.base == "reward_rate":
        episodes = moments.of_rows(scores(selection, "episodes").values).mean
        contests = [_with_episodes(selection, each, episodes) for each in contests]
    rows, columns, brief = tabulate(contests, contenders)
    effect = "each counts as the worst run, and a setting with many cannot win"
    return Report(
        f"{metric.name}: the best setting of each method{metric.direction}. "
        "Report held_out: choosing flatters the mean.",
        report.with_axes(selection, rows, columns),
        [*selection.leading, *brief],
        [
            *report.unfinished(selection.source),
            *report.failures(selection, metric, found, effect),
            *report.blind_spots(selection, metric),
            *report.mixed_discounts(selection, metric),
            *report.few_seeds(columns["n"]),
        ],
        [*no_ranking(selection), *_conclusions(contests, several)],
    )


def no_ranking(selection: Selection) -> list[str]:
    """Says what `chance_best` is, where it could be read as a ranking of methods."""
    methods = list(dict.fromkeys(selection.values("method")))
    return [
        "chance_best is against the same method's other settings. "
        f"To rank tuned methods: fastcliff compare DIR {' '.join(methods[:2])}"
    ] * (len(methods) > 1)


def _conclusions(contests: Sequence[Contest], brief: bool) -> list[str]:
    """With many problems, a line for each winner's rivals and edges would bury the table."""
    lines = [line for each in contests for line in each.conclusions]
    if not brief:
        return lines
    edges = sum(each.columns["edge"][0] is not None for each in contests)
    kept = [line for line in lines if not any(lead in line for lead in _REMARKS.values())]
    return kept + [
        f"Winners on the grid's edge: {edges} of {len(contests)}. "
        "The columns edge and rivals of --format csv say more."
    ] * bool(edges)


def _with_episodes(selection: Selection, found: Contest, episodes: moments.Floats) -> Contest:
    """Where every step costs, wandering can earn as much per step as finishing does."""
    rows, lines = found.columns["row"], found.conclusions
    if not (episodes > 0).any():
        return found
    most = rows[np.nan_to_num(episodes[rows]).argmax()]
    if found.columns["mean"][0] < 0 and 2 * episodes[rows[0]] < episodes[most]:
        lines = [
            *lines,
            f"{found.name}: the winner finishes {episodes[rows[0]]:.3g} episodes and "
            f"{selection.labels([most], selection.tunable)[0]} finishes {episodes[most]:.4g}; "
            "if finishing matters, use --metric episodes or greedy_return.",
        ]
    return Contest(found.name, found.columns | {"episodes": episodes[rows]}, lines)


def tabulate(
    contests: Sequence[Contest], contenders: bool
) -> tuple[Indices, dict[str, Any], list[str]]:
    """The rows of the selection to report, their columns, and those worth a place in a terminal."""
    shown = slice(None) if contenders else slice(1)
    keys = contests[0].columns
    columns = {key: np.concatenate([c.columns[key][shown] for c in contests]) for key in keys}
    quiet = [key for key in ("failed", "held_out_failed", "tied") if not columns[key].any()]
    hidden = ["row", *_REMARKS, *quiet, *["rank"] * (not contenders)]
    return columns.pop("row"), columns, [key for key in columns if key not in hidden]


def contest(
    selection: Selection,
    name: str,
    rows: Indices,
    found: Scores,
    metric: Metric,
    breaker: Scores | None = None,
) -> Contest:
    """Rank `rows` by their scores. Those that tie for the lead go by `breaker`."""
    order, level = ranking.order(found), ranking.leaders(found)
    ties = int(level.sum())
    if breaker:
        order[:ties] = order[:ties][ranking.order(breaker.take(order[:ties]))]
    # Ties between folds go to the first setting. That must not be the winner on all the seeds.
    fresh = ranking.held_out(found)
    rows, found = rows[order], found.take(order)
    spread = moments.of_rows(found.values)
    low, high = spread.interval(metric.share)
    if len(rows) == 1 and found.values.shape[1] > 1:  # Nothing was chosen.
        fresh = fresh._replace(low=low[0], high=high[0])
    elif metric.share:
        fresh = fresh._replace(low=np.clip(fresh.low, 0, 1), high=np.clip(fresh.high, 0, 1))
    informed = found.values.shape[1] > 1 and spread.n.any()
    chance = ranking.chance_of_best(found) if informed else np.full(len(rows), np.nan)
    places = np.arange(len(rows))
    rivals = _rivals(selection, rows, np.where(places < ties, 0, chance))
    edge = _edges(selection, rows) if ties == 1 else ""
    columns = {
        **{"row": rows, "rank": np.where(places < ties, 1, 1 + places), "n": spread.n},
        **{"failed": found.failed.sum(axis=1), "mean": spread.mean, "ci_low": low, "ci_high": high},
        **({TIE_BREAKER: moments.of_rows(breaker.values[order]).mean} if breaker else {}),
        "chance_best": chance,
        "tied": np.where(places < ties, ties - 1, 0),
        "held_out": np.where(places == 0, fresh.mean, np.nan),
        "held_out_low": np.where(places == 0, fresh.low, np.nan),
        "held_out_high": np.where(places == 0, fresh.high, np.nan),
        "held_out_failed": (places == 0) * fresh.failed,
        "rivals": _first_only(rivals, len(rows)),
        "edge": _first_only(edge, len(rows)),
    }
    if not spread.n.any():
        return Contest(name, columns, [f"{name}: no run has a value, so no setting wins."])
    decided = bool(breaker and ranking.leaders(breaker.take(order[:ties])).sum() < ties)
    tie = _tie(selection, rows[:ties], metric, decided) if ties > 1 else ""
    remarks = {"": tie, _REMARKS["rivals"]: rivals, _REMARKS["edge"]: edge}
    return Contest(
        name, columns, [f"{name}: {lead}{text}." for lead, text in remarks.items() if text]
    )


def _first_only(text: str, count: int) -> Any:
    return np.array([text or None] + [None] * (count - 1), object)


def _tie(selection: Selection, rows: Indices, metric: Metric, decided: bool) -> str:
    names = listing(selection.labels(np.sort(rows), selection.tunable), 6, "; ")
    shown = f"one with the best {TIE_BREAKER}" if decided else "the first"
    return f"an exact tie on {metric.name} between {names}. The row shows {shown}"


def _rivals(selection: Selection, rows: Indices, chance: Any) -> str:
    places = [p for p in np.argsort(-chance, kind="stable")[:100] if chance[p] >= CONTENDER]
    names = selection.labels(rows[places], selection.tunable)
    rivals = [f"{name} ({chance[p]:.0%})" for name, p in zip(names, places, strict=True)]
    return listing(rivals, 6, "; ")


def _edges(selection: Selection, rows: Indices) -> str:
    """The numeric axes on which `rows[0]` has the lowest or highest value tried."""
    edges = []
    for column in selection.tunable:
        codes = selection.codes[column][rows]
        own, tried = codes[0], codes[codes != UNUSED]
        if selection.grid.kinds[column] != "string" and own != UNUSED and np.ptp(tried):
            side = {tried.min(): "lowest", tried.max(): "highest"}.get(own)
            value = spell(selection.grid.values[column][own])
            edges += [f"{column}={value} is the {side} tried"] * (side is not None)
    return "; ".join(edges)
