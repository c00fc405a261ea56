"""Paired comparisons of settings, each with a verdict in words."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastcliff.analysis import report, selectors
from fastcliff.analysis.metrics import Metric
from fastcliff.analysis.report import Report, counted
from fastcliff.analysis.scores import scores
from fastcliff.analysis.selection import Indices, Selection
from fastcliff.analysis.selectors import Selector
from fastcliff.errors import InputError
from fastcliff.stats import ranking
from fastcliff.stats.intervals import wilson
from fastcliff.stats.paired import Paired, holm, paired
from fastcliff.stats.ranking import TOLERATED
from fastcliff.stats.scores import Scores

LEVEL = 0.05
LOPSIDED = 0.001
"""The sign test's p-value from which a verdict mentions the wins, though the means are unclear."""
MOST_PAIRS = 500_000
_UNCLEAR = "no clear difference"
_BETTER = "is better"
_USUALLY = "wins most seeds, but the means are unclear"
_UNRELIABLE = "wins most seeds, but fails more often"
_RELATIONS = {
    _BETTER: "beats",
    _USUALLY: "usually beats",
    _UNRELIABLE: "usually beats, but fails more often than,",
}


def compare(selection: Selection, a: Selector, b: Selector, metric: Metric) -> Report:
    """A against B; with no B, A against every other setting; with neither, all pairs.

    With several problems, each has its own pairs, unless A and B name different ones.
    """
    tuning, trial, entered = choosing_seeds(selection, a, b), None, None
    notes = tuning_note(selection, tuning)
    if tuning:
        places = np.arange(selection.seed_count) if selection.places is None else selection.places
        trial = scores(replace(selection, places=places[:tuning]), metric)
        selection = replace(selection, places=places[tuning:])
        entered = selection.take(np.flatnonzero(selection.mask(a) | selection.mask(b)))
    first, second = _pairs(selection, a, b, trial)
    rows = np.union1d(first, second)
    problems = selection.problem_columns
    if any((selection.codes[c][first] != selection.codes[c][second]).any() for c in problems):
        problems = []
    told = selection.varying_within(problems, selection.leading) if problems else selection.leading
    names = np.array(selection.labels(rows, list(dict.fromkeys([*told, "method"]))), object)
    leading = {column: selection.values(column, first) for column in problems}
    first, second = np.searchsorted(rows, first), np.searchsorted(rows, second)
    compared = selection.take(rows)
    found = scores(compared, metric)
    effect = "such a run loses its seed, and the difference covers only seeds with both values"
    notes += [
        *report.unfinished(selection.source),
        *report.failures(compared, metric, found, effect),
        *report.blind_spots(compared, metric),
        *report.mixed_discounts(entered or compared, metric),
    ]
    sides = leading | {"a": names[first], "b": names[second]}
    return judge(paired(found, first, second), metric, sides, notes, single=b is not None)


def choosing_seeds(selection: Selection, a: Selector, b: Selector) -> int:
    """How many of the lowest seeds choose the settings of A and B; 0 if neither is to be tuned.

    Seeds that chose a setting would flatter it. Folds, as in `best`, would use every seed, but
    their scores depend on each other, which the paired tests do not allow for.
    """
    if a is None or b is None or selection.seed_count < 4:
        return 0
    sides = [selection.matches(a), selection.matches(b)]
    if np.isin(sides[0], sides[1]).any() or any(
        np.ptp(selection.codes["method"][s]) for s in sides
    ):
        return 0
    several = any(len(selection.groups(selection.problem_columns, s)) < len(s) for s in sides)
    return several * (selection.seed_count // 2)


def tuning_note(selection: Selection, choosing: int) -> list[str]:
    return [
        f"Each side is at its best setting on the lowest {choosing:,} seeds. Only the other "
        f"{selection.seed_count - choosing:,} are compared, so that choosing flatters neither."
    ] * bool(choosing)


def judge(
    found: Paired, metric: Metric, sides: dict[str, Any], notes: list[str], single: bool
) -> Report:
    """The report on pairs that the columns `sides` name. A `single` pair gets a sentence."""
    single &= len(found.n) == 1
    columns = sides | _statistics(found, correct=not single)
    columns["verdict"] = _verdicts(found, metric, columns.get("p_holm", columns["p_value"]))
    notes = [*notes, *report.few_seeds(found.n)]
    title = f"{metric.name}: A minus B, paired by seed{metric.direction}"
    brief = [name for name in columns if name != "test" or found.by_sign.any()]
    if not single:
        title += f"; verdicts use Holm's correction for {counted(len(found.n), 'pair')}"
        return Report(title, columns, brief, notes)
    (row,) = Report(title, columns, brief).rows()
    columns["verdict"] = [_sentence(row, metric)]
    return Report(title, columns, brief[:-1], notes, columns["verdict"])


def pairs_among(rows: Indices, a: int | None = None) -> tuple[Indices, Indices]:
    """`a` with each other one of `rows`; with no `a`, every two of them."""
    if a is not None:
        return np.full(np.sum(rows != a), a), rows[rows != a]
    upper = np.triu_indices(len(rows), 1)
    return rows[upper[0]], rows[upper[1]]


def check_sides(selection: Selection, a: Selector, b: Selector, sizes: list[int]) -> None:
    """Refuse sides that make no pairs, or too many among groups of these `sizes`."""
    if any(column == "seed" for s in (a, b) for column, _ in selectors.clauses(selection.grid, s)):
        raise InputError("A and B are paired by seed, so they name none; use --where seed=0-99")
    if a is None and b is not None:
        raise InputError("B is given without A")
    if b is None and max(sizes) < 2:
        raise InputError(f"there is only one setting, {selection.labels()[0]}; a pair needs two")
    if a is None and (count := sum(size * (size - 1) // 2 for size in sizes)) > MOST_PAIRS:
        raise InputError(
            f"{count:,} pairs pass the limit of {MOST_PAIRS:,}; name A, or narrow with --where"
        )


def _pairs(
    selection: Selection, a: Selector, b: Selector, trial: Scores | None
) -> tuple[Indices, Indices]:
    """The scores of a `trial` choose among a side's settings on one problem."""

    def side(selector: Selector, rows: Indices) -> int:
        if trial is None or len(selection.groups(selection.problem_columns, rows)) > 1:
            return selection.only(selector, rows)
        return int(rows[ranking.order(trial.take(rows))[0]])

    groups = selection.problems
    if len(groups) == len(selection):
        groups = [np.arange(len(selection))]
    check_sides(selection, a, b, [len(rows) for rows in groups])
    in_a, in_b = selection.matches(a), selection.matches(b)
    if b is not None and not any(np.isin(g, in_a).any() and np.isin(g, in_b).any() for g in groups):
        groups = [np.arange(len(selection))]
    pairs = []
    for rows in groups:
        own_a, own_b = np.intersect1d(rows, in_a), np.intersect1d(rows, in_b)
        if len(own_a) and len(own_b):
            first = None if a is None else side(a, own_a)
            others = rows if b is None else np.array([side(b, own_b)])
            if b is not None and first == others[0]:
                raise InputError(f"A and B are the same setting, {selection.labels(others)[0]}")
            pairs.append(pairs_among(others, first))
    firsts, seconds = map(np.concatenate, zip(*pairs, strict=True))
    if not len(firsts):
        raise InputError(f"no other setting ran on the problem of {a}; name B")
    return firsts, seconds


def _statistics(found: Paired, correct: bool) -> dict[str, Any]:
    (low, high), p_values = found.interval, found.p_value
    return {
        **{"n": found.n, "difference": found.difference, "ci_low": low, "ci_high": high},
        **{"test": np.where(found.by_sign, "sign", "t"), "p_value": p_values},
        **({"p_holm": holm(p_values)} if correct else {}),
        **{"wins": found.wins, "ties": found.ties, "losses": found.losses},
        "wilson_low": wilson(found.wins, found.wins + found.losses)[0],
    }


def _verdicts(found: Paired, metric: Metric, p_values: Any) -> Any:
    """A few disasters can leave the means unclear although one side wins nearly every seed."""
    seeds, by_wins = found.wins + found.ties + found.losses, np.sign(found.wins - found.losses)
    lead = np.where(found.by_sign, by_wins, np.sign(metric.sign * found.difference))
    clear = p_values < LEVEL
    lopsided = (holm(found.sign_p_value) < LOPSIDED) & (by_wins == lead)
    unreliable = lead * (found.only_a_failed - found.only_b_failed) > TOLERATED * seeds
    claim = np.select([unreliable, ~clear], [_UNRELIABLE, _USUALLY], _BETTER)
    cases = {
        "no shared seed": seeds == 0,
        "tied in every seed": seeds == found.ties,
        _UNCLEAR: ~(clear | lopsided),
    }
    return np.select(list(cases.values()), list(cases), np.where(lead > 0, "A ", "B ") + claim)


def _sentence(row: dict[str, Any], metric: Metric) -> str:
    """The verdict on one pair, with its evidence."""
    a, b, verdict = row["a"], row["b"], row["verdict"]
    seeds = row["wins"] + row["ties"] + row["losses"]
    if not seeds:
        return f"{a} and {b} have no finished seed in common."
    if seeds == row["ties"]:
        return f"{a} and {b} are tied on {metric.name} in every seed."
    flip = verdict.startswith("B ")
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
    relation = "is not clearly different from" if verdict == _UNCLEAR else _RELATIONS[verdict[2:]]
    text = f"{a} {relation} {b} on {metric.name}: {'; '.join(evidence)}; {row['test']} test p {p}."
    return text + " A few extreme runs leave the means unclear." * verdict.endswith(_USUALLY)
