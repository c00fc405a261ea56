"""What an agent's class may declare besides numbers: tables, building blocks and ranges."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fastcliff.errors import InputError

_KINDS: dict[Any, str] = {float: "float", int: "int", bool: "bool"}


class Table:
    """Memory that each run has to itself, indexed as a NumPy array is.

    Args:
        dimensions: Each is `"state"`, `"action"`, a number, or the name of a whole-number
            parameter. With none, the table is a single number, read and set as `self.name`.
        dtype: `float`, `int` or `bool`.
        fill: What every item starts at: a number, or the name of a parameter.
        keep: Whether results store it, with `--keep tables`.
    """

    def __init__(
        self, *dimensions: str | int, dtype: type = float, fill: float | str = 0, keep: bool = True
    ) -> None:
        if dtype not in _KINDS:
            raise InputError(f"a Table's dtype is float, int or bool, not {dtype!r}")
        for size in dimensions:
            if not isinstance(size, str) and (type(size) is not int or size < 1):
                raise InputError(
                    f'a Table\'s dimension is "state", "action", a parameter\'s name or a '
                    f"positive whole number, not {size!r}"
                )
        if not isinstance(fill, str) and dtype is not float and not _fits(fill, dtype):
            raise InputError(f"a Table of {dtype.__name__} cannot be filled with {fill!r}")
        self.dimensions, self.holds, self.fill, self.keep = dimensions, _KINDS[dtype], fill, keep

    if TYPE_CHECKING:

        def __get__(self, instance: object, owner: type) -> Any: ...
        def __set__(self, instance: object, value: Any) -> None: ...
        def __getitem__(self, index: Any) -> Any: ...
        def __setitem__(self, index: Any, value: Any) -> None: ...
        def __len__(self) -> int: ...


def _fits(fill: float, dtype: type) -> bool:
    return math.isfinite(fill) and fill == dtype(fill)


class Scratch(Table):
    """A table for fastcliff's own blocks, which never read an item that they have not written.

    It is not cleared between runs. It may hold a `"state"` or a `"cell"`, which is then checked
    when it is stored and not when it is used. Its dimension may be `"cell"`, with an item for each
    state and action, or `"step"`, with one for each step of the longest episode.
    """

    def __init__(self, *dimensions: str | int, holds: str = "float", cleared: bool = False) -> None:
        super().__init__(*dimensions, keep=False)
        self.holds, self.cleared = holds, cleared


class Block:
    """A reusable part of an agent, with tables, variables and methods of its own.

    Declare an instance in the agent's class. Its methods reach the agent as `self.agent`, and its
    `begin_run` and `begin_episode`, if it has them, are called before the agent's.
    """

    lockstep = True
    """False if its loops take most of a step, so that runs are faster one at a time."""
    _alone_if_large = False
    """Whether that holds on large problems, whatever `lockstep` says."""

    _branch_free = _in_vectors = False

    if TYPE_CHECKING:
        agent: Any


def key_dimensions(of: str) -> tuple[str, ...]:
    """The dimensions of a table with an item for each `"cell"`, or for each `"state"`."""
    if of not in ("cell", "state"):
        raise InputError(f'a block\'s `of` is "cell" or "state", not {of!r}')
    return ("state", "action") if of == "cell" else ("state",)


@dataclass(frozen=True)
class Range:
    """Limits on a parameter, both included: `estimators: Annotated[int, Range(1, 100)] = 2`."""

    low: float = -math.inf
    high: float = math.inf
