"""Tabulates a user's step function: with checks, limits and progress, and only once."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from typing import Any

from fastcliff.envs import kept
from fastcliff.envs.explore import Search
from fastcliff.envs.listing import name_of
from fastcliff.envs.mdp import MDP
from fastcliff.envs.purity import Watch, check_repeatable
from fastcliff.errors import InputError

OPENING = 16
"""How many states are explored even if the table is kept. Their outcomes are part of its key."""
SLOW_SECONDS, LARGE_STATES = 0.5, 5_000
"""A table is kept on disk if it took this long, or has this many states."""
REPORT_SECONDS = 2
LONGEST_STATE, DEEPEST_STATE = 100_000, 500
"""In characters, and in levels of brackets."""


def from_step(
    step: Callable[..., Any], start: Any, actions: Any, max_states: int, cache: bool
) -> MDP:
    code = kept.fingerprint((step, start, actions, max_states)) if cache else None
    watch = Watch()
    with watch.listening():
        Search(step, start, actions).advance()  # Its first call may import and seed what it likes.
    watch.restart()
    began = time.monotonic()
    try:
        with watch.listening():
            search = Search(step, start, actions)
            while search.explored < OPENING and not search.finished:
                _advance(search)
        watch.check()
        file = kept.file_for(code, search) if code and not watch.read_files else None
        if file and (found := kept.load(file)):
            return found
        _finish(search, watch, max_states)
    except InputError:
        watch.check()  # Hidden draws would be the cause.
        raise
    if any(search.starts(start) != search.start for _ in range(20 * callable(start))):
        raise InputError("start gave two different results; draw only from its argument, rng")
    mdp = search.mdp(description=f"a step function with {len(search.numbers):,} states")
    slow = time.monotonic() - began > SLOW_SECONDS or mdp.n_states >= LARGE_STATES
    check_repeatable(search)
    if file and slow and not watch.read_files:
        kept.save(file, mdp)
    return mdp


def _finish(search: Search, watch: Watch, max_states: int) -> None:
    checked = reported = time.monotonic()
    while not search.finished and len(search.numbers) <= max_states:
        began = time.monotonic()
        with watch.listening():
            while not search.finished and time.monotonic() - began < 0.05:
                _advance(search)
                if len(search.numbers) > max_states:
                    break
        if (now := time.monotonic()) - checked > 0.5:
            watch.check()
            checked = now
        if now - reported > REPORT_SECONDS:
            logging.getLogger("fastcliff").info(
                f"Tabulating: {search.explored:,} of the {len(search.queue):,} states found so far."
            )
            reported = now
    watch.check()
    if len(search.numbers) > max_states:
        raise InputError(
            f"it reaches over {max_states:,} states, such as {name_of(search.queue[-1])}; bound "
            "whatever grows in the state, raise max_states, or write the problem as a simulator"
        )


def _advance(search: Search) -> None:
    """Explore a few states. Ones that grow would fill the memory before they became too many."""
    search.advance(1 if search.explored < 1000 else 16)
    with suppress(RecursionError, ValueError):
        text = repr(search.queue[-1])
        if len(text) <= LONGEST_STATE and not _is_too_deep(text):
            return
    raise InputError(
        f"its states grow without bound, past {LONGEST_STATE:,} characters or {DEEPEST_STATE} "
        "levels; keep only what decides the future in the state, and no history"
    )


def _is_too_deep(text: str) -> bool:
    """How deep `repr` itself can go depends on the version of Python."""
    depths = accumulate((character == "(") - (character == ")") for character in text)
    return text.count("(") > DEEPEST_STATE and max(depths) > DEEPEST_STATE
