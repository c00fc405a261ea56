"""Confidence intervals, for single numbers or elementwise over arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit  # scipy.stats takes most of a second to import.


def mean_interval(
    mean: ArrayLike, sd: ArrayLike, n: ArrayLike, level: float = 0.95
) -> tuple[Any, Any]:
    """Student's t interval, from the sample standard deviation. NaN below two values."""
    n = np.asarray(n)
    sizes, which = np.unique(n, return_inverse=True)  # The quantile is slow, and sizes repeat.
    factors = stdtrit(np.maximum(sizes - 1, 1), (1 + level) / 2) / np.sqrt(np.maximum(sizes, 1))
    half = np.where(n > 1, factors[which].reshape(n.shape) * np.asarray(sd), np.nan)
    return _plain(np.subtract(mean, half)), _plain(np.add(mean, half))


def wilson(wins: ArrayLike, n: ArrayLike, z: float = 1.96) -> tuple[Any, Any]:
    """The score interval for a chance of winning (Wilson, 1927). With no trials it is (0, 1)."""
    wins, n = np.asarray(wins, float), np.asarray(n, float)
    centre = (wins + z * z / 2) / (n + z * z)
    half = z * np.sqrt(wins * (n - wins) / np.maximum(n, 1) + z * z / 4) / (n + z * z)
    low, high = np.where(wins == 0, 0.0, centre - half), np.where(wins == n, 1.0, centre + half)
    return _plain(low), _plain(high)


def _plain(values: Any) -> Any:
    return values if values.ndim else float(values)
