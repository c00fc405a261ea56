"""Conclusions across problems, after Agarwal et al. (2021) and Patterson et al. (2024).

Raw scores of different problems are never averaged. Each is first normalised, to 0 for the
uniformly random policy and 1 for the optimum. A *candidate* is one setting of a method, run on
every problem.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastcliff.analysis import best, compare, environments, report
from fastcliff.analysis.metrics import Metric, held
from fastcliff.analysis.reference import SCALABLE, References
from fastcliff.analysis.report import Report, counted
from fastcliff.analysis.scores import scores
from fastcliff.analysis.selection import Indices, Selection
from fastcliff.analysis.selectors import Selector, listing
from fastcliff.errors import InputError
from fastcliff.stats import ranking
from fastcliff.stats.moments import Floats, of_rows
from fastcliff.stats.paired import paired
from fastcliff.stats.robust import interquartile_shares
from fastcliff.stats.scores import Scores

SCALE = "0 is the uniformly random policy and 1 the optimum"


@dataclass(frozen=True)
class Candidates:
    selection: Selection
    metric: Metric
    rows: Indices
    """[candidates, problems]"""
    values: Floats
    """[candidates, problems, seeds], normalised. NaN for a run that is not there yet."""
    notes: list[str]

    @classmethod
    def of(cls, selection: Selection, metric: Metric) -> "Candidates":
        if metric.base not in SCALABLE:
            raise InputError(
                f"{metric.name} has no optimum to normalise by; choose from {', '.join(SCALABLE)}"
            )
        found, scale = scores(selection, metric), References(selection).scale(metric)
        known = np.isfinite(scale.optimum).sum(axis=1) > 0
        problems = [rows for rows in selection.problems if known[rows].all()]
        if not problems:
            raise InputError(f"no environment here has a known optimum of {metric.name}")
        values = scale.normalise(found.values)
        for rows in problems:
            floor = np.fmin.reduce(values[rows], axis=None, initial=0)
            values[rows] = np.where(found.failed[rows], floor, values[rows])
        table, left = _by_candidate(selection, problems)
        unscaled = [selection.setting(r[0]) for r in selection.problems if not known[r].all()]
        effect = "each scores 0, or as the worst run if that is lower"
        omitted = {
            f"with no known optimum of {metric.name} above a random policy's": [
                *map(environments.name, unscaled)
            ],
            "with no setting that ran on every environment": left,
        }
        notes = [f"Left out, {why}: {listing(names)}." for why, names in omitted.items() if names]
        if (
            unscaled
            and metric.name.endswith("_return")
            and "greedy_value" in held(selection.source)
        ):
            notes.append("Where only the discount makes speed matter, use --metric greedy_value.")
        notes += report.failures(selection, metric, found, effect)
        return cls(selection, metric, table, values[table], notes)

    @cached_property
    def shares(self) -> Scores:
        """By candidate and seed. A row's mean is the interquartile mean of the candidate's runs."""
        return _complete(interquartile_shares(self.values))

    @cached_property
    def by_method(self) -> list[Indices]:
        methods = self.selection.codes["method"][self.rows[:, 0]]
        return [np.flatnonzero(methods == code) for code in np.unique(methods)]

    @property
    def winners(self) -> list[int]:
        """Each method's candidate with the highest interquartile mean."""
        return [int(own[ranking.order(self.shares.take(own))[0]]) for own in self.by_method]

    @cached_property
    def means(self) -> Scores:
        """By candidate and seed, the mean over the problems."""
        return _complete(self.values.mean(axis=1))


def _complete(values: Floats) -> Scores:
    return Scores(values, np.zeros(values.shape, bool))


def _by_candidate(selection: Selection, problems: list[Indices]) -> tuple[Indices, list[str]]:
    """The rows of each candidate, and the methods that have none.

    An axis that has one value on each problem, as γ does by default, belongs to the problem.
    """
    order, table, left = np.concatenate(problems), [], []
    for rows in selection.groups(["method"], order):
        candidates = selection.groups(selection.take(rows).tunable, rows)
        whole = [own for own in candidates if len(own) == len(problems)]
        table += whole
        left += [] if whole else selection.values("method", rows[:1])
    if not table:
        raise InputError("no setting ran on every environment; choose some with --where env=...")
    return np.array(table), left


def best_overall(selection: Selection, metric: Metric, contenders: bool = False) -> Report:
    """The one setting of each method that does best on all the problems together."""
    found, contests = Candidates.of(selection, metric), []
    firsts, normalised = found.rows[:, 0], metric._replace(name=f"normalised {metric.name}", sign=1)
    for own in found.by_method:
        name = f"{selection.values('method', firsts[own[:1]])[0]} overall"
        contests.append(
            best.contest(selection, name, firsts[own], found.shares.take(own), normalised)
        )
    rows, columns, brief = best.tabulate(contests, contenders)
    by_row = dict(zip(firsts, of_rows(found.means.values).mean, strict=True))
    axes = {column: selection.values(column, rows) for column in ("method", *selection.tunable)}
    columns = {"iqm" if key == "mean" else key: cells for key, cells in columns.items()}
    return Report(
        f"Over {counted(found.rows.shape[1], 'environment')}, with one setting for all: the "
        f"interquartile mean of {normalised.name}, where {SCALE}.",
        axes | columns | {"mean": np.array([by_row[row] for row in rows])},
        [*axes, *("iqm" if key == "mean" else key for key in brief), "mean"],
        [*report.unfinished(selection.source), *found.notes, *report.few_seeds(columns["n"])],
        [*best.no_ranking(selection), *(line for each in contests for line in each.conclusions)],
    )


def compare_overall(selection: Selection, a: Selector, b: Selector, metric: Metric) -> Report:
    """As `compare`, on each seed's mean normalised score over the problems."""
    found = Candidates.of(selection, metric)
    firsts, everyone = found.rows[:, 0], np.arange(len(found.rows))
    compare.check_sides(selection, a, b, [len(firsts)])
    tuning = compare.choosing_seeds(selection, a, b)
    trial = replace(found, values=found.values[..., :tuning])
    found = replace(found, values=found.values[..., tuning:])

    def side(selector: Selector) -> int:
        matching = everyone[selection.mask(selector)[found.rows].all(axis=1)]
        if not len(matching):
            raise InputError(f"{selector} matches no setting that ran on every environment")
        if tuning:
            return int(matching[ranking.order(trial.shares.take(matching))[0]])
        return int(np.flatnonzero(firsts == selection.only(selector, firsts[matching]))[0])

    others = everyone if b is None else np.array([side(b)])
    first, second = compare.pairs_among(others, None if a is None else side(a))
    if not len(first):
        raise InputError("A and B are the same setting")
    names = np.array(selection.labels(firsts, ["method", *selection.tunable]), object)
    name = f"normalised {metric.name}, averaged over {counted(found.rows.shape[1], 'environment')}"
    return compare.judge(
        paired(found.means, first, second),
        Metric(name, name, 1),
        {"a": names[first], "b": names[second]},
        [
            *compare.tuning_note(selection, tuning),
            *report.unfinished(selection.source),
            *found.notes,
        ],
        single=b is not None,
    )
