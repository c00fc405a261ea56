"""One run: its tables and curves as arrays, and an account of its greedy policy."""

import html
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastcliff.analysis.metrics import METRICS
from fastcliff.analysis.selection import Selection
from fastcliff.analysis.selectors import remarkable, spell
from fastcliff.envs.mdp import MDP
from fastcliff.store import arrays
from fastcliff.store.source import Source

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def environment(source: Source) -> MDP:
    return MDP.from_bytes(source.attachment("environment.npz"))


class Run:
    """One setting with one seed. Each table is read when it is first needed."""

    def __init__(self, source: Source, index: int) -> None:
        self._source, self._index = source, index

    @classmethod
    def first(cls, selection: Selection) -> "Run":
        """The finished run with the lowest seed, in a selection of one setting."""
        place = 0 if selection.places is None else selection.places[0]
        if selection.source.missing:
            place = selection.first_finished()
        return cls(selection.source, int(selection.settings[0] * selection.grid.seed_count + place))

    @property
    def settings(self) -> dict[str, Any]:
        """The environment's name and the value of every axis that the run uses."""
        return {k: v for k, v in self._row.items() if k not in METRICS and v is not None}

    @property
    def metrics(self) -> dict[str, Any]:
        """The run's measured columns in `runs`; None for null."""
        return {name: value for name, value in self._row.items() if name in METRICS}

    @cached_property
    def q(self) -> NDArray[np.float64]:
        """[states, actions]; NaN for an illegal action."""
        return self._list("tables", "q").reshape(self.mdp.n_states, -1)

    @cached_property
    def visits(self) -> NDArray[np.int64]:
        """[states, actions]: how often each action was taken."""
        return self._list("tables", "visits").reshape(self.mdp.n_states, -1)

    @cached_property
    def returns(self) -> NDArray[np.float64]:
        """One undiscounted return for each episode or bin."""
        return self._list("curves", "returns")

    @cached_property
    def lengths(self) -> NDArray[Any]:
        return self._list("curves", "lengths")

    @property
    def policy(self) -> NDArray[np.int64]:
        """The greedy action in each state. Ties go to the lowest action."""
        return np.where(self.mdp.legal & ~np.isnan(self.q), self.q, -np.inf).argmax(axis=1)

    @cached_property
    def mdp(self) -> MDP:
        return environment(self._source)

    @cached_property
    def _row(self) -> dict[str, Any]:
        return self._source.take("runs", np.array([self._index])).to_pylist()[0]

    def _list(self, table: str, column: str) -> NDArray[Any]:
        lists = self._source.take(table, np.array([self._index]))[column]
        return np.array(arrays.numpy(lists.combine_chunks().flatten()))

    @property
    def name(self) -> str:
        """The run's settings in one line."""
        axes = self.settings
        method, env = axes.pop("method"), axes.pop("env")
        told = (f"{axis}={spell(value)}" for axis, value in axes.items() if remarkable(axis, value))
        return f"{method} on {env}: {', '.join(told)}"

    def show(self, unicode: bool = True) -> str:
        """The greedy policy as text: its map, and its path and return or where it loops."""
        from fastcliff.analysis.account import account

        return "\n".join(account(self, unicode))

    def plot(self) -> "Figure":
        """A grid's greedy policy and path, over the values and the visits."""
        from fastcliff.analysis.figures.policy import policy_figure

        return policy_figure(self)

    def __repr__(self) -> str:
        return f"<Run of {self.name}; final_return {self.metrics['final_return']}>"

    def _repr_html_(self) -> str:
        text = self.show() if "tables" in self._source.manifest.keep else repr(self)
        return f'<pre style="line-height: 1.2">{html.escape(text)}</pre>'
