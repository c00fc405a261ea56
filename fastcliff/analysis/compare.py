"""Paired comparisons of settings, each with a verdict in words."""

from typing import Any

import numpy as np

from fastcliff.analysis import report, selectors
from fastcliff.analysis.metrics import Metric
from fastcliff.analysis.report import Report, counted
from fastcliff.analysis.selection import Indices, Selection
from fastcliff.analysis.selectors import Selector
from fastcliff.errors import InputError
from fastcliff.stats.intervals import mean_interval, wilson
from fastcliff.stats.paired import Paired, holm, paired

LEVEL = 0.05
MOST_PAIRS = 500_000


def compare(selection: Selection, a: Selector, b: Selector, metric: Metric) -> Report:
    """A against B; with no B, A against every other setting; with neither, all pairs."""
    first, second = _pairs(selection, a, b)
    rows = np.union1d(first, second)
    names = np.array(selection.labels(rows), object)
    first, second = np.searchsorted(rows, first), np.searchsorted(rows, second)
    compared = selection.take(rows)
    scores = compared.scores(metric)
    found = paired(scores, first, second)
    columns = {"a": names[first], "b": names[second], **_statistics(found, correct=b is None)}
    columns["verdict"] = _verdicts(found, metric, columns.get("p_holm", columns["p_value"]))
    effect = "such a run loses its seed, and the difference covers only seeds with both values"
    notes = [
        *report.unfinished(selection.source),
        *report.failures(compared, metric.name, scores, effect),
        *report.few_seeds(found.n),
    ]
    title = f"{metric.name}: A minus B, paired by seed" + "; less is better" * (metric.sign < 0)
    brief = [name for name in columns if name != "test" or found.by_sign.any()]
    if b is None:
        title += f"; verdicts use Holm's correction for {counted(len(first), 'pair')}"
        return Report(title, columns, brief, notes)
    (row,) = Report(title, columns, brief).rows()
    columns["verdict"] = [_sentence(row, metric)]
    return Report(title, columns, brief[:-1], notes, columns["verdict"])


def _pairs(selection: Selection, a: Selector, b: Selector) -> tuple[Indices, Indices]:
    if any(axis.column == "seed" for s in (a, b) for axis, _ in selectors.clauses(s)):
        raise InputError("A and B are paired by seed, so they name none; use --where seed=0-99")
    if a is None and b is not None:
        raise InputError("B is given without A")
    if a is not None and b is not None:
        first, second = selection.only(a), selection.only(b)
        if first == second:
            raise InputError(f"A and B are the same setting, {selection.labels([first])[0]}")
        return np.array([first]), np.array([second])
    if len(selection) < 2:
        raise InputError(f"there is only one setting, {selection.labels()[0]}; a pair needs two")
    if a is not None:
        others = np.delete(np.arange(len(selection)), first := selection.only(a))
        return np.full(len(others), first), others
    if (count := len(selection) * (len(selection) - 1) // 2) > MOST_PAIRS:
        raise InputError(
            f"{count:,} pairs pass the limit of {MOST_PAIRS:,}; name A, or narrow with --where"
        )
    upper = np.triu_indices(len(selection), 1)
    return upper[0], upper[1]


def _statistics(found: Paired, correct: bool) -> dict[str, Any]:
    low, high = mean_interval(found.difference, found.sd, found.n)
    p_values = found.p_value
    return {
        **{"n": found.n, "difference": found.difference, "ci_low": low, "ci_high": high},
        **{"test": np.where(found.by_sign, "sign", "t"), "p_value": p_values},
        **({"p_holm": holm(p_values)} if correct else {}),
        **{"wins": found.wins, "ties": found.ties, "losses": found.losses},
        "wilson_low": wilson(found.wins, found.wins + found.losses)[0],
    }


def _verdicts(found: Paired, metric: Metric, p_values: Any) -> Any:
    lead = np.where(found.by_sign, found.wins - found.losses, metric.sign * found.difference)
    cases = {
        "no shared seed": found.wins + found.ties + found.losses == 0,
        "tied in every seed": found.wins + found.losses == 0,
        "no clear difference": p_values >= LEVEL,
        "A is better": lead > 0,
    }
    return np.select(list(cases.values()), list(cases), "B is better")


def _sentence(row: dict[str, Any], metric: Metric) -> str:
    """The verdict on one pair, with its evidence."""
    a, b, verdict = row["a"], row["b"], row["verdict"]
    seeds = row["wins"] + row["ties"] + row["losses"]
    if not seeds:
        return f"{a} and {b} have no finished seed in common."
    if seeds == row["ties"]:
        return f"{a} and {b} are tied on {metric.name} in every seed."
    flip = verdict == "B is better"
    a, b, wins, losses = (
        (b, a, row["losses"], row["wins"]) if flip else (a, b, row["wins"], row["losses"])
    )
    gap, *ends = ((-1) ** flip * row[key] + 0.0 for key in ("difference", "ci_low", "ci_high"))
    evidence = [f"it wins {wins:,} and loses {losses:,} of {counted(seeds, 'seed')}"]
    if row["n"]:
        interval = " (95% interval {:.4g} to {:.4g})".format(*sorted(ends)) * (row["n"] > 1)
        scope = f" in the {row['n']:,} where both have a value" * (row["n"] < seeds)
        evidence.append(f"the difference is {gap:+.4g}{interval}{scope}")
    p = f"= {row['p_value']:.2g}" if row["p_value"] >= 1e-4 else "< 0.0001"
    relation = "is not clearly different from" if verdict == "no clear difference" else "beats"
    return f"{a} {relation} {b} on {metric.name}: {'; '.join(evidence)}; {row['test']} test p {p}."
