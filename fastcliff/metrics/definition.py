"""What a metric is, and the decorator that makes one from a function."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal, SupportsIndex, overload

from fastcliff.errors import InputError, unknown

Function = Callable[..., Any]

RECORDED = ("policy", "values", "q", "visits", "tried")
"""The fields of a `Snapshot` that training fills only when a metric needs them."""
ALWAYS = ("episodes", "steps", "reward", "gamma", "numbers")
FROM_MODEL = (
    *("start", "legal", "reachable", "reachable_cells"),
    *("optimal_return", "optimal_value", "true_values", "gaps", "optimal_cells"),
)
"""Inputs that are worked out from the MDP. A simulator has none."""
FROM_POLICY = ("greedy_return", "greedy_finish", "greedy_loops", "greedy_value")
"""Inputs that are worked out from the MDP and each run's policy."""
INPUTS = (*ALWAYS, *RECORDED, "probabilities", *FROM_MODEL, *FROM_POLICY)


@dataclass(frozen=True)
class Metric:
    """A column of `runs`, and perhaps of `checkpoints`."""

    name: str
    label: str
    sign: int
    """1 if more is better, and -1 if less is."""
    function: Function | None = None
    """None for the columns that training counts itself."""
    inputs: tuple[str, ...] = ()
    """The function's parameters, each one of `INPUTS`."""
    per_step: bool = False
    """Whether the function gives a running total, which is reported per step."""
    kind: Literal["float64", "int64", "bool"] = "float64"

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """A built-in travels by name, since pickle cannot find a function that was decorated."""
        if getattr(self.function, "__module__", "") == "fastcliff.metrics.catalog":
            return resolve_name, (f"fastcliff.metrics.catalog:{self.name}",)
        return super().__reduce_ex__(protocol)

    @property
    def at_checkpoints(self) -> bool:
        """Whether it can be taken while a run is under way."""
        return self.function is not None

    @property
    def exact(self) -> bool:
        """Whether it needs the MDP's table, so that a simulator has no value of it."""
        return any(name in FROM_MODEL + FROM_POLICY for name in self.inputs)

    @property
    def needs(self) -> frozenset[str]:
        """Which of `RECORDED` it reads. `policy` stands for `probabilities` too."""
        about_policy = (*FROM_POLICY, "probabilities")
        names = ("policy" if name in about_policy else name for name in self.inputs)
        # On a simulator, only the shape of `q` tells how many actions `probabilities` has.
        shape = {"q"} if "probabilities" in self.inputs else set()
        return frozenset(name for name in names if name in RECORDED) | shape


@overload
def metric(function: Function, /) -> Metric: ...
@overload
def metric(
    *, label: str | None = None, sign: int = 1, per_step: bool = False
) -> Callable[[Function], Metric]: ...
def metric(
    function: Function | None = None,
    /,
    *,
    label: str | None = None,
    sign: int = 1,
    per_step: bool = False,
) -> Metric | Callable[[Function], Metric]:
    """Make a metric of a NumPy function, for `measure=`. Its name is the column's.

    Each parameter names an input, such as `q`, `visits` or `true_values`. Inputs are arrays with
    one row for each of N runs or checkpoints, and the function returns N numbers.

        @fastcliff.metric(sign=-1)
        def overestimate(values, true_values, start):
            return ((values - true_values) * start).sum(axis=1)

    Args:
        label: What figures call it.
        sign: 1 if more is better, and -1 if less is.
        per_step: The function gives a total so far. Report it per step: over the whole run in
            `runs`, and since the checkpoint before in `checkpoints`.
    """
    if sign not in (1, -1):
        raise InputError(f"a metric's sign is 1 (more is better) or -1 (less is), not {sign!r}")

    def define(function: Function) -> Metric:
        name = getattr(function, "__name__", "")
        if not (inspect.isfunction(function) and name.isidentifier()):
            raise InputError("a metric must be a function written with def; its name is a column's")
        parameters = inspect.signature(function).parameters.values()
        inputs = tuple(p.name for p in parameters if p.default is p.empty or p.name in INPUTS)
        for parameter in inputs:
            if parameter not in INPUTS:
                raise InputError(f"the metric {name}: {unknown('input', parameter, INPUTS)}")
        words = label or name.replace("_", " ").strip().capitalize()
        return Metric(name, words, sign, function, inputs, per_step)

    return define if function is None else define(function)
