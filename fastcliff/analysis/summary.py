"""One row per setting: the mean with its interval, and every run that went wrong."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastcliff.analysis import metrics, missing, report
from fastcliff.analysis.metrics import Metric
from fastcliff.analysis.report import Report
from fastcliff.analysis.scores import measured, scores
from fastcliff.analysis.selection import Selection
from fastcliff.stats.moments import Moments, of_rows, percentiles, ratio
from fastcliff.store import arrays

TOP_ROWS = 20
_LEFT_OUT = "its means cover only the rest"
_MISHAPS = {"looped": "greedy_loops", "truncated": "truncated", "diverged": "diverged"}
_DISCOUNTED = "greedy_value", "value_gap"
_EXPECTED = missing.CONTINUING, missing.SIMULATOR, missing.UNDEFINED
"""Causes of a missing value that are no fault of the run."""


class _Tally:
    """One streamed pass over the runs: the moments of some metrics, and counts of mishaps."""

    def __init__(self, selection: Selection, names: Iterable[str]) -> None:
        held, causes = selection.source.manifest.metrics, missing.Causes(selection)
        names = [name for name in dict.fromkeys(names) if name in held]
        mishaps = {name: column for name, column in _MISHAPS.items() if column in held}
        self.moments = {name: Moments(len(selection)) for name in names}
        self.counts = {name: np.zeros(len(selection), np.int64) for name in ("runs", *_MISHAPS)}
        self.causes = {name: Counter[str]() for name in names}
        self.only_value_gap_shows = False
        """Whether some policy falls short by `value_gap` but not by `greedy_regret`."""
        columns = set(mishaps.values()).union(*map(causes.columns, names))
        for rows, _, piece in selection.pieces("runs", sorted(columns)):
            for name, moments in self.moments.items():
                moments.add(rows, measured(piece, name))
                self.causes[name] += causes.count(name, rows, piece)
            if {"value_gap", "greedy_regret"} <= self.moments.keys():
                gap, regret = measured(piece, "value_gap"), measured(piece, "greedy_regret")
                self.only_value_gap_shows |= bool(((gap > 1e-9) & (regret <= 1e-9)).any())
            span, rows = slice(rows[0], rows[-1] + 1), rows - rows[0]
            self.counts["runs"][span] += np.bincount(rows)
            for name, column in mishaps.items():
                hit = rows[arrays.numpy(piece[column]) > 0]
                self.counts[name][span] += np.bincount(hit, minlength=rows[-1] + 1)
        self.episodic = np.ones(len(selection), bool)
        if not selection.source.manifest.settings["episodes"]:
            self.episodic = causes.kinds(np.arange(len(selection))) != missing.CONTINUING
        self.counts["looped"] *= self.episodic

    def applies(self, name: str) -> bool:
        """Whether some run has, or should have had, a value of the metric."""
        if name not in self.moments:
            return False
        return bool(self.moments[name].n.any() or self.causes[name].keys() - _EXPECTED)


def summary(selection: Selection, metric: Metric) -> Report:
    """The mean, interval and percentiles of `metric`, beside the online and greedy returns."""
    tally, found = _tally(selection, metric), scores(selection, metric)
    p5, median, p95 = percentiles(found.values, (5, 50, 95))
    moments = tally.moments.get(metric.name) or of_rows(found.values)
    beside = _beside(selection, metric, tally)
    columns = {
        **_estimate(moments, metric),
        **{"median": median, "p5": p5, "p95": p95},
        **{name: tally.moments[name].mean for name in beside},
        **tally.counts,
    }
    hidden = ["runs"] * bool((columns["n"] == columns["runs"]).all())
    if not tally.applies("greedy_return"):
        del columns["looped"]
    return _by_problem(selection, _report(selection, metric, tally, moments, columns, hidden))


def overview(selection: Selection, most: int | None = None) -> Report:
    """What follows a sweep. It has no percentiles, so its memory does not grow with the seeds.

    Of more than `most` settings it keeps only the best few.
    """
    metric = metrics.default(selection.source)
    tally = _tally(selection, metric)
    moments = tally.moments.get(metric.name) or of_rows(scores(selection, metric).values)
    beside = _beside(selection, metric, tally)
    columns = _estimate(moments, metric) | {name: tally.moments[name].mean for name in beside}
    if tally.applies("greedy_return"):
        runs = tally.counts["runs"] * tally.episodic
        columns["looped_share"] = ratio(tally.counts["looped"], runs)
    columns |= {k: v for k, v in tally.counts.items() if k != "looped" or "looped_share" in columns}
    unremarkable = [name for name in ("truncated", "diverged") if not columns[name].any()]
    found = _report(selection, metric, tally, moments, columns, ["runs", "looped", *unremarkable])
    if most is not None and len(found) > most:
        return _top(selection, metric, found, most)
    return _by_problem(selection, found)


def _by_problem(selection: Selection, found: Report) -> Report:
    return found.take(np.concatenate(selection.problems)) if selection.problem_columns else found


def _top(selection: Selection, metric: Metric, found: Report, most: int) -> Report:
    """Means of different problems are not comparable, so there each method keeps its best."""
    merits = np.nan_to_num(metric.sign * found.columns["mean"], nan=-np.inf)
    rows, which = np.argsort(-merits, kind="stable")[:TOP_ROWS], ""
    if len(selection.problems) > 1:
        groups = selection.groups([*selection.problem_columns, "method"])
        rows = np.array([own[merits[own].argmax()] for own in groups[:most]])
        which = ", one for each environment and method,"
    found.notes.append(
        f"These are the {len(rows)} {'highest' if metric.sign > 0 else 'lowest'} means{which} of "
        f"{len(found):,} settings; `fastcliff summary` lists all, "
        "and `fastcliff best` allows for luck."
    )
    return found.take(rows)


def _tally(selection: Selection, metric: Metric) -> _Tally:
    default = metrics.default(selection.source).name
    beside = default, "episodes", "greedy_return", "greedy_regret", *_DISCOUNTED
    return _Tally(selection, [metric.name, *beside])


def _beside(selection: Selection, metric: Metric, tally: _Tally) -> list[str]:
    """The metrics whose means stand beside `metric`."""
    by_steps = not selection.source.manifest.settings["episodes"]
    wanted = [metrics.default(selection.source).name]
    wanted += ["episodes"] * bool(by_steps and tally.episodic.any()) + ["greedy_return"]
    if tally.only_value_gap_shows or not tally.episodic.all():
        wanted += _DISCOUNTED
    return [name for name in wanted if name != metric.name and tally.applies(name)]


def _estimate(moments: Moments, metric: Metric) -> dict[str, Any]:
    low, high = moments.interval(metric.share)
    return {"n": moments.n, "mean": moments.mean, "ci_low": low, "ci_high": high}


def _report(
    selection: Selection,
    metric: Metric,
    tally: _Tally,
    moments: Moments,
    columns: dict[str, Any],
    hidden: list[str],
) -> Report:
    runs, alike = int(tally.counts["runs"].sum()), dict[Any, list[str]]()
    causes = {metric.name: Counter({missing.UNDEFINED: runs - int(moments.n.sum())})} | tally.causes
    for name, counts in causes.items():
        if name != metric.name:
            faults = {cause: count for cause, count in counts.items() if cause not in _EXPECTED}
            counts = Counter(faults if name in columns else {})
        alike.setdefault(tuple((+counts).items()), []).append(name)
    left_out = [
        note
        for counts, names in alike.items()
        for note in report.left_out(" or ".join(names), Counter(dict(counts)), runs, _LEFT_OUT)
    ]
    return Report(
        f"{metric.name}: the mean over seeds, with its 95% interval",
        report.with_axes(selection, np.arange(len(selection)), columns),
        [*selection.leading, *(name for name in columns if name not in hidden)],
        [
            *report.unfinished(selection.source),
            *left_out,
            *report.blind_spots(selection, metric),
            *report.few_seeds(columns["n"]),
            *_sameness(selection, metric, moments, runs),
        ],
    )


def _sameness(selection: Selection, metric: Metric, moments: Moments, runs: int) -> list[str]:
    """Says so if `metric` cannot tell any runs apart, and finds a metric that can."""
    if not 2 <= moments.n.sum() == runs or _varies(moments):
        return []
    preferred = "greedy_value", "greedy_return", *selection.source.manifest.metrics
    others = _Tally(selection, preferred).moments
    better = next((name for name in others if _varies(others[name])), None)
    advice = f"try summary --metric {better}" if better else "so is every other metric"
    return [f"{metric.name} is the same in every run, {np.nanmax(moments.mean):g}; {advice}."]


def _varies(moments: Moments) -> bool:
    means = moments.mean[moments.n > 0]
    return bool((moments.sd > 0).any() or (means != means[:1]).any())
