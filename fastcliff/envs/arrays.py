"""Turns a user's dense or sparse arrays into lists of outcomes."""

from typing import Any, NamedTuple

import numpy as np

from fastcliff.envs.checks import SLACK, check_size, numeric, offsets_of, typed
from fastcliff.errors import InputError


class _Entries(NamedTuple):
    """The transitions that are not zero, sorted by cell and next state."""

    states: int
    actions: int
    cell: np.ndarray
    target: np.ndarray
    probability: np.ndarray


def outcomes(
    transitions: Any, rewards: Any, start: Any, terminal: Any, legal: Any, noise: Any
) -> dict[str, Any]:
    """The arrays of an MDP, from the arguments of its constructor. None is shared with them."""
    entries = _entries(transitions)
    legal = _legal(legal, (entries.states, entries.actions))
    ends = _terminal(terminal, entries.states)
    entries = _only(entries, (legal & ~ends[:, None]).ravel())
    paid = {"reward": _per_outcome("rewards", rewards, entries)}
    if noise is not None:
        paid["noise"] = _per_outcome("noise", noise, entries)
    if terminal is None:
        ends = _absorbing(entries, list(paid.values()))
    legal[ends & ~legal.any(axis=1), 0] = True
    return _close(entries, paid, legal, ends) | {"start": _start(start, entries.states)}


def _is_sparse(raw: Any) -> bool:
    listed = isinstance(raw, list | tuple) and len(raw) > 0
    return hasattr(raw[0] if listed else raw, "tocsr")


def _stacked(label: str, raw: Any) -> Any:
    """Sparse input as one new CSR array of floats, with a row per cell and no repeated entries."""
    from scipy import sparse

    if isinstance(raw, list | tuple):
        states = raw[0].shape[0]
        if any(np.shape(matrix) != (states, states) for matrix in raw):
            raise InputError(f"{label} as a list needs one sparse [S, S] matrix for each action")
        check_size(states * len(raw), "state-action pairs")
        rows = np.arange(states * len(raw)).reshape(-1, states).T.ravel()
        raw = sparse.vstack([sparse.csr_array(matrix) for matrix in raw], format="csr")[rows]
    elif raw.ndim == 3 and raw.shape[0] == raw.shape[2]:
        raw = raw.reshape((-1, raw.shape[2]))
    if raw.ndim != 2 or raw.dtype.kind not in "biuf":
        raise InputError(f"sparse {label} must be a real matrix of shape [S * A, S]")
    check_size(raw.shape[0], "state-action pairs")
    matrix = sparse.csr_array(raw, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _entries(transitions: Any) -> _Entries:
    if _is_sparse(transitions):
        matrix = _stacked("transitions", transitions)
        rows, states = matrix.shape
        if not rows or not states or rows % states:
            raise InputError(f"sparse transitions must have shape [S * A, S], not {matrix.shape}")
        cell = np.repeat(np.arange(rows, dtype=np.int32), np.diff(matrix.indptr))
        return _Entries(states, rows // states, cell, matrix.indices, matrix.data)
    dense = numeric("transitions", transitions)
    if dense.ndim != 3 or dense.shape[0] != dense.shape[2] or not dense.size:
        by_action = dense.ndim == 3 and dense.shape[1] == dense.shape[2]
        hint = "; for [A, S, S], pass transitions.transpose(1, 0, 2)" if by_action else ""
        raise InputError(f"transitions must have shape [S, A, S], not {dense.shape}{hint}")
    states, actions, _ = dense.shape
    listed = isinstance(transitions, list | tuple) and isinstance(transitions[0], np.ndarray)
    if listed and states == actions > 1:
        raise InputError(
            "transitions as a list of square arrays could be by state or by action; "
            "stack them into one array [S, A, S]"
        )
    state, action, target = where = np.nonzero(dense)
    return _Entries(states, actions, state * actions + action, target, dense[where].astype(float))


def _only(entries: _Entries, wanted: np.ndarray) -> _Entries:
    kept = wanted[entries.cell]
    return entries if kept.all() else _Entries(*entries[:2], *(a[kept] for a in entries[2:]))


def _legal(raw: Any, shape: tuple[int, int]) -> np.ndarray:
    legal = np.ones(shape, bool) if raw is None else typed("legal", raw, np.bool_).copy()
    if legal.shape != shape:
        raise InputError(f"legal must have shape [S, A], here {shape}, not {legal.shape}")
    return legal


def _terminal(raw: Any, states: int) -> np.ndarray:
    ends = np.zeros(states, bool)
    given = numeric("terminal", [] if raw is None else list(raw) if type(raw) is set else raw)
    if given.shape == (states,) and np.isin(given, (0, 1)).all():
        return given.astype(bool)
    if given.dtype == bool or given.ndim > 1:
        raise InputError(f"terminal must be a list of states, or a mask of length {states}")
    ends[_state_numbers("terminal", given, states)] = True
    return ends


def _state_numbers(label: str, raw: np.ndarray, states: int) -> np.ndarray:
    numbers = typed(label, raw, np.int64).ravel()
    if (outside := numbers[(numbers < 0) | (numbers >= states)]).size:
        raise InputError(f"{label} state {outside[0]} is not among the states 0 to {states - 1}")
    return numbers


def _start(raw: Any, states: int) -> np.ndarray:
    given = numeric("start", raw)
    if given.ndim == 0:
        return np.bincount(_state_numbers("start", given, states), minlength=states).astype(float)
    if given.shape != (states,):
        raise InputError(f"start must be one state, or a probability for each of {states} states")
    return given / _rounding(given.sum(dtype=float))


def _rounding(sums: Any) -> np.ndarray:
    """The divisors that repair sums rounded in single precision, and leave all others alone."""
    return np.where((abs(sums - 1) > 1e-12) & (abs(sums - 1) <= SLACK), sums, np.float64(1))


def _per_outcome(label: str, raw: Any, entries: _Entries) -> np.ndarray:
    states, actions, cell, target, _ = entries
    if _is_sparse(raw):
        matrix = _stacked(label, raw)
        if matrix.shape == (states * actions, states):
            return matrix[cell, target] if cell.size else np.zeros(0)
        raw = matrix.toarray() if matrix.shape == (states, actions) else None
        if raw is None:
            raise InputError(f"sparse {label} must have shape [S * A, S], not {matrix.shape}")
    table = numeric(label, raw)
    if table.shape in ((), (states, actions), (states * actions,)):
        return np.broadcast_to(table.ravel(), states * actions)[cell].astype(float, copy=False)
    if table.shape == (states, actions, states):
        return table[cell // actions, cell % actions, target].astype(float, copy=False)
    raise InputError(
        f"{label} must have shape [S, A] or [S, A, S], here {(states, actions)} or "
        f"{(states, actions, states)}, not {table.shape}"
    )


def _absorbing(entries: _Entries, payments: list[np.ndarray]) -> np.ndarray:
    state = entries.cell // entries.actions
    lively = (entries.target != state) | ~(abs(entries.probability - 1) <= SLACK)
    for payment in payments:
        lively |= payment != 0
    ends = np.zeros(entries.states, bool)
    ends[state] = True
    ends[state[lively]] = False
    return ends


def _close(
    entries: _Entries, paid: dict[str, np.ndarray], legal: np.ndarray, ends: np.ndarray
) -> dict[str, Any]:
    """List the outcomes. A terminal state's actions stay put, end the episode and earn nothing."""
    _, actions, cell, target, probability = entries
    counts = np.bincount(cell, minlength=legal.size)
    probability /= _rounding(np.bincount(cell, probability, legal.size))[cell]
    idle = np.flatnonzero((legal & ends[:, None]).ravel() & (counts == 0))
    places = np.searchsorted(cell, idle)
    counts[idle] = 1
    target = np.insert(target, places, idle // actions)
    return {key: np.insert(values, places, 0) for key, values in paid.items()} | {
        "offsets": offsets_of(counts),
        "next_state": target,
        "probability": np.insert(probability, places, 1),
        "terminated": ends[target],
        "legal": legal,
    }
