"""Finds every result of a function of `rng`, by calling it once for each branch of its draws."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any, NoReturn, TypeVar

import numpy as np

from fastcliff.errors import InputError

MOST_DRAWS, MOST_DRAWS_IN_ALL = 10_000, 10_000_000
"""The limits for one state and action: in one call, and over all the ways that draws can fall."""
MOST_CHOICES = 1_000_000
NEGLIGIBLE = 1e-18
"""A long run of draws is left out once it is this unlikely, so that a loop of draws ends."""

Result = TypeVar("Result")
Branches = list[tuple[Any, float]]
"""What a draw can give, with probabilities above zero."""

_WHOLE = int, np.integer
_FINITE = "rng.random() < p, rng.choice, rng.integers and rng.binomial"


def _continuous(what: str) -> InputError:
    return InputError(
        f"{what} has no finite list of outcomes; a table can follow {_FINITE}. Otherwise write "
        "the problem as a simulator"
    )


class _Negligible(BaseException):
    """Abandons a call. No `except Exception` in the user's function catches it."""


class Replay:
    """Stands in for NumPy's generator. It repeats the draws of the last call, but for the last."""

    def __init__(self) -> None:
        self._depth = 0
        self._path: Branches = []
        """The value of each draw, and the probability of the path up to it."""
        self._untried: list[Iterator[tuple[Any, float]]] = []

    def results(
        self, function: Callable[..., Result], *arguments: Any
    ) -> list[tuple[float, Result]]:
        """Each probability and result of `function(*arguments)`, which draws from this object."""
        path, untried, found = self._path, self._untried, []
        del path[:], untried[:]
        draws = 0
        while (draws := draws + len(path)) < MOST_DRAWS_IN_ALL:
            self._depth = 0
            try:
                result = function(*arguments)
                found.append((path[-1][1] if path else 1.0, result))
            except _Negligible:
                pass
            while path and (branch := next(untried[-1], None)) is None:
                del path[-1], untried[-1]
            if not path:
                return found
            assert branch
            path[-1] = branch[0], branch[1] * (path[-2][1] if len(path) > 1 else 1.0)
        raise InputError(
            f"following every branch takes over {MOST_DRAWS_IN_ALL:,} draws; make one rng.choice "
            "or rng.binomial of several draws, or return a list of outcomes"
        )

    def _draw(self, branches: Callable[..., Branches], *arguments: Any) -> Any:
        depth, path = self._depth, self._path
        self._depth = depth + 1
        if depth == len(path):
            so_far = path[-1][1] if path else 1.0
            if depth > 50 and so_far < NEGLIGIBLE:
                raise _Negligible
            if depth == MOST_DRAWS:
                raise InputError(f"it draws over {MOST_DRAWS:,} times in one call")
            self._untried.append(untried := iter(branches(*arguments)))
            value, chance = next(untried)
            path.append((value, so_far * chance))
        return path[depth][0]

    def random(self, size: Any = None) -> Any:
        return Uniform(self, 0.0, 1.0) if size is None else self.uniform(0.0, 1.0, size)

    def uniform(self, low: float = 0.0, high: float = 1.0, size: Any = None) -> Any:
        if size is not None:
            raise InputError("draw one number at a time from rng.random and rng.uniform")
        return Uniform(self, low, high)

    def integers(self, low: int, high: Any = None, size: Any = None, endpoint: bool = False) -> Any:
        low, high = (0, low) if high is None else (low, high)
        if size is None:
            return self._draw(_whole_numbers, low, high + endpoint)
        return self.choice(range(low, high + endpoint), size)

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        if size is None:
            return self._draw(_choices, a, p)
        items = range(a) if isinstance(a, _WHOLE) else a
        weights = [1 / len(items)] * len(items) if p is None else list(p)
        chosen = []
        for _ in range(np.prod(size, dtype=int)):
            total = 1 if replace else sum(weights)
            place = self._draw(_choices, len(items), [weight / total for weight in weights])
            chosen.append(items[place])
            weights[place] *= replace
        return np.reshape(chosen, np.append(size, np.shape(items[0])).astype(int))

    def binomial(self, n: int, p: float) -> int:
        return self._draw(binomial, n, p)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not hasattr(np.random.Generator, name):
            raise AttributeError(f"rng has no {name}; it offers {_FINITE}")
        if name in ("shuffle", "permutation", "permuted"):
            raise InputError(f"in place of rng.{name}, use rng.choice with replace=False")
        raise _continuous(f"rng.{name}")


def binomial(n: int, p: float) -> Branches:
    """The probability of each number of successes."""
    if not (0 <= n < MOST_CHOICES and 0 <= p <= 1):
        raise InputError(f"rng.binomial cannot draw with n = {n} and p = {p}")
    if p in (0, 1):
        return [(n if p else 0, 1.0)]
    chances = ((k, _successes(k, n, p)) for k in range(n + 1))
    return [branch for branch in chances if branch[1] > 0]


def _successes(k: int, n: int, p: float) -> float:
    if n <= 1000:  # Soon after, the number of ways no longer fits in a float.
        return math.comb(n, k) * p**k * (1 - p) ** (n - k)
    ways = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
    return math.exp(ways + k * math.log(p) + (n - k) * math.log1p(-p))


def _choices(items: Any, weights: Sequence[float] | None) -> Branches:
    items = range(items) if isinstance(items, _WHOLE) else items
    if not 0 < len(items) <= MOST_CHOICES:
        raise InputError(f"it draws among {len(items):,} values, not 1 to {MOST_CHOICES:,}")
    if weights is None:
        weights = [1 / len(items)] * len(items)
    elif len(weights) != len(items) or min(weights) < 0 or not abs(sum(weights) - 1) <= 1e-6:
        raise InputError("rng.choice needs a probability for each item, and a sum of 1")
    branches = [pair for pair in zip(items, map(float, weights), strict=True) if pair[1] > 0]
    if isinstance(items, range):
        return branches
    merged: dict[Any, float] = {}
    try:
        for item, chance in branches:
            merged[item] = merged.get(item, 0.0) + chance
    except TypeError:  # Lists and arrays cannot be told equal this way.
        return branches
    return list(merged.items())


@lru_cache(maxsize=16)
def _whole_numbers(low: int, high: int) -> Branches:
    return _choices(range(low, high), None)


def _either(share: float) -> Branches:
    return [(False, 1 - share), (True, share)]


class Uniform:
    """A uniform draw, known only to lie in [low, high). Comparing it splits that interval."""

    __slots__ = "high", "low", "rng"
    __array_ufunc__ = None  # NumPy's numbers then leave comparisons to this class.

    def __init__(self, rng: Replay, low: float, high: float) -> None:
        self.rng, self.low, self.high = rng, low, high

    def __lt__(self, bound: Any) -> Any:
        if type(bound) is not float:
            if bound is self:  # As `numpy.searchsorted` asks.
                return False
            if isinstance(bound, np.ndarray) and bound.ndim == 1:
                return np.array([self < item for item in bound])
            if not isinstance(bound, Real | np.ndarray):
                self._as_number()
            bound = float(bound)
        if not self.low < bound < self.high:
            return bound >= self.high
        if self.rng._draw(_either, (bound - self.low) / (self.high - self.low)):
            self.high = bound
            return True
        self.low = bound
        return False

    def __gt__(self, bound: Any) -> Any:
        return operator.xor(self < bound, True)

    __le__, __ge__ = __lt__, __gt__

    def _as_number(self, *_: Any) -> NoReturn:
        raise _continuous("a uniform draw that is used as a number, and not just compared,")

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = __abs__ = _as_number
    __truediv__ = __rtruediv__ = __floordiv__ = __mod__ = __pow__ = __round__ = _as_number
    __float__ = __int__ = __index__ = __bool__ = __hash__ = __format__ = __str__ = _as_number
