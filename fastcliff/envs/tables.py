"""Builds an MDP from a table of transitions: a dictionary `P`, a data frame or a file."""

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fastcliff.envs import sheets
from fastcliff.envs.checks import SLACK, numeric
from fastcliff.envs.listing import Listing, name_of, to_mdp
from fastcliff.envs.mdp import MDP
from fastcliff.envs.options import GAMMA
from fastcliff.errors import InputError
from fastcliff.spec.options import Option

OPTIONS = (Option("start", "The first state.", sheets.label), GAMMA)


def from_table(table: Any, start: Any = None, **fields: Any) -> MDP:
    if not isinstance(table, str | os.PathLike):
        return _build(table, start, fields)
    path = Path(table)
    try:
        return _build(sheets.read_file(path), start, {"name": path.stem} | fields)
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from None


def _build(table: Any, start: Any, fields: dict[str, Any]) -> MDP:
    if isinstance(table, Mapping | list | tuple):
        listing = _from_dictionary(table)
    elif hasattr(table, "columns") and hasattr(table, "index"):
        listing = _from_sheet(sheets.Sheet(table))
    else:
        raise InputError(
            "a table is a dictionary P, a pandas DataFrame, or the path of a CSV or Parquet file, "
            f"not {type(table).__name__}"
        )
    listing = _with_ends(listing)
    listing.start = _start(listing, start)
    where = name_of(listing.states[next(iter(listing.start))]) if len(listing.start) == 1 else None
    rules = f"a table of {len(listing.states):,} states and {len(listing.actions):,} actions"
    return to_mdp(listing, description=rules + f"; start {where}" * bool(where), **fields)


def _from_sheet(sheet: sheets.Sheet) -> Listing:
    states: dict[Hashable, int] = {}
    actions: dict[Hashable, int] = {}
    state, following = sheet.labels("state", states), sheet.labels("next_state", states)
    action = sheet.labels("action", actions)
    chance = sheet.numbers("probability") if "probability" in sheet.columns else np.ones(len(sheet))
    done = sheet.flags("done") if "done" in sheet.columns else np.zeros(len(sheet))
    reward = sheet.numbers("reward")
    return Listing([*states], [*actions], state, action, following, chance, reward, done, {})


def _items(entries: Any) -> Iterable[tuple[Hashable, Any]]:
    return entries.items() if isinstance(entries, Mapping) else enumerate(entries or ())


def _from_dictionary(table: Any) -> Listing:
    states = {state: number for number, (state, _) in enumerate(_items(table))}
    actions: dict[Hashable, int] = {}
    rows = []
    for state, row in _items(table):
        try:
            for action, outcomes in _items(row):
                column = actions.setdefault(action, len(actions))
                for chance, following, reward, done in outcomes or ():
                    there = states.setdefault(following, len(states))
                    rows.append((states[state], column, there, chance, reward, done))
        except (TypeError, ValueError):
            raise InputError(
                f"P[{name_of(state)}] must give each action a list of (probability, next state, "
                "reward, done)"
            ) from None
    if not rows:
        raise InputError("P lists no transition")
    columns = numeric("P's probabilities and rewards", rows).T.astype(float)
    state_, action_, next_ = columns[:3].astype(np.int64)
    return Listing(
        [*states], [*actions], state_, action_, next_, columns[3], columns[4], columns[5], {}
    )


def _with_ends(listing: Listing) -> Listing:
    """Without the rows of terminal states: those that no action leaves and that pay nothing.

    Where the table marks transitions as done, it must mark each one into such a state.
    """
    count, possible = len(listing.states), listing.probability != 0
    lively = ((listing.next_state != listing.state) | (listing.reward != 0)) & possible
    pairs = np.unique(listing.state * len(listing.actions) + listing.action, return_inverse=True)[1]
    lively |= ~(abs(np.bincount(pairs, listing.probability) - 1) <= SLACK)[pairs]
    ends = np.bincount(listing.state[lively], minlength=count) == 0
    unmarked = possible & (listing.terminated == 0) & ~ends[listing.state]
    unlisted = np.bincount(listing.state, minlength=count) == 0
    if listing.terminated.any() and (lost := unmarked & unlisted[listing.next_state]).any():
        name = name_of(listing.states[listing.next_state[lost.argmax()]])
        raise InputError(
            f"state {name} has no transitions of its own, but one into it is not done; check its "
            "spelling, or mark that transition as done"
        )
    kept = ~ends[listing.state] & (listing.reward != -np.inf)
    names = "state", "action", "next_state", "probability", "reward", "terminated"
    return replace(listing, **{name: getattr(listing, name)[kept] for name in names})


def _start(listing: Listing, start: Any) -> dict[int, float]:
    numbers = {state: number for number, state in enumerate(listing.states)}
    if start is None:
        return {_default_start(listing, numbers): 1.0}
    found = {}
    for state, chance in start.items() if isinstance(start, Mapping) else [(start, 1.0)]:
        try:
            number = numbers.get(state, numbers.get(sheets.label(state)))
            share = float(chance)
        except (TypeError, ValueError):
            raise InputError(
                "start is a state, or a dictionary of states and their probabilities"
            ) from None
        if number is None:
            raise InputError(f"the start {name_of(state)} is not among the table's states")
        found[number] = share
    return found


def _default_start(listing: Listing, numbers: dict[Any, int]) -> int:
    """The lowest of numbered states; or else the one called start, or the one never entered."""
    if all(isinstance(state, int | np.integer) for state in numbers):
        return numbers[min(numbers)]
    named = [number for state, number in numbers.items() if str(state).lower() == "start"]
    entered = listing.next_state[listing.next_state != listing.state]
    if len(found := named or np.setdiff1d(listing.state, entered).tolist()) == 1:
        return found[0]
    example = name_of(listing.states[0]).replace(
        " ", "" if isinstance(listing.states[0], tuple) else " "
    )
    raise InputError(
        f"nothing says where episodes start; give start=, or --env-option 'start={example}'"
    )
