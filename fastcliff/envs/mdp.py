"""The one form that every environment takes."""

import hashlib
import io
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np

from fastcliff.envs import archive, arrays, checks, labels, matrices
from fastcliff.envs.gridmap import GridMap
from fastcliff.errors import InputError, unknown
from fastcliff.spec.options import Option
from fastcliff.spec.values import Whole

if TYPE_CHECKING:
    from pandas import DataFrame


class MDP:
    """A finite Markov decision process with S states and A actions. It never changes.

    Args:
        transitions: The probability of each next state, as a dense array `[S, A, S]` or
            `[A, S, S]`; a SciPy sparse matrix `[S * A, S]` whose row is `state * A + action`; or a
            list of A sparse matrices `[S, S]`. A row of None marks an illegal action.
        rewards: One number, a reward per state `[S]`, an array `[S, A]`, or a reward per
            transition, in any of the forms that `transitions` takes. Minus infinity marks an
            illegal action.
        layout: "SAS" or "ASS", the order of the axes, where the shape cannot tell.
        s_indices, a_indices: The state and action of each row, for transitions `[pairs, S]` and
            rewards `[pairs]` that list only the legal pairs.
        start: The first state, or a probability for each state. By default, state 0.
        terminal: The states that end an episode, as numbers or a Boolean mask. By default, those
            with no transitions, and those that no action leaves and in which nothing is earned.
        terminal_pays: Whether a terminal state's own reward is paid, on one last step. It is, for
            rewards per state. Otherwise this must be said if any such state has a reward.
        legal: A Boolean mask `[S, A]` of the actions that each state offers. By default, all.
        noise: The standard deviation of Gaussian noise on the rewards, shaped like `rewards`.
        time_limit: The number of steps after which an episode is cut off.
        gamma: The discount to use where none is given.
        name: What results call this environment.

    The outcomes of cell `state * A + action` are the items `offsets[cell]:offsets[cell + 1]` of
    `next_state`, `probability`, `reward`, `terminated` and `noise`. All arrays are read-only.
    """

    name: str
    description: str
    """The rules in one line, ending with the time limit."""
    offsets: np.ndarray
    """int64[S * A + 1]"""
    next_state: np.ndarray
    """int32[outcomes]"""
    probability: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    noise: np.ndarray | None
    start: np.ndarray
    """float64[S]"""
    legal: np.ndarray
    """bool[S, A]; exactly the legal cells have outcomes."""
    time_limit: int | None
    gamma: float
    horizon: int | None
    """If time is part of the state, the number of steps: state `t * S / horizon + s` is s at t."""
    map: GridMap | None
    state_labels: tuple[Hashable, ...] | None
    """None if states are known by their numbers. See `labels.plain` for what a label can be."""
    action_labels: tuple[Hashable, ...] | None
    policies: Mapping[str, np.ndarray]
    """The problem's own fixed policies by name, as actions [S] or probabilities [S, A]."""

    def __init__(
        self,
        transitions: Any,
        rewards: Any,
        *,
        layout: Literal["SAS", "ASS"] | None = None,
        s_indices: Any = None,
        a_indices: Any = None,
        start: Any = None,
        terminal: Any = None,
        terminal_pays: bool | None = None,
        legal: Any = None,
        noise: Any = None,
        time_limit: int | None = None,
        gamma: float = 0.99,
        name: str = "mdp",
    ) -> None:
        outcomes = arrays.outcomes(
            matrices.read_transitions(transitions, layout, s_indices, a_indices),
            rewards,
            start=start,
            terminal=terminal,
            terminal_pays=terminal_pays,
            legal=legal,
            noise=noise,
        )
        self._fill({**outcomes, "time_limit": time_limit, "gamma": gamma, "name": name})

    @staticmethod
    def from_step(
        step: Callable[..., Any],
        *,
        start: Hashable | Mapping[Any, float] | Callable[..., Hashable],
        actions: int | Iterable[Hashable] | Callable[..., Iterable[Hashable]],
        gamma: float = 0.99,
        time_limit: int | None = None,
        name: str = "mdp",
        max_states: int = 500_000,
        cache: bool = True,
    ) -> "MDP":
        """The exact table of a step function, over all states that can be reached from the start.

        Args:
            step: `step(state, action)` or `step(state, action, rng)`. It returns
                `(next, reward, done)`, or a list of `(probability, next, reward, done)`. States
                and actions are any hashable values. Every branch of `rng.random() < p`,
                `rng.choice`, `rng.integers` and `rng.binomial` is followed.
            start: A state, a dictionary of states and probabilities, or a function of `rng`.
            actions: A count, a list, or a function that lists a state's actions.
            gamma, time_limit, name: As for `MDP`.
            max_states: A problem with more states is refused.
            cache: Whether a large table is kept on disk, for as long as the code stays the same.
        """
        from fastcliff.envs.stepped import from_step

        limit = Option("max_states", "", Whole(1, checks.MOST_OUTCOMES)).parse(max_states)
        found = from_step(step, start, actions, limit, cache)
        return found.replace(gamma=gamma, time_limit=time_limit, name=name)

    @staticmethod
    def from_table(
        table: "Mapping[Any, Any] | Sequence[Any] | DataFrame | str | Path",
        *,
        start: Hashable | Mapping[Any, float] | None = None,
        gamma: float = 0.99,
        time_limit: int | None = None,
        name: str | None = None,
    ) -> "MDP":
        """The MDP of a table of transitions.

        Args:
            table: `P[state][action]`, a list of `(probability, next, reward, done)`; or a
                DataFrame, CSV file or Parquet file with the columns state, action, next_state and
                reward, and perhaps probability and done.
            start: A state, or a dictionary of states and probabilities. By default the lowest of
                numbered states, or else the one called start, or the only one never entered.
            gamma, time_limit, name: As for `MDP`.
        """
        from fastcliff.envs.tables import from_table

        named = {"name": name} if name else {}
        return from_table(table, start, gamma=gamma, time_limit=time_limit, **named)

    @classmethod
    def from_outcomes(cls, **fields: Any) -> "MDP":
        """Build from the attributes themselves. The MDP takes over the arrays that it is given."""
        mdp = cls.__new__(cls)
        mdp._fill(fields)
        return mdp

    def _fill(self, fields: dict[str, Any]) -> None:
        vars(self).update(checks.checked(**fields))

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in MDP.__annotations__}

    def replace(self, **changes: Any) -> "MDP":
        """A copy with other attributes, such as `time_limit` or `name`."""
        fields = self._fields()
        if strange := changes.keys() - fields.keys():
            raise unknown("attribute", min(strange), fields)
        return MDP.from_outcomes(**fields | changes)

    def _with_valid(self, changes: Mapping[str, np.ndarray]) -> "MDP":
        """Like `replace` without the checks, for arrays that are valid by construction."""
        mdp = MDP.__new__(MDP)
        vars(mdp).update(vars(self), **changes)
        for array in changes.values():
            array.flags.writeable = False
        for cached in "digest", "continuing":
            vars(mdp).pop(cached, None)
        return mdp

    @property
    def n_states(self) -> int:
        return self.legal.shape[0]

    @property
    def n_actions(self) -> int:
        return self.legal.shape[1]

    def state_name(self, state: int) -> str:
        """A state's label, or else its number, as text."""
        return labels.text(self.state_labels[state]) if self.state_labels else str(state)

    def action_name(self, action: int) -> str:
        """An action's label, or else its direction on the map or its number, as text."""
        names = self.action_labels or (self.map and self.map.move_names)
        return labels.text(names[action]) if names else str(action)

    def state_number(self, label: Hashable) -> int:
        """The number of the state with this label: its index in values, policies and tables."""
        names: Sequence[Hashable] = self.state_labels or range(self.n_states)
        try:
            return names.index(labels.plain(label))
        except ValueError:
            raise InputError(f"{self.name} has no state {label!r}") from None

    @cached_property
    def continuing(self) -> bool:
        """Whether there is no time limit, and no episode can terminate."""
        if self.time_limit or not self.terminated.any():
            return not self.time_limit
        return not (self.map or self.horizon or self._can_terminate())

    def _can_terminate(self) -> bool:
        firsts, possible = self.offsets[:: self.n_actions], self.probability > 0
        ending = checks.cell_sums(self.terminated & possible, firsts) > 0
        if self.start[ending].any():
            return True
        from scipy.sparse import csgraph, csr_array

        steps = csr_array((possible, self.next_state, firsts), (self.n_states,) * 2, copy=True)
        steps.eliminate_zeros()
        starts = np.flatnonzero(self.start)
        distance = csgraph.dijkstra(steps, indices=starts, unweighted=True, min_only=True)
        return bool(np.isfinite(distance[ending]).any())

    @cached_property
    def digest(self) -> str:
        """Equal for MDPs that behave alike, whatever their names."""
        total = hashlib.sha256(repr((self.legal.shape, self.time_limit)).encode())
        for name in checks.ARRAYS:
            if getattr(self, name) is not None:
                total.update(getattr(self, name).data)
        return total.hexdigest()

    def to_bytes(self) -> bytes:
        """The contents of an `.npz` file."""
        buffer = io.BytesIO()
        archive.write(buffer, self._fields())
        return buffer.getvalue()

    def save(self, path: str | Path) -> None:
        """Write an `.npz` file, which holds no pickle."""
        with Path(path).open("wb") as file:
            archive.write(file, self._fields())

    @classmethod
    def from_bytes(cls, data: bytes) -> "MDP":
        return cls._read(io.BytesIO(data), "the saved environment", "mdp")

    @classmethod
    def load(cls, path: str | Path) -> "MDP":
        """Read a file from `save`, or one from `numpy.savez` of the constructor's arguments."""
        return cls._read(path, str(path), Path(path).stem)

    @classmethod
    def _read(cls, file: Any, label: str, name: str) -> "MDP":
        try:
            fields: dict[str, Any] = {"name": name, **archive.read(file)}
            return cls(**fields) if "transitions" in fields else cls.from_outcomes(**fields)
        except InputError as error:
            raise InputError(f"{label}: {error}") from None

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError(f"an MDP never changes; use replace({name}=...)")

    def __getstate__(self) -> dict[str, Any]:
        return self._fields()

    def __setstate__(self, fields: dict[str, Any]) -> None:
        self._fill(fields)

    def __repr__(self) -> str:
        return f"<MDP {self.name}: {self.description}>"
